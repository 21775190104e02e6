from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotator.management import base, database
from annotator.services import backups


class Command(base.Command):
    help = "Check a backup, and load it into an empty install on SQLite or PostgreSQL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--check", action="store_true", help="only check it")

    def handle(self, *args: Any, **options: Any) -> None:
        if not options["check"]:
            database.needs_migrating()  # says so if the database cannot be reached
        (backups.check if options["check"] else backups.restore)(options["file"])
        self.say("The backup is whole." if options["check"] else "Restored. Start greycard serve.")
