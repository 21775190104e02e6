"""Keeps a process's threads from decoding more pixels at once than one photo may have."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from ratings import limits


class PixelBudget:
    def __init__(self) -> None:
        self._in_use = 0
        self._changed = threading.Condition()

    @contextmanager
    def reserve(self, pixels: int) -> Iterator[None]:
        """Wait for room. Small photos go on beside a large one, and one photo always fits."""
        with self._changed:
            self._changed.wait_for(
                lambda: not self._in_use or self._in_use + pixels <= limits.PHOTO_PIXELS.value
            )
            self._in_use += pixels
        try:
            yield
        finally:
            with self._changed:
                self._in_use -= pixels
                self._changed.notify_all()
