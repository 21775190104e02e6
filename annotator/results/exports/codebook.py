"""The table that explains the other tables' columns."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ratings.columns import Table


def rows(tables: Mapping[str, Table[Any]]) -> Iterator[Sequence[object]]:
    yield ("file", "column", "meaning")
    for file, table in tables.items():
        yield from ((file, column.name, column.meaning) for column in table.columns)
