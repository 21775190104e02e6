"""Queues SQLite's writers. Left to itself it makes them sleep and poll, which wastes the lock."""

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from django.db import connection, transaction

_threads = threading.Lock()


@contextmanager
def write_transaction() -> Iterator[None]:
    """A transaction, begun as soon as the one before it has ended."""
    if connection.vendor != "sqlite" or connection.in_atomic_block:
        with transaction.atomic():
            yield
    else:
        with _threads, _among_processes(), transaction.atomic():
            yield


@contextmanager
def _among_processes() -> Iterator[None]:
    if sys.platform == "win32":  # where there is one web process
        yield
        return
    import fcntl

    # The folder, not the file: closing the file would drop SQLite's own locks on it.
    folder = os.open(Path(connection.settings_dict["NAME"]).parent, os.O_RDONLY)
    try:
        with suppress(OSError):  # a file system without such locks only loses the queue
            fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)
