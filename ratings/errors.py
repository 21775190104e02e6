class GreycardError(Exception):
    """Something that the user can put right. The message says what, in a sentence or two."""


class GoneError(GreycardError):
    """The thing was deleted or erased after the request for it began."""


class MissingFileError(GreycardError):
    """A row names a file that the store does not have."""


class StoreDownError(OSError):
    """No stored file can be reached just now, so work must wait and not be blamed."""
