from typing import Any

from django.core.management.base import CommandParser

from annotator.management import base, database
from automation.queue import jobs, sweeper
from ratings.errors import GreycardError


class Command(base.Command):
    help = "Exit with an error unless a worker, or the sweeper, is alive on this machine."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("part", choices=("worker", "sweeper"))

    def handle(self, *args: Any, **options: Any) -> None:
        if database.needs_migrating():
            raise GreycardError("The database is not set up yet.")
        role = sweeper.ROLE if options["part"] == "sweeper" else ""
        here = role + jobs.worker_name().rpartition(":")[0] + ":"
        if not any(name.startswith(here) for name in jobs.live_workers(role)):
            raise GreycardError(f"No {options['part']} is alive on this machine.")
