"""Vote counts: one image a row, with a column for each type."""

from __future__ import annotations

import re

from ratings.reading.layouts.choices import Unclear
from ratings.reading.layouts.profile import Column
from ratings.reading.tables import is_missing
from ratings.scales import ROMAN
from ratings.writing import listed

_COUNT_WORD = re.compile(r"(?i)(?<![^\W_])(n|num|votes?|counts?|freq)(?![^\W\d_])")


def type_counted(column: Column) -> int | None:
    """The type that a header such as "III", "type_3" or "n_3" names."""
    header = _COUNT_WORD.sub("", column.name).replace("_", " ").strip(" ().")
    return column.profile.rating_of(header)


def parse_count(cell: str) -> int | None:
    if is_missing(cell):
        return 0
    found = re.fullmatch(r"([0-9]{1,9})(?:[.,]0+)?", cell)
    return int(found[1]) if found else None


def type_columns(columns: list[Column]) -> list[Column]:
    return [column for column in columns if not column.names_other_scale and type_counted(column)]


def are_counts(columns: list[Column]) -> bool:
    """Whether columns that are headed by types count votes. Raters are numbered 1, 2, 3 too."""
    if len(columns) < 2 or len(set(map(type_counted, columns))) < len(columns):
        return False
    rows = list(zip(*(column.cells for column in columns), strict=True))
    if any(parse_count(value) is None for column in columns for value in column.values):
        return False
    has_zero = any(parse_count(value) == 0 for column in columns for value in column.values)
    is_roman = all(set(re.findall(r"[A-Z]+", c.name.upper())) & set(ROMAN) for c in columns)
    is_whole_scale = len(columns) >= columns[0].profile.scale.size
    sums = {sum(parse_count(cell) or 0 for cell in row) for row in rows}
    has_one_sum = len(sums) == 1 and len(set(rows)) > 1
    blanks = sum(is_missing(cell) for row in rows for cell in row)
    # Raters' columns fill from the left, and counts leave gaps anywhere.
    has_gaps = any(is_missing(row[0]) and not all(map(is_missing, row)) for row in rows)
    is_sparse = has_gaps and 4 * blanks >= len(rows) * len(columns)

    is_said = all(_COUNT_WORD.search(column.name) for column in columns)
    if is_said or (is_whole_scale and (is_roman or has_zero) and (has_zero or is_sparse)):
        return True
    if has_zero or is_roman or is_sparse or has_one_sum or (is_whole_scale and blanks):
        raise Unclear(
            f"The columns {listed([column.name for column in columns])} may be counts of votes for"
            " each type, or raters. Choose the layout.",
            "layout=counts",
            "layout=wide",
        )
    return False
