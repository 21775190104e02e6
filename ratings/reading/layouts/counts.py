"""Vote counts: one image a row, with a column for each type."""

from __future__ import annotations

import re
from collections import Counter
from statistics import fmean, pvariance

from ratings.reading.layouts.choices import Unclear
from ratings.reading.layouts.profile import Column
from ratings.reading.tables import as_number, is_missing
from ratings.scales import ROMAN
from ratings.writing import listed

_ENOUGH_ROWS = 5000  # to judge by
_COUNT_WORD = re.compile(r"(?i)(?<![^\W_])(n|num|votes?|counts?|freq)(?![^\W\d_])")


def type_counted(column: Column) -> int | None:
    """The type that a header such as "III", "type_3" or "n_3" names."""
    header = _COUNT_WORD.sub("", column.name).replace("_", " ").strip(" ().")
    return column.profile.rating_of(header)


def parse_count(cell: str) -> int | None:
    if is_missing(cell):
        return 0
    number = as_number(cell)
    return int(number) if number is not None and number >= 0 and number.is_integer() else None


def type_columns(columns: list[Column]) -> list[Column]:
    return [column for column in columns if not column.names_other_scale and type_counted(column)]


def are_counts(columns: list[Column]) -> bool:
    """Whether columns that are headed by types count votes. Raters are numbered 1, 2, 3 too."""
    if len(columns) < 2 or len(set(map(type_counted, columns))) < len(columns):
        return False
    rows = list(zip(*(column.cells[:_ENOUGH_ROWS] for column in columns), strict=True))
    values = [cell for row in rows for cell in row if not is_missing(cell)]
    # One bad cell must not turn counts into raters. It is refused when it is read.
    if 2 * sum(parse_count(value) is None for value in values) >= len(values):
        return False
    has_zero = any(parse_count(value) == 0 for value in values)
    is_roman = all(set(re.findall(r"[A-Z]+", c.name.upper())) & set(ROMAN) for c in columns)
    is_whole_scale = len(columns) >= columns[0].profile.scale.size
    sums = Counter(sum(parse_count(cell) or 0 for cell in row) for row in set(rows))
    blanks = sum(is_missing(cell) for row in rows for cell in row)
    # Each image has as many votes, but for a few that someone missed.
    has_one_sum = max(sums.values()) >= max(0.75 * sums.total(), 2 if has_zero else 4)
    # Raters' columns fill from the left, and counts leave gaps anywhere.
    has_gaps = any(is_missing(row[0]) and not all(map(is_missing, row)) for row in rows)
    is_sparse = has_gaps and 4 * blanks >= len(rows) * len(columns)

    is_said = all(_COUNT_WORD.search(column.name) for column in columns)
    if is_said or (is_whole_scale and (is_roman or has_zero) and (has_zero or is_sparse)):
        return True
    # Such as fitzpatrick_1 and fitzpatrick_2, which are a first and a second opinion.
    are_opinions = not is_whole_scale and all(
        column.names_this_scale and type_counted(column) == place
        for place, column in enumerate(columns, 1)
    )
    if are_opinions and not has_zero and not is_roman:
        return False
    if has_one_sum and (has_zero or len(sums) == 1):
        return True
    may_count = has_zero or is_roman or is_sparse or (is_whole_scale and blanks)
    if may_count or len(sums) == 1 or not _agree(rows):
        raise Unclear(
            f"The columns {listed([column.name for column in columns])} may be counts of votes for"
            " each type, or raters. Choose the layout.",
            "layout=counts",
            "layout=wide",
        )
    return False


def _agree(rows: list[tuple[str, ...]]) -> bool:
    """Whether rows differ far more than the cells of one do, as they do for raters."""
    numbers = [[n for n in map(parse_count, row) if n] for row in rows]
    numbers = [row for row in numbers if len(row) > 1]
    if not numbers:
        return False
    return pvariance(list(map(fmean, numbers))) > 2 * fmean(map(pvariance, numbers))
