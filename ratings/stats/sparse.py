"""Ratings with one entry each. A crowd's table of photos by raters would be nearly all empty."""

from __future__ import annotations

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ratings.stats.bootstrap import Array


@dataclass(frozen=True)
class SparseRatings:
    photo: Array  # from 0
    rater: Array  # from 0
    value: Array  # a type from 1, or -1 for "cannot tell"
    photos: int
    raters: int

    @classmethod
    def of(cls, ratings: Array | SparseRatings) -> SparseRatings:
        """From (photos, raters), with 0 for no rating."""
        if isinstance(ratings, SparseRatings):
            return ratings
        photo, rater = np.nonzero(ratings)
        return cls(photo, rater, ratings[photo, rater], *ratings.shape)

    def __len__(self) -> int:
        return len(self.value)

    def matrix(self) -> Array:
        found = np.zeros((self.photos, self.raters), np.int8)
        found[self.photo, self.rater] = self.value
        return found

    def where(self, kept: Array) -> SparseRatings:
        return replace(self, photo=self.photo[kept], rater=self.rater[kept], value=self.value[kept])

    @property
    def typed(self) -> SparseRatings:
        return self.where(self.value > 0)

    def moved(self, places: Array, photos: int) -> SparseRatings:
        """With each photo at its new place among `photos`; -1 drops it."""
        kept = self.where(places[self.photo] >= 0)
        return replace(kept, photo=places[kept.photo], photos=photos)

    def of_photos(self, chosen: Array) -> SparseRatings:
        return self.moved(np.where(chosen, chosen.cumsum() - 1, -1), int(chosen.sum()))

    def of_raters(self, chosen: Array) -> SparseRatings:
        kept = self.where(chosen[self.rater])
        return replace(kept, rater=(chosen.cumsum() - 1)[kept.rater], raters=int(chosen.sum()))

    def per_photo(self) -> Array:
        return np.bincount(self.photo, minlength=self.photos)

    def per_rater(self) -> Array:
        return np.bincount(self.rater, minlength=self.raters)

    def counts(self, k: int) -> Array:
        """(photos, k): how many raters gave each type."""
        typed = self.typed
        cells = typed.photo.astype(np.intp) * k + typed.value - 1
        return np.bincount(cells, minlength=self.photos * k).reshape(self.photos, k)

    @cached_property
    def by_rater(self) -> list[Array]:
        """Each rater's entries."""
        order = np.argsort(self.rater, kind="stable")
        return np.split(order, self.per_rater().cumsum())[: self.raters]

    def column(self, rater: int) -> Array:
        """One rater's answer for every photo, with 0 for none."""
        found, own = np.zeros(self.photos, np.int8), self.by_rater[rater]
        found[self.photo[own]] = self.value[own]
        return found

    def busiest(self, most: int) -> list[int]:
        """The raters with the most answers, in their own order. None has none."""
        loads = self.per_rater()
        top = np.argsort(-loads, kind="stable")[:most]
        return sorted(top[loads[top] > 0].tolist())
