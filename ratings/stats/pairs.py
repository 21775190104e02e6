"""Skin tone against a matcher's errors.

Pairs share people, so every interval resamples subjects: a pair counts as often as the product of
the times that its two subjects were drawn. `pairs` is (n, 2) of photo numbers, and `tones` gives
each photo's type, or 0.
"""

from __future__ import annotations

import numpy as np

from ratings.stats.bootstrap import (
    MIN_CLUSTERS,
    RESAMPLES,
    Array,
    Bootstrap,
    Estimate,
    with_interval,
)


def tone_matrix(pairs: Array, tones: Array, k: int) -> Array:
    """Counts of pairs, with the lighter type as the row."""
    ends = np.sort(tones[pairs], 1).astype(int)
    ends = ends[ends[:, 0] > 0] - 1
    return np.bincount(ends[:, 0] * k + ends[:, 1], minlength=k * k).reshape(k, k)


class Regions:
    """Estimates on drawn pairs. The first row of every result is the sample itself."""

    def __init__(self, tones: Array, subjects: Array, k: int, weights: Array | float = 1) -> None:
        self.weights = np.broadcast_to(weights, tones.shape)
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
            features *= self.weights[pairs[some]].prod(1, keepdims=True)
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
        # A sum of squares grows with noise, so resamples overshoot it. They give only its spread.
        if (defined := np.isfinite(chance[1:])).any():
            chance[1:] += chance[0] - np.median(chance[1:][defined])
        return [self._estimate(values, pairs) for values in (same, chance, same - chance)]

    def darker_by(self, first: Array, second: Array) -> Estimate:
        """The mean type in one region's pairs, less that in another's."""
        difference = (self._shares(first)[1] - self._shares(second)[1]) @ np.arange(1, self.k + 1)
        return self._estimate(difference, first, second)
