class GreycardError(Exception):
    """Something that the user can put right. The message says what, in a sentence or two."""
