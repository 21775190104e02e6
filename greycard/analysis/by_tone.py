"""A model's or a device's results for each skin tone, and the widest gap between tones.

Two groups' intervals combine into one for their gap as in Newcombe (1998).
"""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, fields
from itertools import combinations
from typing import TYPE_CHECKING, Any

import numpy as np

from greycard.analysis import machine
from greycard.analysis.estimates import ALPHA, Mean, Sampled
from greycard.analysis.outcomes import Band, Cells, Measure, parse_bands, read_measures
from greycard.analysis.tables import Tables
from greycard.frames import pd
from ratings.errors import GreycardError
from ratings.reading.groups import groups_of
from ratings.reading.tables import column_key, is_blank
from ratings.scales import Scale
from ratings.stats.bootstrap import MIN_CLUSTERS, Array, Estimate
from ratings.writing import counted, quoted

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Means = Mapping[str, Mean]  # by the groups' labels

THIN = MIN_CLUSTERS  # a group with fewer subjects is marked
TONES = {"final": "final label", "consensus": "consensus", "automated": "automated type"}
MOST_RATERS = 12  # whose single labels the gap is tried with


@dataclass(frozen=True)
class _Interval:
    value: float
    low: float | None  # of the 95% interval; None for a mean that has no spread to go by
    high: float | None

    @property
    def estimate(self) -> Estimate:
        return Estimate(self.value, self.low, self.high, "" if self.low is not None else "too few")


@dataclass(frozen=True)
class Group(_Interval):
    tone: int | str  # a type, or a band such as "1-3"
    by: str | None  # its value of the second column
    label: str
    n: int
    subjects: int
    thin: bool


@dataclass(frozen=True)
class Gap(_Interval):
    """`highest` less `lowest`. Its interval and p allow for every pair having been compared."""

    highest: str  # a group's label
    lowest: str
    p: float | None
    significant: bool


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
    checks: list[Check]


@dataclass(frozen=True)
class ByTone:
    """`groups` and `gap` are those of the first measure: the outcome's own, or accuracy."""

    measures: list[Breakdown]
    notes: list[str]  # such as the rows that were left out

    @property
    def groups(self) -> list[Group]:
        return self.measures[0].groups

    @property
    def gap(self) -> Gap | None:
        return self.measures[0].gap

    def as_dict(self) -> dict[str, Any]:
        first, *rates = map(asdict, self.measures)
        return first | {rate["measure"]: rate for rate in rates} | {"notes": self.notes}

    def to_frame(self) -> pd.DataFrame:
        """A row for each measure and group."""
        rows = [{"measure": one.measure} | asdict(g) for one in self.measures for g in one.groups]
        names = ["measure", "tone", "by", "label", "n", "subjects", "value", "low", "high", "thin"]
        return pd.DataFrame(rows, columns=names)

    def plot(self, measure: str = "") -> Figure:
        """The report's chart of the first measure, or of one such as "false_positive_rate"."""
        from greycard.report import plots

        return plots.of_by_tone(self, measure)


def of_cells(
    scale: Scale,
    tones: Array,
    outcome: Cells,
    subjects: Sequence[str],
    weights: Array,
    *,
    truth: Cells | None = None,
    positive: str = "",
    bands: str = "",
    by: Cells | None = None,
    others: Mapping[str, Array] | None = None,
) -> ByTone:
    """`tones`, and each of the `others` that the gap is tried with, have 0 for no tone."""
    # First of all, so that a row of totals, which has no tone, cannot turn a share into a mean.
    kept = tones > 0
    measures, notes = read_measures(outcome.only(kept), truth and truth.only(kept), positive)
    levels: Mapping[Any, Array] = {None: kept[kept]}
    if by and (texts := by.only(kept).texts):
        levels = groups_of(texts, by.name)
        marks = sorted(text for text in set(texts) if text and is_blank(text))
        notes += [f"{quoted(one)} under {quoted(by.name)} is taken for no value." for one in marks]
    sample = Sampled(np.asarray(subjects, object)[kept], weights[kept])
    cells = [(band, level) for band in parse_bands(bands, scale) for level in levels.items()]
    tried = {name: other[kept] for name, other in (others or {}).items()}
    found = [_break_down(scale, sample, cells, tones[kept], one, tried) for one in measures]
    usable = int(np.isfinite(measures[0].values).sum())
    left_out = {
        "no tone": int((~kept).sum()),
        "no outcome": int(kept.sum()) - usable,
        "a tone in no band": max(0, usable - sum(group.n for group in found[0].groups)),
    }
    notes += [f"Left out, with {why}: {counted(n, 'photo')}." for why, n in left_out.items() if n]
    if not sample.has_subjects:
        notes.append("No subjects are known, so each photo is taken for another person.")
    return ByTone(found, notes)


def _break_down(
    scale: Scale,
    sample: Sampled,
    cells: Sequence[tuple[Band, tuple[str | None, Array]]],
    tones: Array,
    measure: Measure,
    others: Mapping[str, Array],
) -> Breakdown:
    labelled = {
        band.title(scale) + ("" if level is None else f", {level}"): (band, level, chosen)
        for band, (level, chosen) in cells
    }

    def means_under(tones: Array) -> dict[str, Mean]:
        known = np.isfinite(measure.values)
        rows = {
            label: some
            for label, (band, _, chosen) in labelled.items()
            if len(some := np.flatnonzero(known & chosen & band.holds(tones)))
        }
        found = sample.means(measure.values, list(rows.values()), is_share=measure.is_share)
        return dict(zip(rows, found, strict=True))

    means, groups = means_under(tones), []
    for label, mean in means.items():
        (band, level, _), (low, high) = labelled[label], mean.limits(ALPHA) or (None, None)
        size = mean.n, mean.subjects, mean.subjects < THIN
        groups.append(Group(mean.value, low, high, band.tone, level, label, *size))
    # One photo of a rare tone would else always be the extreme, and hide a real gap.
    solid = [group for group in groups if not group.thin]
    # Rounded, so that the order of a table's rows cannot choose between equal groups.
    ranked = sorted(solid if len(solid) > 1 else groups, key=lambda group: -round(group.value, 12))
    pairs = [(a.label, b.label) for a, b in combinations(ranked, 2)]
    pairs.sort(key=lambda pair: round(means[pair[1]].value - means[pair[0]].value, 12))
    clear = next((pair for pair in pairs if _is_clear(means, pair, ALPHA / len(pairs))), None)
    widest = _gap(means, pairs[0], len(pairs)) if pairs else None
    clear_gap = _gap(means, clear, len(pairs)) if clear else None
    checks = []
    for name, other in others.items() if pairs else ():
        again, pair = means_under(other), clear or pairs[0]
        gap = _gap(again, pair, len(pairs)) if set(pair) <= set(again) else None
        checks.append(Check(name, gap, _verdict(gap)))
    what = measure.key, measure.title, measure.is_share
    return Breakdown(*what, groups, widest, clear_gap, checks)


def _limits(means: Means, pair: tuple[str, str], alpha: float) -> tuple[float, float] | None:
    first, second = (means[label] for label in pair)
    upper, lower = first.limits(alpha), second.limits(alpha)
    if upper is None or lower is None:
        return None
    gap = first.value - second.value
    return (
        gap - math.hypot(first.value - upper[0], lower[1] - second.value),
        gap + math.hypot(upper[1] - first.value, second.value - lower[0]),
    )


def _is_clear(means: Means, pair: tuple[str, str], alpha: float) -> bool:
    limits = _limits(means, pair, alpha)
    return limits is not None and (limits[0] > 0 or limits[1] < 0)


def _gap(means: Means, pair: tuple[str, str], compared: int) -> Gap:
    """The error rate is shared between the pairs, after Bonferroni."""
    value = means[pair[0]].value - means[pair[1]].value
    limits = _limits(means, pair, ALPHA / compared)
    if limits is None:
        return Gap(value, None, None, *pair, None, significant=False)
    low, high = -12.0, 0.0  # of log10 p: the least error rate at which the gap is clear
    for _ in range(30):
        middle = (low + high) / 2
        is_clear = _is_clear(means, pair, 10**middle / compared)
        low, high = (low, middle) if is_clear else (middle, high)
    return Gap(value, *limits, *pair, 10**high, _is_clear(means, pair, ALPHA / compared))


def _verdict(gap: Gap | None) -> str:
    if gap is None:
        return "a group is empty"
    if gap.value > 0:
        return "clear" if gap.significant else "same direction, not clear"
    return "reversed" if gap.significant else "gone"


@dataclass(frozen=True)
class Choice:
    """What to break down, and how. All but `tone` and `bands` name metadata columns or classes."""

    outcome: str
    truth: str = ""
    positive: str = ""
    tone: str = "final"
    bands: str = ""
    cross: str = ""

    @classmethod
    def of(cls, given: Mapping[str, Any], columns: Sequence[str] = ()) -> Choice | None:
        """As given; else one of `columns` whose name says that it is right or wrong."""
        values = {f.name: str(given[f.name]) for f in fields(cls) if given.get(f.name)}
        likely = (cls(name) for name in columns if column_key(name).endswith("correct"))
        return cls(**values) if "outcome" in values else next(likely, None)

    @property
    def columns(self) -> list[str]:
        return list(filter(None, (self.outcome, self.truth, self.cross)))

    def as_dict(self) -> dict[str, str]:
        return asdict(self)


def of_round(data: Tables, photos: pd.DataFrame, choice: Choice, *, by_rater: bool) -> ByTone:
    """`photos` has the `name`, `metadata` and `unit` of each photo that takes a unit's label."""
    if choice.tone not in TONES:
        raise GreycardError(f"The tones are {', '.join(TONES)}, not {quoted(choice.tone)}.")
    automated, left_out = machine.unmixed(data.automated, data.units.calibrated.to_numpy())
    sources = {"final": data.final, "consensus": data.consensus, "automated": automated}
    if not (tones := sources.pop(choice.tone)).any():
        raise GreycardError(f"No photo has its {TONES[choice.tone]} yet.")
    others = {
        f"The {TONES[key]}": labels
        for key, labels in sources.items()
        if labels.any() and (key == "automated" or not np.array_equal(labels, tones))
    }
    if by_rater and len(data.active) > 1 and not data.is_anonymous:
        for rater, title in data.busiest(MOST_RATERS).title.items():
            others[f"{title} alone"] = data.column(rater).clip(0)
    photos = photos[photos.unit.isin(data.units.index)]
    at = data.units.index.get_indexer(pd.Index(photos.unit))

    def cells(name: str) -> Cells:
        texts = [values.get(name, "") for values in photos.metadata.tolist()]
        return Cells(name, texts, lambda row: f"Photo {quoted(photos.name.iloc[row])}")

    found = of_cells(
        data.scale,
        tones[at],
        cells(choice.outcome),
        data.units.subject.iloc[at].tolist(),
        data.sample.weights[at],
        truth=cells(choice.truth) if choice.truth else None,
        positive=choice.positive,
        bands=choice.bands,
        by=cells(choice.cross) if choice.cross else None,
        others={name: labels[at] for name, labels in others.items()},
    )
    if left_out:
        found.notes.append(f"Automated types leave out {counted(left_out, 'uncalibrated photo')}.")
    return found
