"""A model's or a device's results for each skin tone, and the widest gap between tones.

A plain percentile interval is far too narrow for a tone with few people or few errors. So
resampling subjects gives only each group's variance. A share then gets Wilson's interval for the
number of independent photos that would vary as much, and a mean gets Student's. Two groups'
intervals combine into one for their gap as in Newcombe (1998).
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from functools import lru_cache
from itertools import combinations
from statistics import NormalDist
from typing import Any, NamedTuple

import numpy as np

from ratings.scales import Scale
from ratings.stats.bootstrap import MIN_CLUSTERS, Array, Bootstrap, Estimate, Part

ALPHA = 0.05
THIN = MIN_CLUSTERS  # a group with fewer subjects is marked


class Band(NamedTuple):
    """Neighbouring tones that are counted as one."""

    lightest: int
    darkest: int

    @property
    def tone(self) -> int | str:
        return self.lightest if self.lightest == self.darkest else f"{self.lightest}-{self.darkest}"

    def title(self, scale: Scale) -> str:
        if self.lightest == self.darkest:
            return scale.title(self.lightest)
        step = f"{scale.step}s " if scale.step else ""
        return f"{step}{scale.label(self.lightest)} to {scale.label(self.darkest)}"


@dataclass(frozen=True)
class Measure:
    key: str
    title: str
    values: Array  # for each photo; NaN where it has none
    is_share: bool  # the values are 0 or 1


@dataclass(frozen=True)
class Group:
    tone: int | str  # a type, or a band such as "1-3"
    by: str | None  # its value of the second column
    label: str
    n: int
    subjects: int
    value: float
    low: float | None  # of the 95% interval; None for a mean that has no spread to go by
    high: float | None
    thin: bool

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.low, self.high, "" if self.low is not None else "too few")


@dataclass(frozen=True)
class Gap:
    """`highest` less `lowest`. Its interval and p allow for every pair having been compared."""

    highest: str  # a group's label
    lowest: str
    value: float
    low: float | None
    high: float | None
    p: float | None
    significant: bool

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.low, self.high, "" if self.low is not None else "too few")


@dataclass(frozen=True)
class Check:
    """The gap between the same two groups, when other labels say who is in them."""

    labels: str
    gap: Gap | None
    verdict: str


@dataclass(frozen=True)
class Breakdown:
    measure: str
    title: str
    is_share: bool
    groups: list[Group]  # light to dark
    gap: Gap | None  # the widest; None with fewer than two groups
    clear_gap: Gap | None  # the widest that is significant, which may be between larger groups
    checks: list[Check] = field(default_factory=list)

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


@lru_cache(maxsize=256)
def _students_tail(freedom: int) -> tuple[Array, Array]:
    """Two-sided tail areas, rising, and the angle atan(t / sqrt(freedom)) at which each starts."""
    angles = np.linspace(min(math.pi / 2, 12 / math.sqrt(freedom)), 0, 4001)
    density = np.cos(angles) ** (freedom - 1)
    areas = np.concatenate([[0], (density[1:] + density[:-1]).cumsum()])
    return areas / areas[-1], angles


def _quantile(alpha: float, freedom: int) -> float:
    """Student's two-sided t."""
    return math.sqrt(freedom) * math.tan(np.interp(alpha, *_students_tail(freedom)))


@dataclass(frozen=True)
class _Cell:
    n: int
    subjects: int
    value: float
    variance: float  # of `value`
    tries: float | None  # for a share, the independent photos that it is worth

    def limits(self, alpha: float) -> tuple[float, float] | None:
        if self.tries is None:
            if self.subjects < 2 or not self.variance:
                return None
            reach = _quantile(alpha, self.subjects - 1) * math.sqrt(self.variance)
            return self.value - reach, self.value + reach
        # With one try for each subject, no variance was estimated, so none is allowed for.
        is_estimated = self.tries > self.subjects > 1
        z = -NormalDist().inv_cdf(alpha / 2)
        tries = self.tries
        if is_estimated:
            tries = max(self.subjects, tries * (z / _quantile(alpha, self.subjects - 1)) ** 2)
        share, pull = self.value, z**2 / tries
        middle = share + pull / 2
        reach = math.sqrt(pull * share * (1 - share) + pull**2 / 4)
        low, high = (middle - reach) / (1 + pull), (middle + reach) / (1 + pull)
        return max(0.0, min(low, share)), min(1.0, max(high, share))


class Sample:
    """Photos, whose subjects are resampled together."""

    def __init__(
        self,
        scale: Scale,
        clusters: Array,
        *,
        bands: Sequence[Band] = (),
        by: Mapping[str, Array] | None = None,  # a mask for each value of a second column
        weights: Array | None = None,
    ) -> None:
        self.scale, self.bands = scale, bands or [Band(value, value) for value in scale.values]
        self.clusters, self.bootstrap = clusters, Bootstrap(clusters)
        self.weights = np.ones(len(clusters)) if weights is None else weights
        everyone = np.ones(len(clusters), bool)
        self.by: list[tuple[str | None, Array]] = [*by.items()] if by else [(None, everyone)]

    def break_down(
        self, tones: Array, measure: Measure, others: Mapping[str, Array] | None = None
    ) -> Breakdown:
        """`tones`, and each of the `others`, give every photo's type, or 0 for none."""
        cells = self._cells(tones, measure)
        labelled = {self._label(*key): cell for key, cell in cells.items()}
        groups = []
        for (band, by), cell in cells.items():
            label, (low, high) = self._label(band, by), cell.limits(ALPHA) or (None, None)
            is_thin = cell.subjects < THIN
            groups.append(
                Group(band.tone, by, label, cell.n, cell.subjects, cell.value, low, high, is_thin)
            )
        # One photo of a rare tone would else always be the extreme, and hide a real gap.
        solid = [group for group in groups if not group.thin]
        ranked = sorted(solid if len(solid) > 1 else groups, key=lambda group: -group.value)
        pairs = [(a.label, b.label) for a, b in combinations(ranked, 2)]
        pairs.sort(key=lambda pair: labelled[pair[1]].value - labelled[pair[0]].value)
        clear = next(
            (pair for pair in pairs if _is_clear(labelled, pair, ALPHA / len(pairs))), None
        )
        widest = _gap(labelled, pairs[0], len(pairs)) if pairs else None
        clear_gap = _gap(labelled, clear, len(pairs)) if clear else None
        checks = []
        for name, other in others.items() if others and pairs else ():
            again = {self._label(*key): cell for key, cell in self._cells(other, measure).items()}
            pair = clear or pairs[0]
            gap = _gap(again, pair, len(pairs)) if set(pair) <= set(again) else None
            checks.append(Check(name, gap, _verdict(gap)))
        return Breakdown(
            measure.key, measure.title, measure.is_share, groups, widest, clear_gap, checks
        )

    def _label(self, band: Band, by: str | None) -> str:
        return band.title(self.scale) + ("" if by is None else f", {by}")

    def _cells(self, tones: Array, measure: Measure) -> dict[tuple[Band, str | None], _Cell]:
        known = np.isfinite(measure.values)
        members = {
            (band, by): photos
            for band in self.bands
            for by, chosen in self.by
            if len(
                photos := np.flatnonzero(
                    known & chosen & (tones >= band.lightest) & (tones <= band.darkest)
                )
            )
        }
        likeness = self._likeness(list(members.values()), measure.values)
        return {key: self._cell(photos, measure, likeness) for key, photos in members.items()}

    def _likeness(self, groups: list[Array], values: Array) -> float:
        """The correlation between two photos of one subject, over all the groups.

        A group with few errors shows too little of how they cluster, so it borrows this.
        """
        products = expected = 0.0
        for photos in groups:
            subject = np.unique(self.clusters[photos], return_inverse=True)[1]
            apart, sizes = values[photos] - values[photos].mean(), np.bincount(subject)
            products += (np.bincount(subject, apart) ** 2).sum() - (apart**2).sum()
            expected += (sizes * (sizes - 1)).sum() * (apart**2).mean()
        return min(1.0, max(0.0, products / expected)) if expected else 1.0

    def _cell(self, photos: Array, measure: Measure, likeness: float) -> _Cell:
        weights, values = self.weights[photos], measure.values[photos]
        value = float(np.average(values, weights=weights))
        own = np.bincount(np.unique(self.clusters[photos], return_inverse=True)[1], weights)
        subjects, varies = len(own), bool(np.ptp(values))
        sums = self.bootstrap.sums_of(Part(photos, np.column_stack([weights * values, weights])))
        drawn = sums[sums[:, 1] > 0]
        variance = float(np.var(drawn[:, 0] / drawn[:, 1])) * subjects / max(1, subjects - 1)
        if not measure.is_share:
            return _Cell(len(photos), subjects, value, variance if varies else 0, None)
        # What the photos are worth if a subject's all agree, and if none has to do with another.
        least, most = (float(w.sum() ** 2 / (w**2).sum()) for w in (own, weights))
        tries = least
        if varies and subjects > 1:
            borrowed = 1 / (likeness / least + (1 - likeness) / most)
            tries = max(least, min(borrowed, value * (1 - value) / max(variance, 1e-300)))
        return _Cell(len(photos), subjects, value, variance, tries)


def _limits(
    cells: Mapping[str, _Cell], pair: tuple[str, str], alpha: float
) -> tuple[float, float] | None:
    first, second = (cells[label] for label in pair)
    upper, lower = first.limits(alpha), second.limits(alpha)
    if upper is None or lower is None:
        return None
    gap = first.value - second.value
    return (
        gap - math.hypot(first.value - upper[0], lower[1] - second.value),
        gap + math.hypot(upper[1] - first.value, second.value - lower[0]),
    )


def _is_clear(cells: Mapping[str, _Cell], pair: tuple[str, str], alpha: float) -> bool:
    limits = _limits(cells, pair, alpha)
    return limits is not None and (limits[0] > 0 or limits[1] < 0)


def _gap(cells: Mapping[str, _Cell], pair: tuple[str, str], compared: int) -> Gap:
    """The error rate is shared between the pairs, after Bonferroni."""
    value = cells[pair[0]].value - cells[pair[1]].value
    limits = _limits(cells, pair, ALPHA / compared)
    if limits is None:
        return Gap(*pair, value, None, None, None, significant=False)
    low, high = -12.0, 0.0  # of log10 p: the least error rate at which the gap is clear
    for _ in range(30):
        middle = (low + high) / 2
        is_clear = _is_clear(cells, pair, 10**middle / compared)
        low, high = (low, middle) if is_clear else (middle, high)
    return Gap(*pair, value, *limits, 10**high, _is_clear(cells, pair, ALPHA / compared))


def _verdict(gap: Gap | None) -> str:
    if gap is None:
        return "a group is empty"
    if gap.value > 0:
        return "clear" if gap.significant else "same direction, not clear"
    return "reversed" if gap.significant else "gone"
