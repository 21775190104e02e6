"""What the commands share."""

from __future__ import annotations

import sys
import time
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from django.core.management.base import BaseCommand, CommandParser

from automation.vision.settings import CORRECTIONS, ENGINES
from ratings.reading.rating_tables import Columns, Ratings, read_ratings
from ratings.reading.tables import read_table_file
from ratings.scales import SCALES
from ratings.writing import csv_text


class Command(BaseCommand):
    requires_system_checks: list[str] = []  # noqa: RUF012
    suppressed_base_arguments = {  # noqa: RUF012
        *("--version", "--verbosity", "--settings", "--pythonpath", "--traceback"),
        *("--no-color", "--force-color"),
    }

    def say(self, text: str) -> None:
        """Progress and warnings, which stay out of the results on standard output."""
        self.stderr.write(text, style_func=str)

    def write_csv(self, rows: Iterable[Sequence[object]], batch: int = 500) -> None:
        for text in csv_text(rows, batch):
            self.stdout.write(text, ending="")


class Ticker:
    """Says how far a long job has got, now and then."""

    def __init__(self, command: Command, total: int, what: str) -> None:
        self.command, self.total, self.what = command, total, what
        self.pause = 1 if sys.stderr.isatty() else 15
        self.last = time.monotonic()

    def __call__(self, done: int) -> None:
        if time.monotonic() - self.last > self.pause:
            self.last = time.monotonic()
            self.command.say(f"{done:,} of {self.total:,} {self.what}")


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError(f"{text!r} is not a whole number above 0")
    return int(text)


def add_study_options(parser: CommandParser) -> None:
    parser.add_argument("--study", required=True, help="its name or id; a new name makes one")
    parser.add_argument(
        "--admin", metavar="USER", help="of a new study (default: the first account)"
    )


def add_analysis_options(parser: CommandParser) -> None:
    parser.add_argument(
        "--correction",
        choices=CORRECTIONS,
        help="for a backdrop that is: a known grey; plain and neutral; anything (default: none)",
    )
    parser.add_argument(
        "--target", type=int, metavar="N", help="what a grey backdrop should read (119)"
    )
    parser.add_argument("--engine", choices=ENGINES, help="default: builtin")
    parser.add_argument(
        "--ranges", metavar="NAME", help="paper (default), del-bino, kinyanjui, or cuts"
    )
    parser.add_argument(
        "--strict", action="store_true", default=None, help="no retries or fallbacks"
    )
    parser.add_argument(
        "--cropped",
        dest="faces",
        action="store_const",
        const="cropped",
        help="each photo is a face crop",
    )


def given_settings(options: dict[str, Any]) -> dict[str, Any]:
    names = ("correction", "target", "engine", "strict", "faces")
    return {name: options[name] for name in names if options[name] is not None}


def add_rating_table_options(parser: ArgumentParser) -> None:
    parser.add_argument("file", type=Path, help="CSV or xlsx, long or wide")
    parser.add_argument("--scale", choices=SCALES, default="fitzpatrick")
    parser.add_argument("--sheet", help="of a workbook that has several")
    for name in ("image", "rater", "rating"):
        parser.add_argument(f"--{name}-column", metavar="NAME", help="if its header is unusual")
    parser.add_argument(
        "--raters", nargs="+", default=(), metavar="NAME", help="a wide table's columns"
    )


def read_rating_table(command: Command, options: dict[str, Any]) -> Ratings:
    image, rater, rating = (options[f"{name}_column"] for name in ("image", "rater", "rating"))
    columns = Columns(image, rater, rating, options["raters"])
    table = read_table_file(options["file"], options["sheet"])
    ratings = read_ratings(table, SCALES[options["scale"]], columns)
    for note in ratings.notes:
        command.say(note)
    return ratings
