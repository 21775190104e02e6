"""Runs a job's arithmetic at the lowest priority, so that raters come first.

The whole worker must not be lowered: starved while it held SQLite's write lock, it would stall
every rater.
"""

import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from automation.vision.engine import use_one_thread

T = TypeVar("T")


def _lower() -> None:
    if sys.platform == "linux":  # only there is niceness a thread's own
        os.nice(19)
    use_one_thread()


_thread = ThreadPoolExecutor(1, initializer=_lower)


def in_background(compute: Callable[[], T]) -> T:
    """`compute` must not use the database."""
    return _thread.submit(compute).result()
