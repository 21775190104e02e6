"""A model's or a device's results by tone, from a round's labels and the set's metadata."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from annotator.results.charts import report_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import (
    Figure,
    Section,
    Style,
    name_of,
    percent,
    points,
    written,
)
from ratings.errors import GreycardError
from ratings.models import Round
from ratings.photos.subjects import subject_of
from ratings.reading.groups import groups_of
from ratings.reading.outcomes import Cells, parse_bands, read_measures
from ratings.reading.tables import column_key
from ratings.stats.bootstrap import Array, Estimate
from ratings.stats.by_tone import THIN, Breakdown, Gap, Sample
from ratings.writing import counted, quoted

TONES = {"final": "final label", "consensus": "consensus", "automated": "automated type"}
MOST_RATERS = 12  # whose single labels the gap is tried with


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
    def of(cls, given: Mapping[str, Any]) -> Choice | None:
        values = {f.name: str(given[f.name]) for f in fields(cls) if given.get(f.name)}
        return cls(**values) if "outcome" in values else None

    @classmethod
    def of_round(cls, round: Round) -> Choice | None:
        """The one that was kept; else a column whose name says that it is right or wrong."""
        likely = (name for name in round.image_set.columns if column_key(name).endswith("correct"))
        return cls.of(round.outcome or {"outcome": next(likely, "")})

    def as_dict(self) -> dict[str, str]:
        return asdict(self)


@dataclass(frozen=True)
class Outcomes:
    choice: Choice
    measures: list[Breakdown]
    notes: list[str]
    problem: str = ""  # why there are no measures

    @classmethod
    def of(cls, data: Data, choice: Choice) -> Outcomes:
        try:
            return cls(choice, *_break_down(data, choice))
        except GreycardError as error:
            return cls(choice, [], [], str(error))


def _rows(data: Data) -> tuple[Array, list[str], list[dict[str, str]]]:
    """The photos with a label: each one's place in `data`, its name and its metadata.

    A person's label goes for all of their photos, not only the one that stood for them.
    """
    image_set = data.round.image_set
    places = {photo: place for place, photo in enumerate(data.photos.tolist())}
    of_person = {}
    if data.round.unit == Round.Unit.PERSON:
        known = np.flatnonzero(data.subjects >= 0).tolist()
        of_person = {data.subject_names[data.subjects[place]]: place for place in known}
    photos = (
        image_set.photos.all() if of_person else image_set.photos.filter(items__round=data.round)
    )
    at, names, cells = [], [], []
    for pk, name, values in photos.order_by("pk").values_list("pk", "name", "metadata").iterator():
        place = places.get(pk, of_person.get(subject_of(image_set, values, name) or ""))
        if place is not None:
            at.append(place)
            names.append(name)
            cells.append(values)
    return np.array(at, int), names, cells


def _labels(data: Data, tone: str) -> tuple[Array, dict[str, Array], list[str]]:
    """The chosen labels; the others to try the gap with; and notes."""
    automated, notes = data.automated, []
    if data.calibrated.any() and (left := ((automated > 0) & ~data.calibrated).sum()):
        automated = automated * data.calibrated
        notes.append(f"The automated types leave out {counted(left, 'uncalibrated photo')}.")
    sources = {"final": data.final, "consensus": data.consensus, "automated": automated}
    if tone not in sources:
        raise GreycardError(f"The tones are {', '.join(sources)}, not {quoted(tone)}.")
    chosen = sources.pop(tone)
    others = {
        f"The {TONES[key]}": labels
        for key, labels in sources.items()
        if labels.any() and (key == "automated" or not np.array_equal(labels, chosen))
    }
    if not data.hides_raters and len(data.active_raters) > 1:
        for place in data.ratings.busiest(MOST_RATERS):
            others[f"{name_of(data.raters[place])} alone"] = data.ratings.column(place).clip(0)
    return chosen, others, notes


def _break_down(data: Data, choice: Choice) -> tuple[list[Breakdown], list[str]]:
    image_set = data.round.image_set
    for name in filter(None, (choice.outcome, choice.truth, choice.cross)):
        if name not in image_set.columns:
            raise GreycardError(f"The set has no metadata column {quoted(name)}.")
    tones, others, notes = _labels(data, choice.tone)
    if not tones.any():
        raise GreycardError(f"No photo has its {TONES[choice.tone]} yet.")
    at, names, rows = _rows(data)

    def cells(name: str) -> Cells:
        texts = [row.get(name, "") for row in rows]
        return Cells(name, texts, lambda position: f"Photo {quoted(names[position])}")

    truth = cells(choice.truth) if choice.truth else None
    measures, remarks = read_measures(cells(choice.outcome), truth, choice.positive)
    crossed = None
    if choice.cross:
        are_ids = choice.cross == image_set.subject_column
        crossed = groups_of(cells(choice.cross).texts, choice.cross, are_ids=are_ids)
    sample = Sample(
        data.scale,
        data.clusters[at],
        bands=parse_bands(choice.bands, data.scale),
        by=crossed,
        weights=None if data.weights is None else data.weights[at],
    )
    others = {name: labels[at] for name, labels in others.items()}
    found = [sample.break_down(tones[at], measure, others) for measure in measures]
    usable = (tones[at] > 0) & np.isfinite(measures[0].values)
    left_out = {
        f"no {TONES[choice.tone]}": (tones[at] == 0).sum(),
        "no outcome": ((tones[at] > 0) & ~usable).sum(),
        "a tone in no band": max(0, usable.sum() - sum(group.n for group in found[0].groups)),
    }
    notes += [f"Left out, with {why}: {counted(n, 'photo')}." for why, n in left_out.items() if n]
    if not (data.subjects >= 0).any():
        notes.append("No subjects are known, so each photo is taken for another person.")
    return found, remarks + notes


def styles(found: Breakdown) -> tuple[Style, Style, str]:
    """How to write a value, and a gap; and a gap's unit."""
    if found.is_share:
        return percent, points, " points"
    return _score, _score, ""


def _score(value: float) -> str:
    return f"{value:z.4g}".replace("-", "\N{MINUS SIGN}")


def p_value(gap: Gap) -> str:
    return "no p-value" if gap.p is None else "p < 0.001" if gap.p < 0.001 else f"p = {gap.p:.2g}"


def _about_gap(found: Breakdown) -> list[str]:
    _, style, unit = styles(found)

    def between(gap: Gap) -> str:
        return (
            f"{gap.highest} less {gap.lowest}, {written(gap.estimate, style)}{unit}, {p_value(gap)}"
        )

    if found.gap is None:
        return []
    verdict = "It is clear" if found.gap.significant else "It could be chance"
    notes = [f"Widest gap: {between(found.gap)}. {verdict}, allowing for picking the extremes."]
    if found.clear_gap and found.clear_gap != found.gap:
        notes.append(f"Widest clear gap: {between(found.clear_gap)}.")
    if thin := sum(group.thin for group in found.groups):
        is_left_out = len(found.groups) - thin > 1
        notes.append(
            f"A thin group has under {THIN} subjects{', and no part in the gap' * is_left_out}."
            " Bands of tones make larger groups."
        )
    return notes


def _by_tone(found: Breakdown, outcomes: Outcomes) -> Figure:
    style, by = styles(found)[0], TONES[outcomes.choice.tone]
    values = [group.value for group in found.groups] or [0]
    return Figure(
        f"by-tone-{found.measure.replace('_', '-')}",
        f"{found.title}, by {by}",
        "Each tone's result. Intervals allow for several photos of one person.",
        ("Tone", "Photos", "Subjects", "Value (95% interval)"),
        [
            (
                f"{group.label} (thin)" if group.thin else group.label,
                f"{group.n:,}",
                f"{group.subjects:,}",
                written(group.estimate, style),
            )
            for group in found.groups
        ],
        report_charts.intervals(
            found.title,
            [(group.label, group.estimate) for group in found.groups],
            (min(values), max(values)),
            style,
            thin=[group.label for group in found.groups if group.thin],
        ),
        _about_gap(found) + outcomes.notes,
        "" if found.groups else "no photo has both a tone and this outcome",
    )


def _survival(found: Breakdown, gap: Gap, by: str) -> Figure:
    _, style, unit = styles(found)
    rows = [(f"The {by}", gap.estimate, "clear" if gap.significant else "not clear")]
    for check in found.checks:
        estimate = check.gap.estimate if check.gap else Estimate(None, reason="no photos")
        rows.append((check.labels, estimate, check.verdict))
    title = f"{gap.highest} less {gap.lowest}{',' * bool(unit)}{unit}"
    return Figure(
        f"gap-checks-{found.measure.replace('_', '-')}",
        f"{found.title}: does the gap survive other labels?",
        "The same two groups, with another's word on who is in them. Noisy labels shrink a gap.",
        ("Labels", title, "The gap is"),
        [(name, written(estimate, style), verdict) for name, estimate, verdict in rows],
        report_charts.intervals(title, [row[:2] for row in rows], None, style),
        [f"With over {MOST_RATERS} raters, only the busiest."] * (len(rows) > MOST_RATERS + 1),
    )


def sections(outcomes: Outcomes | None) -> list[Section]:
    if outcomes is None:
        return []
    figures = []
    if outcomes.problem:
        title, reading = "Results by tone", f"Of the column {quoted(outcomes.choice.outcome)}."
        figures.append(Figure("by-tone", title, reading, undefined=outcomes.problem.rstrip(".")))
    for found in outcomes.measures:
        figures.append(_by_tone(found, outcomes))
        if found.checks and (gap := found.clear_gap or found.gap):
            figures.append(_survival(found, gap, TONES[outcomes.choice.tone]))
    return [Section("A model's results by tone", figures)]
