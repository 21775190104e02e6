"""Every pair's score, a block at a time. No Django.

Photos are numbered from 0, in order of subject. A pair is the key `first * photos + second`, with
first < second.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from ratings.stats.bootstrap import Array

BLOCK = 16_000_000  # scores computed at once: a tall product is a fast one
SLICE = 250_000  # scores handed on at once, which stay in the processor's cache


class Block(NamedTuple):
    scores: Array  # flat; minus infinity where there is no pair
    keys: Callable[[Array], Array]  # from positions in `scores` to pairs
    progress: float


@dataclass
class Cosines:
    """The cosine similarities of embeddings. The full matrix is never held."""

    vectors: Array  # (photos, d) float32, of length 1
    subjects: Array  # rising
    excluded: Array  # keys
    span: tuple[float, float] = (-1.0, 1.0)  # no score lies outside it

    def impostors(self) -> Iterator[Block]:
        count = len(self.vectors)
        ends = np.searchsorted(self.subjects, self.subjects, "right")
        return self._blocks(ends, np.full(count, count), max(1, BLOCK // count))

    def genuine(self) -> Iterator[Block]:
        ends = np.searchsorted(self.subjects, self.subjects, "right")
        return self._blocks(np.arange(len(ends)) + 1, ends, 128)

    def _blocks(self, starts: Array, ends: Array, height: int) -> Iterator[Block]:
        """Each photo against those from its start up to its end."""
        count = len(self.vectors)
        first, second = np.divmod(self.excluded, count)
        for top in range(0, count, height):
            bottom = min(top + height, count)
            left, right = int(starts[top]), int(ends[bottom - 1])
            if left >= right:
                continue
            scores = self.vectors[top:bottom] @ self.vectors[left:right].T
            for row in range(top, bottom):
                scores[row - top, : starts[row] - left] = -np.inf
                scores[row - top, ends[row] - left :] = -np.inf
            inside = (first >= top) & (first < bottom) & (second >= left) & (second < right)
            scores[first[inside] - top, second[inside] - left] = -np.inf
            flat, progress = scores.ravel(), 1 - (1 - bottom / count) ** 2
            for start in range(0, len(flat), SLICE):
                keys = partial(self._keys, start, top, left, right - left)
                yield Block(flat[start : start + SLICE], keys, progress)

    def _keys(self, start: int, top: int, left: int, width: int, places: Array) -> Array:
        rows, columns = np.divmod(places + start, width)
        return np.asarray((rows + top) * len(self.vectors) + columns + left)


class Listed:
    """Scores from a table, which need not hold every pair."""

    def __init__(self, keys: Array, scores: Array, subjects: Array, excluded: Array) -> None:
        kept = ~np.isin(keys, excluded)
        self.keys, self.scores = keys[kept], scores[kept]
        first, second = np.divmod(self.keys, len(subjects))
        self.is_genuine = subjects[first] == subjects[second]
        low, high = float(self.scores.min(initial=np.inf)), float(self.scores.max(initial=-np.inf))
        self.span = (low, high) if low < high else (0.0, 1.0)

    def impostors(self) -> Iterator[Block]:
        yield Block(self.scores[~self.is_genuine], self.keys[~self.is_genuine].take, 1.0)

    def genuine(self) -> Iterator[Block]:
        yield Block(self.scores[self.is_genuine], self.keys[self.is_genuine].take, 1.0)


Scores = Cosines | Listed
