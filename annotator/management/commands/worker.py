import os
import signal
import threading
from argparse import SUPPRESS
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from annotator.management import base, database, supervisor
from automation.queue import worker
from automation.vision.engine import use_one_thread
from ratings.errors import GreycardError


class Command(base.Command):
    help = "Analyse queued photos; as a Celery worker if REDIS_URL is set."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--processes", type=base.positive, default=1, help="with Celery only")
        parser.add_argument("--supervised", action="store_true", help=SUPPRESS)

    def handle(self, *args: Any, **options: Any) -> None:
        if options["supervised"]:
            supervisor.end_with_supervisor()
        elif database.needs_migrating():
            raise GreycardError("The database is not set up yet. Start greycard serve first.")
        if settings.REDIS_URL:
            from annotator.celery import app

            concurrency = f"--concurrency={options['processes']}"
            quiet = ("--loglevel=WARNING", "--without-gossip", "--without-mingle")
            app.start(
                ["--quiet", "worker", concurrency, f"--hostname=greycard-{os.getpid()}@%h", *quiet]
            )
            return
        if options["processes"] > 1:
            raise GreycardError(
                "Without REDIS_URL a worker is one process. Start it several times."
            )
        stopping = threading.Event()
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, lambda *_: stopping.set())
        use_one_thread()
        worker.work(stopping.is_set)
