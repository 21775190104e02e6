from typing import Any

from django.core.management.base import CommandParser

from annotator.management import base, rating_tables
from ratings.stats.fusion import fuse


class Command(base.Command):
    help = "Fuse a table of ratings by majority, else median, and print CSV. Needs no database."

    def add_arguments(self, parser: CommandParser) -> None:
        rating_tables.add_rating_table_options(parser)

    def handle(self, *args: Any, **options: Any) -> None:
        ratings = rating_tables.read_rating_table(self, options)
        self.write_csv([("image", "consensus", "rule", "n", "median")])
        self.write_csv((image, *fuse(votes.values())) for image, votes in ratings.by_image.items())
