"""Querysets whose SQL is built once, for the few that run at every rating.

Django takes about four times as long to build such a query as the database takes to run it.
"""

from __future__ import annotations

import inspect
import threading
from collections.abc import Callable
from typing import Any, Generic, TypeVar

from django.db import DEFAULT_DB_ALIAS, connections
from django.db.models import Model, QuerySet
from django.db.models.query import ModelIterable

M = TypeVar("M", bound=Model)


class Prepared(Generic[M]):
    """Decorates a function of ints and strings that returns a queryset of whole rows.

    The arguments must go into exact lookups as they are, and nothing else in the query may
    change between calls: not the time, for one.
    """

    def __init__(self, build: Callable[..., QuerySet[M]]) -> None:
        self.build = build
        hints = inspect.get_annotations(build)
        # Values that no real query has, to be found again among the compiled parameters.
        self.marks = [
            1_987_654_000 + place if hints[name] in (int, "int") else f"\x01{place}"
            for place, name in enumerate(inspect.signature(build).parameters)
        ]
        self.local = threading.local()  # a compiler belongs to one connection

    def __call__(self, *values: int | str) -> list[M]:
        # A thread can have several connections, and the query must be in its caller's transaction.
        if getattr(self.local, "connection", None) is not connections[DEFAULT_DB_ALIAS]:
            self.local.compiled = self._compile()
            self.local.connection = connections[DEFAULT_DB_ALIAS]
        queryset, compiler, sql, marked = self.local.compiled
        given = dict(zip(self.marks, values, strict=True))
        compiler.as_sql = lambda: (sql, tuple(given.get(value, value) for value in marked))
        return list(ModelIterable(queryset))

    def first(self, *values: int | str) -> M | None:
        return next(iter(self(*values)), None)

    def _compile(self) -> tuple[Any, ...]:
        queryset: Any = self.build(*self.marks)
        compiler = queryset.query.get_compiler(using=queryset.db)
        sql, marked = compiler.as_sql()
        assert set(self.marks) <= set(marked), "an argument did not reach the query as it was"
        converters = compiler.get_converters([column[0] for column in compiler.select])
        compiler.get_converters = lambda expressions: converters
        queryset.query.get_compiler = lambda using: compiler
        return queryset, compiler, sql, marked
