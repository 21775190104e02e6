"""Finishes whatever a crash left half done."""

from datetime import timedelta

from django.utils import timezone

from automation.models import Heartbeat, Job
from automation.queue import jobs, tasks, worker
from automation.queue.kinds import KINDS, REPAIRS

EVERY = 10  # seconds
ROLE = "sweeper/"  # before its name, in its heartbeat


def sweep() -> None:
    jobs.beat(ROLE)
    jobs.release_lapsed()
    for repair in REPAIRS:
        worker.surviving(repair)  # a store that is down must not hold up the other repairs
    Heartbeat.objects.filter(at__lt=timezone.now() - timedelta(days=1)).delete()
    queued = sum(
        kind.model.objects.filter(state=Job.State.QUEUED)[: tasks.MOST_MESSAGES].count()
        for kind in KINDS
    )
    # At least one message, so that an idle Celery worker shows that it is alive.
    tasks.wake(max(1, queued))
