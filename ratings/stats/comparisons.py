"""Paired comparisons: rater against raters, machine against raters, round against round."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ratings.stats.agreement import distances, pair_share
from ratings.stats.bootstrap import Array, Statistic, ratio
from ratings.stats.sparse import SparseRatings


def confusion(first: Array, second: Array, k: int) -> Array:
    """Counts with `first`'s types as rows, over the photos that both type."""
    both = (first > 0) & (second > 0)
    cells = (first[both].astype(int) - 1) * k + second[both] - 1
    return np.bincount(cells, minlength=k * k).reshape(k, k)


def _darker_than_others(own: Array, counts: Array) -> tuple[Array, Array]:
    """For each rating, by how many types; and whether another rater typed its photo."""
    others = counts.sum(1) - 1
    shared = (own > 0) & (others > 0)
    their_mean = (counts @ np.arange(1, counts.shape[1] + 1) - own) / np.maximum(others, 1)
    return (own - their_mean) * shared, shared


def rater_bias(own: Array, counts: Array) -> Statistic:
    """How many types darker one rater is than the mean of the others on the same photos."""
    return ratio(*_darker_than_others(own, counts), "no photo is shared with another rater")


def rater_biases(ratings: SparseRatings, counts: Array) -> tuple[Array, Array]:
    """Every rater's `rater_bias`, or 0; and the number of photos that it rests on."""
    darker, shared = (
        np.bincount(ratings.rater, each, ratings.raters)
        for each in _darker_than_others(ratings.value, counts[ratings.photo])
    )
    return darker / np.maximum(shared, 1), shared


@dataclass(frozen=True)
class Contest:
    """Per photo: the pairs of a rater and another rater, and who matched that other rater.

    The machine takes the first rater's place in each pair. Scoring it against the consensus
    instead would flatter it, as a consensus has less noise than the raters it is set beside.
    """

    pairs: Array
    rater: Array
    machine: Array
    baseline: Array

    def score(self, hits: Array) -> Statistic:
        return ratio(hits, self.pairs, "no photo has two ratings and an automated type")


def contest(
    ratings: Array | SparseRatings, counts: Array, machine: Array, commonest: int, within: int
) -> Contest:
    """`ratings` has the raters under test; `counts` has everyone's ratings."""
    near = distances(counts.shape[1]) <= within
    matches = counts @ near  # ratings near each type
    typed = SparseRatings.of(ratings).typed
    tested = typed.where(machine[typed.photo] > 0)
    photo, own = tested.photo, tested.value - 1

    def hits(answer: Array | int) -> Array:
        return np.bincount(photo, matches[photo, answer] - near[answer, own], len(counts))

    pairs = tested.per_photo() * (counts.sum(1) - 1.0)
    return Contest(pairs, hits(own), hits(machine[photo] - 1), hits(commonest - 1))


def round_difference(first: Array, second: Array, within: int) -> tuple[Statistic, ...]:
    """Pairwise agreement in two rounds' counts, and first minus second, on the photos in both."""
    near = distances(first.shape[1]) <= within
    (one, in_first), (other, in_second) = pair_share(first, near), pair_share(second, near)
    both = in_first & in_second
    reason = "no photo has two ratings in both rounds"
    return tuple(ratio(shares * both, both, reason) for shares in (one, other, one - other))


def tone_shift(first: Array, second: Array) -> Statistic:
    """How many types darker the mean rating is in the first round's counts than in the second's."""
    types = np.arange(1, first.shape[1] + 1)
    one, other = (counts @ types / np.maximum(counts.sum(1), 1) for counts in (first, second))
    both = (first.sum(1) > 0) & (second.sum(1) > 0)
    return ratio((one - other) * both, both, "no photo is rated in both rounds")
