import contextlib
import errno
import os
from pathlib import Path

from django.core.files import File
from django.core.files.storage import FileSystemStorage

from ratings.errors import StoreDownError


class DurableStorage(FileSystemStorage):
    """Files are on the disk before any row names them, and a failed write leaves nothing."""

    faults = (OSError,)

    def diagnose(self, error: Exception) -> None:
        """Raises StoreDownError if the fault is not that of one file."""
        if (
            not os.access(self.location, os.R_OK | os.X_OK)
            and getattr(error, "errno", 0) != errno.ENOSPC
        ):
            raise StoreDownError("The data folder's files cannot be read.") from error

    def _save(self, name: str, content: "File[bytes]") -> str:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("xb", buffering=0) as file:
            try:
                for chunk in content.chunks(1 << 20):
                    view = memoryview(chunk)
                    while view:
                        view = view[file.write(view) :]
                os.fsync(file.fileno())
            except BaseException:
                with contextlib.suppress(OSError):
                    path.unlink()
                raise
        return name
