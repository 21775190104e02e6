"""Writes CSV that people can open in a spreadsheet. No Django."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from io import StringIO

from ratings.batching import batched

_FORMULA_STARTS = frozenset("=+-@\t\r")
_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def cell(value: object) -> object:
    """Text that a spreadsheet would run as a formula gets an apostrophe; numbers never do."""
    if isinstance(value, str):
        is_formula = value[:1] in _FORMULA_STARTS and not _NUMBER.fullmatch(value)
        return "'" + value if is_formula else value
    return ("true" if value else "false") if isinstance(value, bool) else value


def csv_text(rows: Iterable[Sequence[object]], batch: int = 500) -> Iterator[str]:
    """CSV in pieces of `batch` rows. None is an empty cell."""
    for some in batched(rows, batch):
        text = StringIO()
        csv.writer(text, lineterminator="\n").writerows(map(cell, row) for row in some)
        yield text.getvalue()
