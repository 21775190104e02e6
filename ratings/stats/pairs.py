"""Skin tone against a matcher's errors.

Pairs share people, so every interval resamples subjects: a pair counts as often as the product of
the times that its two subjects were drawn. `pairs` is (n, 2) of photo numbers, and `tones` gives
each photo's type, or 0.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ratings.stats.bootstrap import (
    MIN_CLUSTERS,
    RESAMPLES,
    Array,
    Bootstrap,
    Estimate,
    with_interval,
)


class Rate(NamedTuple):
    errors: int
    pairs: int
    subjects: int
    estimate: Estimate  # with no errors, `high` is a one-sided bound and `low` is 0


def tone_matrix(pairs: Array, tones: Array, k: int) -> Array:
    """Counts of pairs, with the lighter type as the row."""
    ends = np.sort(tones[pairs], 1).astype(int)
    ends = ends[ends[:, 0] > 0] - 1
    return np.bincount(ends[:, 0] * k + ends[:, 1], minlength=k * k).reshape(k, k)


class Regions:
    """Estimates on drawn pairs. The first row of every result is the sample itself."""

    def __init__(self, tones: Array, subjects: Array, k: int) -> None:
        self.tones, self.subjects, self.k = tones, subjects, k
        self.bootstrap = Bootstrap(subjects)

    def _shares(self, pairs: Array) -> tuple[Array, Array]:
        """The share of pairs with one tone, and the share of each tone among their photos."""
        pairs = pairs[(self.tones[pairs] > 0).all(1)]
        blocks, ends = self.bootstrap.block[pairs], self.tones[pairs]
        sums = np.zeros((RESAMPLES + 1, self.k + 2))
        for start in range(0, len(pairs), 2000):
            some, drawn = slice(start, start + 2000), self.bootstrap.times_drawn.T
            weights = drawn[:, blocks[some, 0]] * drawn[:, blocks[some, 1]]
            types = (ends[some, :, None] == np.arange(1, self.k + 1)).mean(1)
            features = np.column_stack([np.ones(len(types)), ends[some, 0] == ends[some, 1], types])
            sums += np.vstack([features.sum(0), weights @ features])
        with np.errstate(invalid="ignore"):
            return sums[:, 1] / sums[:, 0], sums[:, 2:] / sums[:, :1]

    def _estimate(self, values: Array, *regions: Array) -> Estimate:
        if not np.isfinite(values[0]):
            return Estimate(None, reason="no pair has a type for both photos")
        typed = (pairs[(self.tones[pairs] > 0).all(1)] for pairs in regions)
        if min(len(np.unique(self.subjects[pairs])) for pairs in typed) < MIN_CLUSTERS:
            return Estimate(float(values[0]), reason="too few for an interval")
        return with_interval(float(values[0]), values[1:])

    def same_tone(self, pairs: Array) -> list[Estimate]:
        """The share of same-tone pairs; that share by chance, given their tones; and the excess."""
        same, shares = self._shares(pairs)
        chance = (shares**2).sum(1)
        return [self._estimate(values, pairs) for values in (same, chance, same - chance)]

    def darker_by(self, first: Array, second: Array) -> Estimate:
        """The mean type in one region's pairs, less that in another's."""
        difference = (self._shares(first)[1] - self._shares(second)[1]) @ np.arange(1, self.k + 1)
        return self._estimate(difference, first, second)


class Rates:
    """Error rates among the pairs whose two photos are both in a group."""

    MOST_BLOCKS = 400  # the pairs are summed into a square of this side

    def __init__(self, subjects: Array, listed: Array | None, excluded: Array) -> None:
        """`listed` holds the scored pairs, or is None if every pair but `excluded` has a score."""
        self.subjects, self.listed, self.excluded = subjects, listed, excluded
        self.bootstrap = Bootstrap(subjects, most_blocks=self.MOST_BLOCKS)

    def _square(self, pairs: Array, chosen: Array, *, genuine: bool) -> Array:
        is_kind = (self.subjects[pairs[:, 0]] == self.subjects[pairs[:, 1]]) == genuine
        blocks, size = (
            self.bootstrap.block[pairs[chosen[pairs].all(1) & is_kind]],
            self.bootstrap.size,
        )
        return np.bincount(blocks[:, 0] * size + blocks[:, 1], minlength=size**2).reshape(
            size, size
        )

    def _all_pairs(self, chosen: Array, *, genuine: bool) -> Array:
        if self.listed is not None:
            return self._square(self.listed, chosen, genuine=genuine)
        block, size = self.bootstrap.block[chosen], self.bootstrap.size
        own = np.bincount(self.subjects[chosen])[
            self.subjects[chosen]
        ]  # photos of each photo's subject
        if genuine:
            square = np.diag(np.bincount(block, own - 1, size)) / 2
        else:
            photos = np.bincount(block, minlength=size)
            square = (np.outer(photos, photos) - np.diag(np.bincount(block, own, size))) / 2
        return np.asarray(square - self._square(self.excluded, chosen, genuine=genuine))

    def rate(self, errors: Array, chosen: Array, *, genuine: bool) -> Rate:
        wrong, every = (
            self._square(errors, chosen, genuine=genuine),
            self._all_pairs(chosen, genuine=genuine),
        )
        if self.listed is None:
            people = int((np.bincount(self.subjects[chosen]) > genuine).sum())
        else:
            ends = self.subjects[self.listed[chosen[self.listed].all(1)]]
            people = len(np.unique(ends[(ends[:, 0] == ends[:, 1]) == genuine]))
        count, total = int(wrong.sum()), round(float(every.sum()))
        if not total:
            estimate = Estimate(None, reason="no pairs")
        elif not count:
            # Only pairs with no person in common are independent tries.
            tries = max(1, people if genuine else min(total, people // 2))
            estimate = Estimate(0.0, 0.0, 1 - 0.05 ** (1 / tries))
        elif people < MIN_CLUSTERS:
            estimate = Estimate(count / total, reason="too few for an interval")
        else:
            weights = self.bootstrap.times_drawn.T
            top, bottom = (
                weights @ square.diagonal() if genuine else ((weights @ square) * weights).sum(1)
                for square in (wrong, every)
            )
            with np.errstate(invalid="ignore"):
                estimate = with_interval(count / total, top / bottom)
        return Rate(count, total, people, estimate)
