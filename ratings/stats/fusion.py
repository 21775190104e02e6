"""The consensus of a photo's ratings: the majority's type, else the median."""

from collections.abc import Iterable
from functools import lru_cache
from typing import Literal, NamedTuple

from ratings.scales import CANNOT_TELL

Rule = Literal["unanimous", "majority", "median", "tie", "single", "none"]


class Consensus(NamedTuple):
    value: int | None
    rule: Rule
    n: int
    median: float | None


def fuse(ratings: Iterable[int]) -> Consensus:
    """Fuse types counted from 1. "Cannot tell" is left out, and is not counted in `n`."""
    return _fuse_sorted(tuple(sorted(rating for rating in ratings if rating != CANNOT_TELL)))


def agree(ratings: Iterable[int]) -> bool:
    """Whether one type has at least two votes, and more than half of those that name a type."""
    return fuse(ratings).rule in ("unanimous", "majority")


@lru_cache(maxsize=4096)
def _fuse_sorted(votes: tuple[int, ...]) -> Consensus:
    n = len(votes)
    if n == 0:
        return Consensus(None, "none", 0, None)
    doubled = votes[(n - 1) // 2] + votes[n // 2]
    lower, median = doubled // 2, doubled / 2
    # A type with more than half of the votes always holds the middle.
    support = votes.count(lower)
    if support == n:
        return Consensus(lower, "single" if n == 1 else "unanimous", n, median)
    if 2 * support > n:
        return Consensus(lower, "majority", n, median)
    if doubled % 2 == 0:
        return Consensus(lower, "median", n, median)
    # Between two types: lean to the mean. If that is no help, favour neither direction.
    lean = 2 * sum(votes) - doubled * n
    if lean == 0:
        return Consensus(None, "tie", n, median)
    return Consensus(lower + (lean > 0), "median", n, median)
