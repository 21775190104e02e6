import shutil
import sys
import tempfile
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.management.base import CommandParser

from annotator.installation import backups
from annotator.management import base, database


class Command(base.Command):
    help = "Check a backup, and load it into an empty install on SQLite or PostgreSQL."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="the ZIP, or - for standard input")
        parser.add_argument("--check", action="store_true", help="only check it")

    def handle(self, *args: Any, **options: Any) -> None:
        if not options["check"]:
            database.needs_migrating()  # says so if the database cannot be reached
        action = backups.check if options["check"] else backups.restore
        if options["file"] == Path("-"):
            with tempfile.TemporaryFile(dir=settings.DATA) as copy:  # a ZIP is read from its end
                shutil.copyfileobj(sys.stdin.buffer, copy)
                action(copy)
        else:
            action(options["file"])
        self.say("The backup is whole." if options["check"] else "Restored. Start greycard serve.")
