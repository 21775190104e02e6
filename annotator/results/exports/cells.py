"""What several exports share: the study's own columns beside ours, and times."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import Any, TypeVar

from ratings.columns import Column

R = TypeVar("R")

THEIRS = "The study's own: a column of its metadata, or a question to its raters."


def theirs(
    names: Sequence[str],
    values: Callable[[R], Mapping[str, str]],
    ours: Sequence[Column[Any]],
    prefix: str = "meta_",
) -> list[Column[R]]:
    """A user's columns, under names that can be mistaken for none of ours."""

    def cell(key: str) -> Callable[[R], object]:
        return lambda record: values(record).get(key)

    taken, columns = {column.name.casefold() for column in ours}, []
    for key in names:
        name = prefix + key if key.startswith("rater_") else key
        while name.casefold() in taken:
            name = prefix + name
        taken.add(name.casefold())
        columns.append(Column(name, cell(key), THEIRS))
    return columns


def giving_way(added: Sequence[Column[R]], users: Sequence[Column[Any]]) -> list[Column[R]]:
    """Columns added since a table's release. A user's own keep the names that scripts know."""
    taken, columns = {column.name.casefold() for column in users}, []
    for column in added:
        name = column.name
        while name.casefold() in taken:
            name = f"greycard_{name}"
        columns.append(replace(column, name=name))
    return columns


def utc(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None
