import sys
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotator.installation import backups
from annotator.management import base, database
from ratings.models import Study
from ratings.writing import counted


class Command(base.Command):
    help = (
        "Write one consistent archive of every study, account and file. The app can keep running."
    )

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path, help="the ZIP to write, or - for standard output")

    def handle(self, *args: Any, **options: Any) -> None:
        is_current = not database.needs_migrating()
        is_piped = options["file"] == Path("-")
        counts = backups.write(sys.stdout.buffer) if is_piped else backups.backup(options["file"])
        for study in Study.objects.all() if is_current else ():
            study.log(None, "backed up")
        self.say(
            f"{counts['tables']} tables and {counted(counts['files'], 'file')}."
            f" It holds faces: keep"
            " it safe."
        )
        if not is_piped:
            self.stdout.write(str(options["file"]))
