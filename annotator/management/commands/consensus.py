from typing import Any

from django.core.management.base import CommandParser

import greycard
from annotator.management import base, rating_tables
from greycard.frames import records


class Command(base.Command):
    help = "Fuse a table of ratings by majority, else median, and print CSV. Needs no database."

    def add_arguments(self, parser: CommandParser) -> None:
        rating_tables.add_rating_table_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        ratings = rating_tables.read_rating_table(self, options | {"unweighted": True})
        rows = greycard.consensus(ratings).to_frame().loc[:, "image":"median"]
        self.write_csv([list(rows), *([*row.values()] for row in records(rows))])
