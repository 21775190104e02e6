"""What each column of a table holds, as far as ratings go."""

from __future__ import annotations

import re
from dataclasses import dataclass
from functools import cache, cached_property

from ratings.reading import label_studio
from ratings.reading.layouts import headers
from ratings.reading.names import is_file_name
from ratings.reading.tables import Table, is_missing
from ratings.scales import ROMAN, Scale

_DESCRIBED = re.compile(r"(.{1,40}?)\s*(?:\s[-–—=]\s|[-–—:.,)]\s|[:(=–—])\s*([^\W\d_].*)", re.S)


def parse_rating(cell: str, scale: Scale) -> int:
    """A rating, also with a form's wording after it: "Type V - brown", "3 (sometimes burns)"."""
    cell = label_studio.answer_in(cell)
    try:
        return scale.parse(cell)
    except ValueError:
        described = _DESCRIBED.fullmatch(cell)
        # "II - III" and "3 (or 4)" name a second type.
        if not described or any(
            word.isdigit() or word.upper() in ROMAN for word in re.findall(r"\w+", described[2])
        ):
            raise
        return scale.parse(described[1])


class Profile:
    """A table's columns, for one scale."""

    def __init__(self, table: Table, scale: Scale) -> None:
        self.table, self.scale = table, scale
        self.rating_of = cache(self._rating_of)
        self.columns = [Column(self, name, n) for n, name in enumerate(table.columns)]
        self._by_name = {column.name: column for column in self.columns}

    def _rating_of(self, cell: str) -> int | None:
        try:
            return parse_rating(cell, self.scale)
        except ValueError:
            return None

    def __getitem__(self, name: str) -> Column:
        return self._by_name.get(name) or self.columns[self.table.index(name)]

    def find(self, usual_headers: tuple[str, ...]) -> Column | None:
        name = self.table.find(usual_headers)
        return self[name] if name else None

    def besides(self, *taken: Column | None) -> list[Column]:
        return [column for column in self.columns if column not in taken]


@dataclass(eq=False)
class Column:
    profile: Profile
    name: str
    position: int

    @property
    def cells(self) -> list[str]:
        return [cells[self.position] for _, cells in self.profile.table.rows]

    @cached_property
    def values(self) -> set[str]:
        return {cell for cell in set(self.cells) if not is_missing(cell)}

    @cached_property
    def has_ratings(self) -> bool:
        return any(map(self.profile.rating_of, self.values))

    @cached_property
    def has_only_ratings(self) -> bool:
        return bool(self.values) and all(map(self.profile.rating_of, self.values))

    @cached_property
    def has_tone_words(self) -> bool:
        return 2 * sum(map(headers.describes_a_tone, self.values)) > len(self.values)

    @cached_property
    def has_files(self) -> bool:
        return 2 * sum(map(is_file_name, self.values)) > len(self.values)

    @cached_property
    def repeats(self) -> bool:
        return sum(cell in self.values for cell in self.cells) > len(self.values)

    @property
    def counts_up(self) -> bool:
        return all(cell == str(number) for number, cell in enumerate(self.cells, 1))

    @property
    def names_this_scale(self) -> bool:
        return self.profile.scale.key in headers.scales_named(self.name)

    @property
    def names_other_scale(self) -> bool:
        return bool(headers.scales_named(self.name)) and not self.names_this_scale
