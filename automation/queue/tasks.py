"""Celery's part: messages only say "there is work", so losing them all loses nothing."""

import logging
import math
import time

from celery import shared_task
from django.conf import settings
from kombu.exceptions import OperationalError

from automation.queue import jobs, worker

SHIFT = 10  # seconds of jobs per message
MOST_MESSAGES = 32
BACK_OFF = 8  # seconds after a failure; each try at a frozen Redis waits for its time-out

logger = logging.getLogger(__name__)
_failed_at = -math.inf


@shared_task(name="greycard.analyse", ignore_result=True)
def analyse() -> None:
    end = time.monotonic() + SHIFT
    while worker.surviving(lambda: jobs.run_next(watchdog=True) or worker.do_idle_work()):
        if time.monotonic() > end:
            wake(1)
            return


def wake(count: int) -> None:
    """Tell Celery's workers of queued jobs. Workers without Celery watch the table instead."""
    global _failed_at
    if not settings.REDIS_URL or time.monotonic() - _failed_at < BACK_OFF:
        return
    try:
        for _ in range(min(count, MOST_MESSAGES)):
            analyse.apply_async(expires=6 * SHIFT, retry=False)
    except OperationalError as error:
        _failed_at = time.monotonic()
        logger.warning("Redis is not reachable, so the sweeper will send the jobs later: %s", error)
