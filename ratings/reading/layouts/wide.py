"""One image a row, with a column for each rater."""

from __future__ import annotations

import re
from collections import Counter

import numpy as np

from ratings.errors import GreycardError
from ratings.reading.layouts import headers
from ratings.reading.layouts.choices import Layout, Unclear
from ratings.reading.layouts.long import refuse_other_scale
from ratings.reading.layouts.profile import Column, Profile
from ratings.reading.tables import column_key
from ratings.writing import quoted

_NUMERAL = re.compile(r"\b([1-9]|10|I{1,3}|IV|VI?)\b")  # as in "Hauttyp III"
_ENOUGH_ROWS = 8  # to judge whether a column follows the others
_MOST_COMPARED = 30  # columns; among more, one stray cannot move a consensus far


def possible_raters(columns: list[Column]) -> list[Column]:
    """The columns that nothing rules out. A number that is no rating is refused when it is read."""
    return [
        column
        for column in columns
        if not column.names_other_scale
        and not headers.names_no_rating(column.name)
        and column_key(column.name) not in headers.MAYBE_INITIALS
        and not column.has_files
        and (column.has_ratings or not column.values or any(v[0].isdigit() for v in column.values))
    ]


def rater_columns(profile: Profile, image: Column) -> list[Column]:
    others = profile.besides(image)
    ours = [column for column in others if column.name.startswith(headers.RATER_PREFIX)]
    if ours and {"consensus", "rule"} <= set(profile.table.columns):
        return ours  # Greycard's own consensus.csv
    raters = possible_raters(others)
    filled = [column for column in raters if column.values]
    if not filled:
        refuse_other_scale(profile, others)
    chosen = set(raters)
    for column in others:
        if column not in chosen and (reason := _why_it_may_rate(column, filled)):
            raise _doubt(column, reason)
    if not raters:
        raise GreycardError(f"The table has no column of ratings beside {quoted(image.name)}.")
    if odd := _odd_header(filled):
        raise _doubt(odd, "its header is not like a rater's")
    if odd := _odd_values(profile, filled):
        raise _doubt(odd, "its values do not follow the raters'")
    return raters


def _doubt(column: Column, reason: str) -> Unclear:
    return Unclear(
        f"{quoted(column.name)} may or may not be a rater: {reason}. List the raters' columns.",
        "raters",
        layout=Layout.WIDE,
    )


def _why_it_may_rate(column: Column, raters: list[Column]) -> str | None:
    """Why a column that seems to be no rater's cannot be left out without asking."""
    if column_key(column.name) in headers.MAYBE_INITIALS:
        is_row_number = column.name == "id" or (column.counts_up and len(column.values) > 2)
        could_rate = column.has_only_ratings and not is_row_number
        return "it could be a name, or a figure" if could_rate else None
    if column.names_other_scale or headers.names_no_rating(column.name) or column.has_files:
        return None
    is_numbered_rater = headers.names_a_rater(column.name) and headers.series(column.name)
    is_named = headers.looks_like_a_person(column.name) or headers.names_a_rater(column.name)
    is_among_raters = bool(raters) and raters[0].position < column.position < raters[-1].position
    has_numerals = all(_NUMERAL.search(value) for value in column.values)
    if (
        column.has_tone_words
        or is_numbered_rater
        or (is_named and (is_among_raters or has_numerals))
        or any(_are_alike(column.name, rater.name) for rater in raters)
    ):
        number, cell = next(
            (number, cells[column.position])
            for number, cells in column.profile.table.rows
            if cells[column.position] in column.values
        )
        return f"row {number} has {quoted(cell)}, which is not on the scale"
    return None


def _are_alike(header: str, raters: str) -> bool:
    """Whether a header is like a rater's: Cleo beside Ann, or fst_c beside fst_a."""
    if headers.words(header) & headers.words(raters):
        return True
    if headers.names_a_rater(raters):
        return headers.names_a_rater(header)
    if headers.names_skin(raters) or column_key(raters) in headers.RATING_HEADERS:
        return headers.names_skin(header)
    both = (header, raters)
    return (
        all(map(headers.looks_like_a_person, both))
        or all(name.isalpha() and name.islower() for name in both)
        or all(map(headers.series, both))
    )


def _odd_header(raters: list[Column]) -> Column | None:
    """A header of another kind than the raters' own: gloss beside fst_1, or beside Ann and Ben."""
    unmarked = [
        column
        for column in raters
        if not headers.names_a_rater(column.name) and not headers.names_skin(column.name)
    ]
    if not unmarked:
        return None
    if any(headers.names_skin(column.name) for column in raters):
        return unmarked[0]
    if len(raters) > 1 and all(headers.describes_a_tone(column.name) for column in raters):
        return raters[0]  # "fair" and "dark" would be counts
    nameless = [column for column in unmarked if not headers.looks_like_a_person(column.name)]
    people = len(unmarked) - len(nameless)
    runs = Counter(headers.series(column.name) for column in raters)
    # In zoe, r2, r3, the run has left its first place to zoe.
    whole_runs = {
        run
        for column in raters
        if (run := headers.series(column.name)) and runs[run] > 1 and _is_first(column.name)
    }
    for column in nameless:
        run = headers.series(column.name)
        is_beside_run = bool(whole_runs) and (run not in whole_runs or len(unmarked) < len(raters))
        if is_beside_run and whole_runs != {run}:
            return column
        if people > 1 and people > len(nameless):
            return column
    return None


def _is_first(header: str) -> bool:
    return "".join(filter(str.isdecimal, header)).lstrip("0") in ("", "1")


def _odd_values(profile: Profile, raters: list[Column]) -> Column | None:
    """A column that only its place marks as a rater's, and that ignores what the rest agree on."""
    if not 3 <= len(raters) <= _MOST_COMPARED:
        return None
    rows = profile.table.rows[:2000]
    types = np.array(
        [[profile.rating_of(cells[c.position]) or 0 for c in raters] for _, cells in rows]
    )
    types = types[(types > 0).all(axis=1)]
    if len(types) < _ENOUGH_ROWS:
        return None
    for position, column in enumerate(raters):
        if headers.names_a_rater(column.name) or headers.names_skin(column.name):
            continue
        own, rest = types[:, position], np.delete(types, position, axis=1)
        middle = np.median(rest, axis=1)
        among_rest = np.abs(rest - middle[:, None]).mean()
        follows = own.std() > 0 and middle.std() > 0 and np.corrcoef(own, middle)[0, 1] > 0.5
        if among_rest < 0.4 and np.abs(own - middle).mean() > 1.2 and not follows:
            return column
    return None
