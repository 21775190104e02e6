"""Sorts a column's cells into groups, for figures that are given group by group."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from unicodedata import normalize

import numpy as np

from ratings.errors import GreycardError
from ratings.reading.tables import as_number, is_blank
from ratings.stats.bootstrap import Array
from ratings.writing import quoted

MOST_GROUPS = 24
NO_VALUE = "(none)"
BOTH_REGIONS = "centre and tail"  # in the column that a pair sample writes
_LONGEST_LABEL = 80


def _number(text: str) -> float:
    number = as_number(text)
    return number if number is not None and np.isfinite(number) else np.inf


def groups_of(cells: Sequence[str], name: str, *, are_ids: bool = False) -> dict[str, Array]:
    """A mask for each value; or for each quarter, where there are many and they are numbers."""
    # Cells become numbers at once: an array of text gives every cell the room of the longest.
    counts, usual, label_of = Counter(cells), dict[str, str](), {}
    for cell in sorted(counts, key=lambda cell: (-counts[cell], cell)):
        # north and NORTH are one site, under the commoner spelling.
        key = cell if are_ids else " ".join(normalize("NFKC", cell).casefold().split()).rstrip(".")
        label_of[cell] = NO_VALUE if is_blank(cell) else usual.setdefault(key, cell)
    labels = sorted(set(label_of.values()), key=lambda text: (_number(text), text))
    places = {label: place for place, label in enumerate(labels)}
    codes = np.array([places[label_of[cell]] for cell in cells], int)
    if len(labels) <= MOST_GROUPS:
        groups = {_short(label, place): codes == place for label, place in places.items()}
        # A photo drawn for both regions of a pair sample belongs to each, as in the paper.
        if (both := groups.pop(BOTH_REGIONS, None)) is not None:
            groups |= {region: both | groups.get(region, both) for region in ("centre", "tail")}
        return groups
    numbers = np.array(list(map(_number, labels)))[codes]
    is_number = np.isfinite(numbers)
    if are_ids or is_number.mean() < 0.5:
        raise GreycardError(
            f"{quoted(name)} has {len(labels):,} values, and a split takes {MOST_GROUPS}."
        )
    quarter = np.searchsorted(np.quantile(numbers[is_number], (0.25, 0.5, 0.75)), numbers)
    masks = [is_number & (quarter == number) for number in range(4)]
    groups = {f"{numbers[m].min():g} to {numbers[m].max():g}": m for m in masks if m.any()}
    return groups | ({} if is_number.all() else {NO_VALUE: ~is_number})


def _short(label: str, place: int) -> str:
    return label if len(label) <= _LONGEST_LABEL else f"{label[:_LONGEST_LABEL]}… ({place + 1})"
