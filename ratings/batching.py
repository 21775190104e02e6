from collections.abc import Callable, Iterable, Iterator
from itertools import islice
from typing import TypeVar

T = TypeVar("T")
OnProgress = Callable[[float], None]  # told the share that is done, from 0 to 1


def batched(values: Iterable[T], size: int = 500) -> Iterator[list[T]]:
    """Lists of `size` values. The default stays under SQLite's limit on query parameters."""
    remaining = iter(values)
    while batch := list(islice(remaining, size)):
        yield batch
