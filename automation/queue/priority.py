"""Keeps analyses out of the raters' way."""

import os
import sys
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

from django.utils import timezone

from automation.vision.batch import usable_cores
from automation.vision.engine import use_one_thread
from ratings.models import Rating

RUSH = 20  # ratings a second, for each core
REST = 2.0  # seconds after each job, during a rush

T = TypeVar("T")


def _lower() -> None:
    if sys.platform == "linux":  # only there is a priority a thread's own
        with suppress(OSError):  # some sandboxes forbid it
            os.sched_setscheduler(0, os.SCHED_IDLE, os.sched_param(0))
    use_one_thread()


_thread = ThreadPoolExecutor(1, initializer=_lower)


def in_background(compute: Callable[[], T]) -> T:
    """Run arithmetic at the lowest priority. `compute` must not use the database.

    The whole worker must not be lowered: starved while it held SQLite's write lock, it would
    stall every rater.
    """
    return _thread.submit(compute).result()


def is_rush() -> bool:
    latest = Rating.objects.order_by("-pk").values_list("stored_at", flat=True)
    count = RUSH * usable_cores()
    return any(at > timezone.now() - timedelta(seconds=1) for at in latest[count : count + 1])


def give_way() -> None:
    """Rest if raters are very busy.

    A low priority is not enough: Linux weighs it only against the same session or container, and
    PostgreSQL is in neither.
    """
    if is_rush():
        time.sleep(REST)
