"""Arrays in, numbers out. No Django."""
