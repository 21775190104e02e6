"""Tables for export. A column's name, value and codebook text are declared together. No Django."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from typing import Any, Generic, TypeVar

R = TypeVar("R")
R_contra = TypeVar("R_contra", contravariant=True)
Row = dict[str, Any]


@dataclass(frozen=True)
class Column(Generic[R_contra]):
    name: str
    value: Callable[[R_contra], object]  # of one record; None is an empty cell
    meaning: str
    is_public: bool = False  # whether the archive for publishing may have it


def private(**meanings: str) -> list[Column[Row]]:
    """Columns that each give a row's value of the same name."""
    return [Column(name, itemgetter(name), meaning) for name, meaning in meanings.items()]


def public(**meanings: str) -> list[Column[Row]]:
    """As `private`, for columns that the archive for publishing may have."""
    return [replace(column, is_public=True) for column in private(**meanings)]


def constant(name: str, value: object, meaning: str, *, is_public: bool = False) -> Column[Row]:
    return Column(name, lambda _: value, meaning, is_public)


@dataclass(frozen=True)
class Export(Generic[R]):
    """A table to download. Iterating gives its header, then its rows."""

    columns: Sequence[Column[R]]
    records: Iterable[R]

    def __iter__(self) -> Iterator[Sequence[object]]:
        yield [column.name for column in self.columns]
        values = [column.value for column in self.columns]
        for record in self.records:
            yield [value(record) for value in values]
