"""Names that tell a study's rounds, or its panels, apart."""

from itertools import chain, count
from typing import Any

from django.db.models import QuerySet

from ratings.errors import GreycardError


def require_free(others: QuerySet[Any], name: str, what: str) -> None:
    if others.filter(name=name).exists():
        raise GreycardError(f"The study already has {what} named “{name}”. Choose another name.")


def free(others: QuerySet[Any], wanted: str) -> str:
    """That name, with a number after it if it is taken."""
    taken = set(others.values_list("name", flat=True))
    numbered = (f"{wanted} ({number})" for number in count(2))
    return next(name for name in chain([wanted], numbered) if name not in taken)


def numbered(others: QuerySet[Any], word: str) -> str:
    """Such as "Round 3"."""
    taken = set(others.values_list("name", flat=True))
    return next(name for n in count(others.count() + 1) if (name := f"{word} {n}") not in taken)
