"""How far raters agree, how each leans, and one pool of raters against another.

Every figure of agreement is of `Tables.first`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cache
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from greycard.analysis.estimates import Part
from greycard.analysis.tables import Tables
from greycard.frames import pd
from ratings.stats import agreement as stats
from ratings.stats import comparisons
from ratings.stats.bootstrap import Estimate, Statistic

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PAIRS = 28  # that get intervals
MOST_PAIRED = 60  # raters among whom those are looked for
MOST_COMPARED = 500  # raters, who make 124,750 pairs
CHOSEN_BY_VOTES = (
    "the shared photos hold more of one side's disputes than a fair draw would, or may do so, and"
    " disputed photos agree more the next time by chance alone"
)
CLOSENESS = ("exact", "within_one")

_COEFFICIENTS: dict[str, Callable[[Tables], Statistic]] = {
    "alpha_ordinal": lambda data: stats.krippendorff_alpha(data.counts, "ordinal"),
    "alpha_nominal": lambda data: stats.krippendorff_alpha(data.counts, "nominal"),
    "fleiss_kappa": lambda data: stats.fleiss_kappa(data.counts),
    "gwet_ac2": lambda data: stats.gwet_ac(data.counts),
    "icc": lambda data: stats.icc(*data.typed, len(data.units)),
    "exact": lambda data: stats.pairwise(data.counts, 0),
    "within_one": lambda data: stats.pairwise(data.counts, 1),
}


def _flat(estimates: dict[str, Estimate]) -> dict[str, Any]:
    """Each value under its own name, and then their intervals."""
    intervals = {name: None if e.low is None else [e.low, e.high] for name, e in estimates.items()}
    return {name: e.value for name, e in estimates.items()} | {"intervals": intervals}


@dataclass(frozen=True)
class Pair:
    raters: tuple[Any, Any]
    n: int  # units that both typed
    estimates: dict[str, Estimate]  # exact, within_one and kappa_quadratic

    def as_dict(self) -> dict[str, Any]:
        return {"raters": [*self.raters], "n": self.n, **_flat(self.estimates)}


@dataclass(frozen=True)
class Pools:
    """Two pools of raters on the same units."""

    images: int  # that have two ratings from each
    common: list[Any]  # the raters who are in both. With two or more, only theirs are compared
    closeness: dict[str, dict[str, Estimate]]  # each pool's, their difference, and across them
    darker_by: Estimate  # the first pool's mean type less the second's

    @property
    def undefined(self) -> str:
        """Why they cannot be compared."""
        gap = self.closeness["exact"]["difference"]
        return gap.reason if gap.value is None else ""

    @property
    def estimates(self) -> dict[str, Estimate]:
        rows = self.closeness.items()
        found = {f"{name}_{whose}": one for name, row in rows for whose, one in row.items()}
        return found | {"darker_by": self.darker_by}


@dataclass(frozen=True)
class Agreement:
    totals: dict[str, int]
    coefficients: dict[str, Estimate]
    pairs: list[Pair]
    leans: dict[str, Estimate]  # by rater: types darker than the others on the same units
    against: Pools | None

    def as_dict(self) -> dict[str, Any]:
        reasons = {name: e.reason for name, e in self.coefficients.items() if e.value is None}
        found = self.totals | _flat(self.coefficients) | {"undefined": reasons}
        found["pairs"] = [pair.as_dict() for pair in self.pairs]
        found["leans"] = [{"rater": name} | lean.as_dict() for name, lean in self.leans.items()]
        if self.against:
            found["against"] = {"images": self.against.images} | _flat(self.against.estimates)
            reasons |= {"against": why} if (why := self.against.undefined) else {}
        return found

    def to_frame(self, table: str = "coefficients") -> pd.DataFrame:
        """The "coefficients", "leans", "pairs" or "against", with `value`, `low` and `high`."""
        of_pairs = {(*p.raters, name): e for p in self.pairs for name, e in p.estimates.items()}
        tables: dict[str, dict[Any, Estimate]] = {"pairs": of_pairs, "leans": self.leans}
        tables["against"] = self.against.estimates if self.against else {}
        rows = (tables | {"coefficients": self.coefficients})[table]
        values = [one.as_dict() for one in rows.values()]
        return pd.DataFrame(values, pd.Index(list(rows)), ["value", "low", "high"], float)

    def plot(self, table: str = "coefficients") -> Figure:
        """The report's chart of the "coefficients", the "leans" or "against"."""
        from greycard.report import plots

        return plots.of_agreement(self, table)


def of(data: Tables, against: Tables | None = None) -> Agreement:
    first, names = data.first, data.raters.name.to_dict()
    totals = {
        "images": len(first.units),
        "raters": len(first.active),
        "ratings": int(first.counts.sum()),
        "cannot_tell": int((first.votes.value < 0).sum()),
        "later_ratings": len(data.votes) - len(first.votes),
    }
    every = pairs(data, of_everyone=len(first.active) <= MOST_COMPARED)
    return Agreement(
        totals,
        coefficients(data),
        [Pair((names[p.raters[0]], names[p.raters[1]]), p.n, p.estimates) for p in every],
        {names[rater]: one for rater, one in leans(data, first.active.index).items()},
        pools(data, against) if against else None,
    )


def coefficient(data: Tables, name: str) -> Estimate:
    if name == "icc" and data.is_anonymous:
        return Estimate(None, reason="the raters are unnamed")
    return data.first.sample.estimate(_COEFFICIENTS[name](data.first))


def coefficients(data: Tables) -> dict[str, Estimate]:
    return {name: coefficient(data, name) for name in _COEFFICIENTS}


def unanimity(data: Tables) -> dict[str, Part]:
    """The units with two or more types given, by how far those agree."""
    n, top = data.first.counts.sum(1), data.first.counts.max(1, initial=0)
    kinds = {
        "all": (n >= 2) & (top == n),
        "majority": (top < n) & (2 * top > n),
        "some": (top > 1) & (2 * top <= n),
        "none": (n >= 2) & (top == 1),
    }
    return dict(zip(kinds, data.first.sample.parts(list(kinds.values())), strict=True))


def reliability(single: Estimate, raters: float) -> Estimate:
    return single.map(lambda value: stats.spearman_brown(value, raters))


def raters_needed(single: Estimate, target: float) -> Estimate:
    value, high, low = (x and stats.raters_needed(x, target) for x in single.as_dict().values())
    if not value:
        return Estimate(None, reason="the raters agree no more than chance")
    return Estimate(value, low, high) if low and high else Estimate(value, reason="no upper bound")


def usual_ratings(data: Tables) -> float:
    """The harmonic mean of the types given to a unit."""
    n = data.first.counts.sum(1)
    return float(1 / np.mean(1 / n[n > 0]))


def pairs(data: Tables, *, of_everyone: bool = False) -> list[Pair]:
    """Those that share most units, with intervals; and, `of_everyone`, the rest without."""
    data, column = data.first, cache(data.first.column)
    if data.is_anonymous:
        return []
    busiest = data.busiest(MOST_PAIRED).index.tolist()
    given = np.reshape([column(one) > 0 for one in busiest], (len(busiest), len(data.units)))
    shared = np.triu(given.astype(np.float32) @ given.T, 1)
    places = sorted(np.argwhere(shared).tolist(), key=lambda pair: -shared[pair[0], pair[1]])
    featured = [(busiest[a], busiest[b]) for a, b in sorted(places[:MOST_PAIRS])]
    found = []
    for a, b in combinations(data.active.index.tolist(), 2) if of_everyone else featured:
        rows = np.flatnonzero((column(a) > 0) & (column(b) > 0))
        ours, theirs = column(a)[rows], column(b)[rows]
        statistics = {name: stats.within(ours, theirs, n) for n, name in enumerate(CLOSENESS)}
        statistics["kappa_quadratic"] = stats.cohen_kappa(ours, theirs, data.scale.size)
        judge = data.sample.estimate if (a, b) in featured else data.sample.point
        found.append(Pair((a, b), len(rows), {n: judge(s, rows) for n, s in statistics.items()}))
    return found


def leans(
    data: Tables, raters: Iterable[Any], *, with_intervals: bool = True
) -> dict[Any, Estimate]:
    """How many types darker each rater is than the mean of the others on the same units."""
    data, found = data.first, {}
    (row, rater, value), judge = data.typed, data.sample.estimate
    entries: dict[Any, Any] = pd.Series(row).groupby(data.active.index[rater]).indices
    for one in () if data.is_anonymous else raters:
        own = entries.get(one, slice(0))
        lean = comparisons.lean(value[own], data.counts[row[own]])
        found[one] = (judge if with_intervals else data.sample.point)(lean, row[own])
    return found


def shared_units(data: Tables) -> pd.Series[int]:
    """For each rater, how many of the units that they typed another rater typed too."""
    row, rater, _ = data.first.typed
    shared = np.bincount(rater[data.first.counts.sum(1)[row] > 1], minlength=len(data.first.active))
    return pd.Series(shared, data.first.active.index)


def _were_disputed(data: Tables, other: Tables) -> bool:
    """Whether `other` has the units that `data`'s raters disagreed on, more than chance would."""
    if other.chosen_after is not None:
        return data.round in other.chosen_after
    # A file does not say how its units were chosen, so its votes have to.
    n, is_shared = data.counts.sum(1), data.units.index.isin(other.units.index)
    apart = 1 - (data.counts * (data.counts - 1)).sum(1)[n > 1] / (n * (n - 1))[n > 1]
    shared, rest = apart[is_shared[n > 1]], apart[~is_shared[n > 1]]
    if not (len(shared) and len(rest)):
        return False
    error = (apart.var() * (1 / len(shared) + 1 / len(rest))) ** 0.5
    return bool(shared.mean() - rest.mean() > 3 * error)


def pools(data: Tables, other: Tables) -> Pools:
    """On `data`'s units, with its subjects and weights."""
    data, other = data.first, other.first
    common = data.active.index.intersection(other.active.index).tolist()
    common *= data.is_one_study and other.is_one_study
    ours, theirs = (
        (one.of_raters(common) if len(common) >= 2 else one).counts_on(data.units.index)
        for one in (data, other)
    )
    closeness, is_unfair = {}, _were_disputed(data, other) or _were_disputed(other, data)
    for steps, name in enumerate(CLOSENESS):
        found = (
            *comparisons.pool_difference(ours, theirs, steps),
            comparisons.across(ours, theirs, steps),
        )
        whose = ("first", "second", "difference", "across")
        closeness[name] = dict(zip(whose, map(data.sample.estimate, found), strict=True))
        if is_unfair:
            withheld = Estimate(None, reason=CHOSEN_BY_VOTES)
            closeness[name] = dict.fromkeys(whose, withheld)
    images = int(((ours.sum(1) >= 2) & (theirs.sum(1) >= 2)).sum())
    shift = data.sample.estimate(comparisons.tone_shift(ours, theirs))
    return Pools(images, common, closeness, shift)


def widest(data: Tables, most: int) -> pd.Index[Any]:
    """The units whose votes lie furthest apart."""
    types, n = np.array(data.scale.values), np.maximum(data.labels.n.to_numpy(), 1)
    variance = data.counts @ types**2 / n - (data.counts @ types / n) ** 2
    worst = data.labels.iloc[np.lexsort((-variance, -data.labels.spread))[:most]]
    return worst.index[worst.spread > 0]
