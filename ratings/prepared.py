"""Queries whose SQL is built once, for the few that run at every rating.

Django takes about four times as long to build such a query as the database takes to run it.
"""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Field, Model, QuerySet

MOST_KEYS = 32  # in a list that is an argument; with more, the query is built anew

R = TypeVar("R")
Argument = int | str | datetime | list[int]


class Prepared(Generic[R]):
    """Decorates a function of ints, strings, times and lists of keys that returns a queryset.

    The arguments must go into lookups as they are, and nothing else in the query may change
    between calls: it must not read the clock, for one.
    """

    def __init__(self, build: Callable[..., QuerySet[Any, R]]) -> None:
        self.build = build
        hints = inspect.get_annotations(build)
        names = inspect.signature(build).parameters
        self.marks = [_mark(hints[name], place) for place, name in enumerate(names)]
        self.local = threading.local()  # a compiler belongs to one connection

    def __call__(self, *values: Argument) -> list[R]:
        if any(isinstance(value, list) and len(value) > MOST_KEYS for value in values):
            return list(self.build(*values))
        connection = connections[DEFAULT_DB_ALIAS]
        # A thread can have several connections, and the query must be in its caller's transaction.
        if getattr(self.local, "connection", None) is not connection:
            self.local.compiled = self._compile(marks := _parameters(self.marks, connection))
            self.local.connection, self.local.marks = connection, marks
        queryset, compiler, sql, marked = self.local.compiled
        given = dict(zip(self.local.marks, _parameters(values, connection), strict=True))
        compiler.as_sql = lambda: (sql, tuple(given.get(value, value) for value in marked))
        return list(queryset._iterable_class(queryset))

    def first(self, *values: Argument) -> R | None:
        return next(iter(self(*values)), None)

    def _compile(self, marks: list[Any]) -> tuple[Any, ...]:
        queryset: Any = self.build(*self.marks)
        compiler = queryset.query.get_compiler(using=queryset.db)
        sql, marked = compiler.as_sql()
        assert set(marks) <= set(marked), "an argument did not reach the query as it was"
        converters = compiler.get_converters([column[0] for column in compiler.select])
        compiler.get_converters = lambda expressions: converters
        queryset.query.get_compiler = lambda using: compiler
        return queryset, compiler, sql, marked


def _mark(hint: object, place: int) -> Argument:
    """A value that no real query has, to be found again among the compiled parameters."""
    number = 1_987_654_000 + place * MOST_KEYS
    if hint in (list[int], "list[int]"):
        return list(range(number, number + MOST_KEYS))
    if hint in (datetime, "datetime"):
        return datetime(1901, 1, 1, tzinfo=UTC) + timedelta(days=place)
    return number if hint in (int, "int") else f"\x01{place}"


def _parameters(values: Sequence[Argument], connection: Any) -> list[Any]:
    found: list[Any] = []
    for value in values:
        if isinstance(value, list):
            found += value + [0] * (MOST_KEYS - len(value))  # no row has that key
        elif isinstance(value, datetime):
            found.append(connection.ops.adapt_datetimefield_value(value))
        else:
            found.append(value)
    return found


def insert(rows: Sequence[Model]) -> None:
    """`bulk_create`, for a handful of rows."""
    if not rows:
        return
    connection = connections[DEFAULT_DB_ALIAS]
    sql, fields = _insert_sql(type(rows[0]), len(rows))
    with connection.cursor() as cursor:
        cursor.execute(sql, [value for row in rows for value in _values(row, fields, connection)])
        # SQLite may return them in any order, but numbers the rows in the order given.
        for row, (pk,) in zip(rows, sorted(cursor.fetchall()), strict=True):
            row.pk, row._state.adding, row._state.db = pk, False, DEFAULT_DB_ALIAS


def update(row: Model, *names: str) -> None:
    """`save` with `update_fields`."""
    connection = connections[DEFAULT_DB_ALIAS]
    fields = [field for field in row._meta.fields if field.name in names]
    assert len(fields) == len(names)
    changes = ", ".join(f'"{field.column}" = %s' for field in fields)
    with connection.cursor() as cursor:
        cursor.execute(
            f"UPDATE {row._meta.db_table} SET {changes} WHERE id = %s",
            [*_values(row, fields, connection), row.pk],
        )


def _values(row: Model, fields: Sequence[Field[Any, Any]], connection: Any) -> list[Any]:
    return [field.get_db_prep_save(getattr(row, field.attname), connection) for field in fields]


@cache
def _insert_sql(model: Any, count: int) -> tuple[str, list[Field[Any, Any]]]:
    fields = [field for field in model._meta.fields if not field.primary_key]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    rows = ", ".join([f"({', '.join(['%s'] * len(fields))})"] * count)
    return f"INSERT INTO {model._meta.db_table} ({columns}) VALUES {rows} RETURNING id", fields
