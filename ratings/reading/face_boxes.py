"""Finds and reads the face boxes in a table of metadata."""

from collections.abc import Mapping, Sequence

from ratings.reading.tables import Table, as_number, cell_error, is_missing
from ratings.writing import quoted

_HEADERS = (
    ("facex", "boxx", "bboxx"),
    ("facey", "boxy", "bboxy"),
    ("facewidth", "facew", "boxwidth", "boxw", "bboxwidth", "bboxw"),
    ("faceheight", "faceh", "boxheight", "boxh", "bboxheight", "bboxh"),
)


def usual_columns(table: Table) -> list[str]:
    """Give the columns of x, y, width and height, or none unless the table has all four."""
    columns = [table.find(headers) or "" for headers in _HEADERS]
    return columns if all(columns) else []


def check(number: int, row: Mapping[str, str], columns: Sequence[str]) -> None:
    """Refuse a row whose box has a cell that is neither missing nor a number."""
    for column in columns:
        if not is_missing(row[column]) and as_number(row[column]) is None:
            raise cell_error(number, column, f"{quoted(row[column])} is not a number of pixels")


def read(row: Mapping[str, str], columns: Sequence[str]) -> list[float] | None:
    """Give a row's x, y, width and height, or None if it lacks any."""
    numbers = [n for column in columns if (n := as_number(row.get(column, ""))) is not None]
    return numbers if len(numbers) == 4 else None
