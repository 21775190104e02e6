"""The one reader for images and the one for tables. No Django."""
