"""A worker's loop, for an install without Celery."""

import logging
import time
from collections.abc import Callable

from django.db import connection

from automation.queue import jobs
from automation.queue.kinds import IDLE_WORK

IDLE = 0.3  # seconds between looks at an empty queue
IDLE_WORK_PAUSE = 10  # seconds, once there is none of that either

logger = logging.getLogger(__name__)


def surviving(step: Callable[[], object]) -> bool:
    """Run a step. If it fails, say so and go on: a later step will reconnect."""
    try:
        return bool(step())
    except Exception as error:  # the database or the file store: either may be back soon
        logger.warning("A background step failed, and will be tried again: %r", error)
        connection.close()
        time.sleep(1)
        return False


def do_idle_work() -> bool:
    return any(step() for step in IDLE_WORK)


def work(should_stop: Callable[[], bool]) -> None:
    next_look = 0.0
    while not should_stop():
        if surviving(lambda: jobs.run_next(watchdog=True)):
            continue
        if time.monotonic() < next_look:
            time.sleep(IDLE)
        elif not surviving(do_idle_work):
            next_look = time.monotonic() + IDLE_WORK_PAUSE
