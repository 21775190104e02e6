"""Paired comparisons: rater against raters, machine against raters, round against round."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from ratings.stats.agreement import distances, pair_share
from ratings.stats.bootstrap import Array, Statistic, ratio


def confusion(first: Array, second: Array, k: int) -> Array:
    """Counts with `first`'s types as rows, over the photos that both type."""
    both = (first > 0) & (second > 0)
    cells = (first[both].astype(int) - 1) * k + second[both] - 1
    return np.bincount(cells, minlength=k * k).reshape(k, k)


def rater_bias(own: Array, counts: Array) -> Statistic:
    """How many types darker one rater is than the mean of the others on the same photos."""
    others = counts.sum(1) - 1
    shared = (own > 0) & (others > 0)
    their_mean = (counts @ np.arange(1, counts.shape[1] + 1) - own) / np.maximum(others, 1)
    return ratio((own - their_mean) * shared, shared, "no photo is shared with another rater")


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


def contest(ratings: Array, counts: Array, machine: Array, commonest: int, within: int) -> Contest:
    """`ratings` has the columns of the raters under test; `counts` has everyone's ratings."""
    near = distances(counts.shape[1]) <= within
    matches, photos = counts @ near, np.arange(len(counts))  # ratings near each type
    pairs, rater, by_machine, baseline = np.zeros((4, len(counts)))
    for own in ratings.T:
        takes_part = (own > 0) & (machine > 0)
        pairs += takes_part * (counts.sum(1) - 1)
        for hits, answer in ((rater, own), (by_machine, machine), (baseline, commonest)):
            index = np.clip(answer, 1, None) - 1
            hits += takes_part * (matches[photos, index] - near[index, own.clip(1) - 1])
    return Contest(pairs, rater, by_machine, baseline)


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
