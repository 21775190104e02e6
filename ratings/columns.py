"""Tables for export. A column's name, value and codebook text are declared together. No Django."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, TypeVar

R = TypeVar("R")
R_contra = TypeVar("R_contra", contravariant=True)
S = TypeVar("S")


@dataclass(frozen=True)
class Column(Generic[R_contra]):
    name: str
    value: Callable[[R_contra], object]  # of one record; None is an empty cell
    meaning: str

    def of(self, part: Callable[[S], R_contra | None]) -> Column[S]:
        """The same column in a table whose records each hold one of ours, or None."""

        def value(record: S) -> object:
            found = part(record)
            return None if found is None else self.value(found)

        return Column(self.name, value, self.meaning)


@dataclass(frozen=True)
class Table(Generic[R]):
    """Iterating gives its header, then its rows."""

    columns: Sequence[Column[R]]
    records: Iterable[R]

    def __iter__(self) -> Iterator[Sequence[object]]:
        yield [column.name for column in self.columns]
        values = [column.value for column in self.columns]
        for record in self.records:
            yield [value(record) for value in values]
