"""The loops that keep jobs moving: a worker without Celery, and the sweeper."""

import logging
import time
from collections.abc import Callable
from datetime import timedelta

from django.db import connection
from django.utils import timezone

from automation import analysing, erasing, jobs, runs, supply, tasks
from automation.models import Heartbeat, Job, RoundSource, Run
from ratings.models import Round

IDLE = 0.3  # seconds between looks at an empty queue
SWEEP_EVERY = 10
SWEEPER = "sweeper/"  # before its name, in its heartbeat

logger = logging.getLogger(__name__)


def sweep() -> None:
    """Mend whatever a crash left half done."""
    jobs.beat(SWEEPER)
    jobs.release_lapsed()
    for run in Run.objects.active():
        runs.enqueue(run)
    supply.supply_rounds(RoundSource.objects.filter(round__state=Round.State.OPEN))
    erasing.remove_doomed_files()
    Heartbeat.objects.filter(at__lt=timezone.now() - timedelta(days=1)).delete()
    queued = (
        kind.objects.filter(state=Job.State.QUEUED)[: tasks.MOST_MESSAGES] for kind in jobs.KINDS
    )
    # At least one message, so that an idle Celery worker shows that it is alive.
    tasks.wake(max(1, sum(some.count() for some in queued)))


def surviving(step: Callable[[], object]) -> bool:
    """Run a step. If it fails, say so and go on: a later step will reconnect."""
    try:
        return bool(step())
    except Exception as error:  # the database or the file store: either may be back soon
        logger.warning("A background step failed, and will be tried again: %r", error)
        connection.close()
        time.sleep(1)
        return False


def work(should_stop: Callable[[], bool]) -> None:
    next_look = 0.0
    while not should_stop():
        if surviving(lambda: jobs.run_next(watchdog=True)):
            continue
        if time.monotonic() < next_look:
            time.sleep(IDLE)
        elif not surviving(analysing.draw_ahead):
            next_look = time.monotonic() + SWEEP_EVERY
