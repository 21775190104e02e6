from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser
from django.urls import reverse

from annotator.management import base, database
from ratings.models import Study
from ratings.photos import ijbc
from ratings.scales import FITZPATRICK
from ratings.writing import counted


class Command(base.Command):
    help = "Offer exemplar faces from your own copy of IJB-C. You then pick six in the browser."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("folder", type=Path, help="the one that holds protocols/ and images/")
        parser.add_argument("--study", help="its name or id, if there are several")
        parser.add_argument("--name", default="IJB-C", help="of the new panel")
        parser.add_argument("--per-tone", type=base.positive, default=12, metavar="N")

    def handle(self, *args: Any, **options: Any) -> None:
        database.prepare()
        study = database.find(Study.objects.all(), options["study"], "study")
        panel, offered, problems = ijbc.import_ijbc(
            options["folder"], study, None, options["name"][:200], options["per_tone"]
        )
        if problems:
            self.say(f"Passed over: {counted(len(problems), 'face')}. The first: {problems[0]}")
        for value in FITZPATRICK.values:
            self.say(f"Tone {value}: {offered[value] or 'no'} candidates")
        self.stdout.write(f"Pick the six exemplars at {reverse('panel', args=[panel.pk])}")
