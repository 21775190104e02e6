"""The automated rating against people's."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from greycard.analysis.estimates import Part
from greycard.analysis.tables import Tables
from greycard.frames import pd
from ratings.stats import agreement, comparisons, cuts
from ratings.stats.bootstrap import Array, Estimate, ratio


class Fitted(NamedTuple):
    """Cuts that were fitted to the consensus, and each unit's type under such cuts."""

    cuts: list[float]
    held_out: Array  # under cuts that never saw the unit's subject


class Contest(NamedTuple):
    """The share of the other raters' ratings that each matches."""

    rater: Estimate
    machine: Estimate
    commonest: Estimate
    difference: Estimate  # the machine's less the rater's


def by_exposure(data: Tables) -> dict[str, Tables]:
    """Calibrated and uncalibrated results, which must not be pooled."""
    measured, calibrated = np.isfinite(data.ita), data.units.calibrated.to_numpy()
    kinds = {"calibrated": measured & calibrated, "uncalibrated": measured & ~calibrated}
    present = {name: chosen for name, chosen in kinds.items() if chosen.any()}
    return {name: data if len(present) == 1 else data.of_units(c) for name, c in present.items()}


def unmixed(types: Array, calibrated: Array) -> tuple[Array, int]:
    """Only the calibrated ones, if there are any; and how many that leaves out."""
    kept = types * calibrated if (calibrated & (types > 0)).any() else types
    return kept, int((kept != types).sum())


def closeness(data: Tables, types: Array) -> list[Estimate]:
    """How often some types are the same as the consensus, and how often within one of it."""
    return [data.sample.estimate(agreement.within(types, data.consensus, n)) for n in (0, 1)]


def apart(data: Tables) -> list[Part]:
    """The units whose automated type is 0, 1, 2 and more steps from their consensus."""
    both, gaps = (data.tested > 0) & (data.consensus > 0), abs(data.tested - data.consensus)
    return data.sample.parts([both & (gaps.clip(0, 3) == steps) for steps in range(4)])


def fit(data: Tables) -> Fitted | None:
    """None if there is too little to fit on."""
    usable, clusters = np.isfinite(data.ita) & (data.consensus > 0), data.sample.clusters
    if usable.sum() < cuts.MIN_PHOTOS or len(np.unique(clusters[usable])) < cuts.FOLDS:
        return None
    size, weights = data.scale.size, data.sample.weights
    found = cuts.fit_cuts(data.ita[usable], data.consensus[usable], size, weights[usable])
    held_out = cuts.cross_validated_types(data.ita, data.consensus, clusters, size, weights)
    return Fitted(found, held_out)


def held_out(teacher: Tables, saved: Sequence[float]) -> pd.Series[float]:
    """The units that some cuts were fitted to, each typed by cuts that never saw its subject."""
    fits = [(one, part) for part in by_exposure(teacher).values() if (one := fit(part))]
    if not fits:
        return pd.Series(dtype=float)
    one, part = min(fits, key=lambda pair: abs(np.subtract(pair[0].cuts, saved)).sum())
    return pd.Series(one.held_out, part.units.index, float)


def commonest(data: Tables) -> int:
    return int((data.first.sample.weights @ data.first.counts).argmax()) + 1


def contest(data: Tables, types: Array, rater: int | None, within: int) -> Contest:
    """Some types, one for each of `data`'s units, in one rater's place or in everyone's."""
    first = data.first
    types, (row, whose, own) = types[data.units.index.isin(first.units.index)], first.typed
    tested = (types[row] > 0) & ((first.active.index[whose] == rater) | (rater is None))
    row, own = row[tested], own[tested]
    pairs = np.bincount(row, minlength=len(types)) * (first.counts.sum(1) - 1.0)
    hits = [
        comparisons.matches(row, own, answer, first.counts, within)
        for answer in (own, types[row], np.full(len(row), commonest(data)))
    ]
    reason = "no photo has two ratings and an automated type"
    ours, theirs, usual = (first.sample.point(ratio(some, pairs, reason)) for some in hits)
    difference = first.sample.estimate(ratio(hits[1] - hits[0], pairs, reason))
    return Contest(ours, theirs, usual, difference)
