from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

from annotator import exports
from annotator.management import base, database
from annotator.results import Results
from ratings.errors import GreycardError
from ratings.models import Round, Study
from ratings.writing import csv_text


class Command(base.Command):
    help = "Print one of a round's tables as CSV, or write them all to a folder."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("round", nargs="?", help="its name or id, if there are several")
        parser.add_argument("--study", help="its name or id")
        parser.add_argument("--table", choices=[*exports.ROUND_TABLES, "automated"])
        parser.add_argument("--run", type=int, metavar="ID", help="default: the set's current run")
        parser.add_argument("--out", type=Path, metavar="DIR")

    def handle(self, *args: Any, **options: Any) -> None:
        database.prepare()
        rounds = Round.objects.all()
        if options["study"]:
            rounds = rounds.filter(
                study=database.find(Study.objects.all(), options["study"], "study")
            )
        round = database.find(rounds, options["round"], "round")
        run = round.image_set.runs.filter(pk=options["run"]).first() if options["run"] else None
        if options["run"] and run is None:
            raise GreycardError(f"The round's image set has no run {options['run']}.")
        results = Results(round, run)
        tables = {name: table(results) for name, table in exports.ROUND_TABLES.items()}
        if results.run:
            tables["automated"] = exports.automated(results.run)
        if options["table"] not in (None, *tables):
            raise GreycardError(
                "The round's photos have no files, so there are no automated results."
            )
        names = (
            [options["table"]]
            if options["table"]
            else list(tables)
            if options["out"]
            else ["consensus"]
        )
        round.study.log(None, "exported", round=round.pk, tables=names)
        if options["out"] is None:
            self.write_csv(tables[names[0]])
            return
        try:
            options["out"].mkdir(parents=True, exist_ok=True)
            for name in names:
                with (options["out"] / f"{name}.csv").open(
                    "w", encoding="utf-8", newline=""
                ) as file:
                    file.writelines(csv_text(tables[name]))
                self.stdout.write(str(file.name))
        except OSError as error:
            raise GreycardError(f"Cannot write to {options['out']}: {error.strerror}.") from error
