"""Paired comparisons: rater against raters, machine against raters, pool against pool."""

from __future__ import annotations

import numpy as np

from ratings.stats.agreement import distances, pair_share
from ratings.stats.bootstrap import Array, Statistic, ratio


def confusion(
    first: Array, second: Array, rows: int, columns: int, weights: Array | None = None
) -> Array:
    """Counts with `first`'s types as rows, over the photos that both type.

    Weighted counts are scaled to the sample's size, and rounded.
    """
    both = (first > 0) & (second > 0)
    cells = (first[both].astype(int) - 1) * columns + second[both] - 1
    scaled = None if weights is None or not both.any() else weights[both] / weights[both].mean()
    return np.bincount(cells, scaled, rows * columns).round().astype(int).reshape(rows, columns)


def lean(own: Array, counts: Array) -> Statistic:
    """How many types darker some ratings are than the mean of their photos' other ratings."""
    others = counts.sum(1) - 1
    their_mean = (counts @ np.arange(1, counts.shape[1] + 1) - own) / np.maximum(others, 1)
    shared = others > 0
    return ratio((own - their_mean) * shared, shared, "no photo is shared with another rater")


def matches(photo: Array, own: Array, answer: Array, counts: Array, within: int) -> Array:
    """For each photo, how often `answer`, put in the place of some ratings, is near the others.

    Scoring the machine against the consensus instead would flatter it, as a consensus has less
    noise than the raters it is set beside.
    """
    near = distances(counts.shape[1]) <= within
    hits = (counts @ near)[photo, answer - 1] - near[answer - 1, own - 1]
    return np.bincount(photo, hits, len(counts))


def across(first: Array, second: Array, within: int) -> Statistic:
    """The chance that a photo's rating from one pool's counts is near one from another's."""
    pairs = first.sum(1) * second.sum(1)
    agreeing = ((first @ (distances(first.shape[1]) <= within)) * second).sum(1)
    return ratio(agreeing / np.maximum(pairs, 1), pairs > 0, "no photo is rated by both")


def pool_difference(first: Array, second: Array, within: int) -> tuple[Statistic, ...]:
    """Pairwise agreement in two pools' counts, and first minus second, on the photos in both."""
    near = distances(first.shape[1]) <= within
    (one, in_first), (other, in_second) = pair_share(first, near), pair_share(second, near)
    both = in_first & in_second
    reason = "no photo has two ratings from each"
    return tuple(ratio(shares * both, both, reason) for shares in (one, other, one - other))


def tone_shift(first: Array, second: Array) -> Statistic:
    """How many types darker the mean rating is in the first pool's counts than in the second's."""
    types = np.arange(1, first.shape[1] + 1)
    one, other = (counts @ types / np.maximum(counts.sum(1), 1) for counts in (first, second))
    both = (first.sum(1) > 0) & (second.sum(1) > 0)
    return ratio((one - other) * both, both, "no photo is rated by both")
