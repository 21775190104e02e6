"""Tables in, numbers out. No Django."""
