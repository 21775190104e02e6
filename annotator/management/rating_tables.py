"""The options of the commands that read a table of ratings."""

from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from annotator.management.base import Command
from ratings.reading.rating_tables import Columns, Ratings, read_ratings
from ratings.reading.tables import read_table_file
from ratings.scales import SCALES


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
