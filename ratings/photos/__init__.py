"""A study's photos: uploads, metadata, the pictures that raters get, and exemplar panels."""
