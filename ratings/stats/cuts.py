"""Fits ITA cuts to people's types."""

from __future__ import annotations

import numpy as np

from ratings.stats.bootstrap import SEED, Array

FOLDS = 5
MIN_PHOTOS = 20
STEP = 0.1  # cuts are given to this, and stay at least this far apart


def fit_cuts(angles: Array, types: Array, k: int, weights: Array | float = 1) -> list[float]:
    """The k - 1 falling cuts that make the mean distance to `types` least.

    That distance is the sum, over the cuts, of the photos on the wrong side, so each cut can be
    placed by itself: midway across the best stretch between two photos.
    """
    levels, level_of = np.unique(angles, return_inverse=True)
    places = np.concatenate([[levels[0] - 1], (levels[:-1] + levels[1:]) / 2, [levels[-1] + 1]])
    cuts: list[float] = []
    for lighter in range(1, k):
        # Moving the cut above a photo is a mistake if the photo is light, and a gain if dark.
        change = np.bincount(level_of, np.where(types <= lighter, 1, -1) * weights)
        mistakes = np.concatenate([[0], change.cumsum()])
        best = np.flatnonzero(mistakes < mistakes.min() + 1e-6)
        cut = float(places[best[len(best) // 2]])
        cuts.append(round(min(cut, cuts[-1] - STEP) if cuts else cut, 1))
    return cuts


def apply_cuts(angles: Array, cuts: list[float]) -> Array:
    """Types from 1; an angle on a cut takes the lighter."""
    return np.asarray(1 + (angles[:, None] < np.array(cuts)).sum(1))


def cross_validated_types(
    angles: Array, types: Array, clusters: Array, k: int, weights: Array
) -> Array:
    """Each photo's type, by cuts fitted without its subject. 0 where there is none.

    `angles` is NaN, and `types` is 0, where a photo has none.
    """
    names, cluster_of = np.unique(clusters, return_inverse=True)
    fold = (np.random.default_rng(SEED).permutation(len(names)) % FOLDS)[cluster_of]
    measured, predicted = np.isfinite(angles), np.zeros(len(angles), int)
    for held_out in range(FOLDS):
        taught, tested = measured & (types > 0) & (fold != held_out), measured & (fold == held_out)
        if taught.any():
            predicted[tested] = apply_cuts(
                angles[tested], fit_cuts(angles[taught], types[taught], k, weights[taught])
            )
    return predicted
