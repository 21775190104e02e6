"""A matcher's error rate among some pairs of photos, with an interval that holds for few errors.

Pairs share people, so they are worth fewer independent tries than their number. `pairs` is (n, 2)
of photo numbers.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from greycard.analysis.estimates import FEW, exact_limits
from ratings.stats.bootstrap import Array, Estimate


class Rate(NamedTuple):
    errors: int
    pairs: int
    subjects: int
    estimate: Estimate


class _Sums(NamedTuple):
    """Of some pairs. A couple is two people; or one, for pairs of their own photos."""

    pairs: int
    by_person: Array  # the weight of the pairs that each is in
    total: float
    squares: float  # the sum over couples of their squared weights


class Rates:
    """Of genuine pairs, or of impostor pairs."""

    def __init__(
        self, people: Array, errors: Array, listed: Array | None, excluded: Array, *, genuine: bool
    ) -> None:
        """`listed` holds the scored pairs, or is None if every pair but `excluded` has a score."""
        self.people, self.genuine, self.size = people, genuine, people.max(initial=0) + 1
        self._errors, self._excluded = self._with_couples(errors), self._with_couples(excluded)
        self._listed = None if listed is None else self._with_couples(listed)

    def _with_couples(self, pairs: Array) -> tuple[Array, Array]:
        pairs = pairs[(self.people[pairs[:, 0]] == self.people[pairs[:, 1]]) == self.genuine]
        keys = np.sort(self.people[pairs], 1) @ np.array([self.size, 1])
        return pairs, np.unique(keys, return_inverse=True)[1]

    def _sum(self, pairs: Array, couples: Array, chosen: Array, weights: Array) -> _Sums:
        kept = chosen[pairs].all(1)
        ends = self.people[pairs[kept]].T[: 1 if self.genuine else 2]
        each = weights[ends].prod(0)
        by_person = np.sum([np.bincount(end, each, self.size) for end in ends], 0)
        squares = (np.bincount(couples[kept], each) ** 2).sum()
        return _Sums(int(kept.sum()), by_person, each.sum(), squares)

    def _every(self, chosen: Array, weights: Array) -> _Sums:
        if self._listed is not None:
            return self._sum(*self._listed, chosen, weights)
        photos = np.bincount(self.people[chosen], minlength=self.size)
        if self.genuine:
            counts = photos * (photos - 1) // 2
            own = counts * weights
            found = _Sums(counts.sum(), own, own.sum(), (own**2).sum())
        else:
            own, pairs = photos * weights, photos @ (photos.sum() - photos) // 2
            by_person, squares = own * (own.sum() - own), own**2 @ ((own**2).sum() - own**2) / 2
            found = _Sums(pairs, by_person, by_person.sum() / 2, squares)
        less = self._sum(*self._excluded, chosen, weights)
        left = found.by_person - less.by_person, found.total - less.total
        return _Sums(int(found.pairs - less.pairs), *left, found.squares)

    def rate(self, chosen: Array, weights: Array) -> Rate:
        """Among the pairs of the `chosen` photos. `weights` has one for each person."""
        chosen = chosen & (weights[self.people] > 0)
        wrong, every = self._sum(*self._errors, chosen, weights), self._every(chosen, weights)
        if not every.pairs:
            return Rate(0, 0, 0, Estimate(None, reason="no pairs"))
        rate = min(1.0, float(wrong.total / every.total))
        spread = ((wrong.by_person - rate * every.by_person) ** 2).sum()
        if not self.genuine:  # a couple's errors were counted under both of its people
            spread = max(spread - wrong.squares, wrong.squares * (1 - rate))
        tries = min(every.pairs, rate * (1 - rate) * every.total**2 / spread if spread else np.inf)
        # So few errors cannot show that a couple's pairs fail apart, so a couple is one try.
        failing = wrong.total**2 / wrong.squares if wrong.pairs else 0
        if failing < FEW or rate == 1:
            tries = min(tries, every.total**2 / every.squares)
        people = int((every.by_person > 1e-9).sum())
        return Rate(wrong.pairs, every.pairs, people, Estimate(rate, *exact_limits(rate, tries)))
