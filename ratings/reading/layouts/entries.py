"""Walks a table's ratings, once its layout is known."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from ratings import limits
from ratings.errors import GreycardError
from ratings.reading.layouts import counts
from ratings.reading.layouts.choices import Columns, Layout
from ratings.reading.layouts.survey import Survey
from ratings.reading.tables import Table, cell_error, is_missing
from ratings.writing import quoted


class Entry(NamedTuple):
    """A place for a rating."""

    row: int
    column: str
    image: str
    rater: str
    cell: str


class Entries:
    """Every place for a rating in a table, whatever its layout."""

    def __init__(self, table: Table, columns: Columns, survey: Survey) -> None:
        if columns.image and columns.image != "photo_id" and "photo_id" in table.columns:
            table = _with_namesakes_apart(table, table.index(columns.image))
        self.table, self.columns, self.survey = table, columns, survey
        self.profile = survey.profile

    def __iter__(self) -> Iterator[Entry]:
        if self.columns.layout is Layout.SURVEY:
            return self._survey()
        image = self.profile[str(self.columns.image)].position
        if self.columns.layout is Layout.LONG:
            return self._long(image)
        return self._wide(image) if self.columns.layout is Layout.WIDE else self._counts(image)

    def _long(self, image: int) -> Iterator[Entry]:
        rating = self.profile[str(self.columns.rating)]
        rater = self.profile[self.columns.rater] if self.columns.rater else None
        is_marked = "fused" in self.table.columns
        for row, cells in self.table.rows:
            if not is_marked or _is_fused(dict(zip(self.table.columns, cells, strict=True))):
                name = cells[rater.position] if rater else ""
                yield Entry(row, rating.name, cells[image], name, cells[rating.position])

    def _wide(self, image: int) -> Iterator[Entry]:
        raters = [self.profile[name] for name in self.columns.raters]
        for row, cells in self.table.rows:
            for rater in raters:
                yield Entry(row, rater.name, cells[image], rater.name, cells[rater.position])

    def _survey(self) -> Iterator[Entry]:
        rater = self.profile[self.columns.rater] if self.columns.rater else None
        questions = [self.profile[name] for name in self.columns.images]
        images = [(column, self.survey.image_of(column)) for column in questions]
        for row, cells in self.table.rows:
            name = cells[rater.position] if rater else ""
            name = f"row {row}" if is_missing(name) else name
            for column, image in images:
                yield Entry(row, column.name, image, name, cells[column.position])

    def _counts(self, image: int) -> Iterator[Entry]:
        types = [self.profile[name] for name in self.columns.counts]
        values = {column: counts.type_counted(column) for column in types}
        if unnamed := [column.name for column in types if values[column] is None]:
            raise GreycardError(f"{quoted(unnamed[0])} does not name a type of the scale.")
        total = sum(counts.parse_count(cell) or 0 for column in types for cell in column.cells)
        limits.TABLE_ROWS.check(total, "At one row a vote, the table")
        for row, cells in self.table.rows:
            yield Entry(row, "", cells[image], "", "")  # an image with no votes is kept
            for column in types:
                count = counts.parse_count(cell := cells[column.position])
                if count is None:
                    raise cell_error(row, column.name, f"{quoted(cell)} is not a number of votes")
                yield from [Entry(row, column.name, cells[image], "", str(values[column]))] * count


def _is_fused(row: dict[str, str]) -> bool:
    """Greycard's own ratings.csv marks practice, repeats and surplus as not fused.

    So is "cannot tell", which is kept, as it fills one of the photo's places.
    """
    marks = [
        row.get(name, "").lower() for name in ("rating", "kind", "standing", "excluded", "current")
    ]
    return row["fused"].lower() != "false" or marks == ["-1", "main", "counted", "false", "true"]


def _with_namesakes_apart(table: Table, image: int) -> Table:
    """Greycard's own exports can hold two photos with one name, which must not be fused."""
    key = table.index("photo_id")
    photos = Counter(name for name, _ in {(cells[image], cells[key]) for _, cells in table.rows})
    rows = [
        (number, [*cells[:image], f"{cells[image]} (photo {cells[key]})", *cells[image + 1 :]])
        if photos[cells[image]] > 1
        else (number, cells)
        for number, cells in table.rows
    ]
    return Table(table.columns, rows)
