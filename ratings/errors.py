class GreycardError(Exception):
    """Something that the user can put right. The message says what, in a sentence or two."""


class GoneError(GreycardError):
    """The thing was deleted or erased after the request for it began."""
