"""Tables for export. A column's name, value and codebook text are declared together. No Django."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

R = TypeVar("R")
R_contra = TypeVar("R_contra", contravariant=True)


@dataclass(frozen=True)
class Column(Generic[R_contra]):
    name: str
    value: Callable[[R_contra], object]  # of one record; None is an empty cell
    meaning: str
    is_public: bool = False  # whether the archive for publishing may have it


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
