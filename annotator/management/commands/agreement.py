import json
from pathlib import Path
from typing import Any

from django.core.management.base import CommandParser

import greycard
from annotator.management import base, rating_tables
from greycard.report.numbers import percent, written
from ratings.stats.bootstrap import RESAMPLES
from ratings.writing import counted


class Command(base.Command):
    help = "Agreement statistics of a table of ratings. Needs no database."

    def add_arguments(self, parser: CommandParser) -> None:
        rating_tables.add_rating_table_options(parser)
        rating_tables.add_design_options(parser)
        other = parser.add_mutually_exclusive_group()
        other.add_argument("--against", type=Path, metavar="FILE", help="another pool's ratings")
        other.add_argument("--against-raters", nargs="+", metavar="NAME", help="or its raters here")
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        data, other = rating_tables.read_rating_table(self, options), options["against"]
        other = other and greycard.read_ratings(other, scale=options["scale"])
        found = greycard.agreement(data, against=other or options["against_raters"])
        if options["json"]:
            self.stdout.write(json.dumps(found.as_dict(), indent=2, allow_nan=False))
            return
        for name, total in found.totals.items():
            self.stdout.write(f"{name:<15}{total}")
        rows = found.coefficients | {f"lean of {name}": one for name, one in found.leans.items()}
        for name, estimate in (rows | (found.against.estimates if found.against else {})).items():
            text = "undefined" if estimate.value is None else f"{estimate.value:.3f}"
            detail = estimate.reason or f"{estimate.low:.3f} to {estimate.high:.3f}"
            self.stdout.write(f"{name:<14} {text} ({detail})")
        for pair in filter(lambda pair: pair.n, found.pairs):
            same, near, kappa = pair.estimates.values()
            self.stdout.write(
                f"{' and '.join(pair.raters)}: {counted(pair.n, 'image')},"
                f" {percent(same.value or 0)} exact, {percent(near.value or 0)} within one,"
                f" quadratic kappa {written(kappa, '{:.3f}'.format)}"
            )
        units = "subjects" if data.sample.has_subjects else "images"
        self.say(
            f"95% intervals from {RESAMPLES:,} resamples of {units}. They hold for these raters."
        )
