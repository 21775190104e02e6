from collections.abc import Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")


def batched(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Lists of `size` values. The default stays under SQLite's limit on query parameters."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
