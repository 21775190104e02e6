"""A model's or a device's results by tone, as figures."""

from __future__ import annotations

from dataclasses import dataclass

from greycard.analysis.by_tone import MOST_RATERS, THIN, TONES, Breakdown, ByTone, Choice, Gap
from greycard.report.charts import report_charts
from greycard.report.figures import Figure, Section
from greycard.report.numbers import Style, estimated, percent, points, written
from ratings.stats.bootstrap import Estimate
from ratings.writing import quoted


@dataclass(frozen=True)
class Outcomes:
    choice: Choice
    found: ByTone | None
    problem: str = ""  # why nothing was found

    @property
    def measures(self) -> list[Breakdown]:
        return self.found.measures if self.found else []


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


def by_tone(found: Breakdown, by: str, notes: list[str]) -> Figure:
    style = styles(found)[0]
    values = [group.value for group in found.groups] or [0]
    return Figure(
        f"by-tone-{found.measure.replace('_', '-')}",
        f"{found.title}, by {by}",
        "Each tone's result. Intervals allow for several photos of one person.",
        ("Tone", "Photos", "Subjects", "Value (95% interval)"),
        [
            (g.label + " (thin)" * g.thin, g.n, g.subjects, estimated(g.estimate, style))
            for g in found.groups
        ],
        report_charts.intervals(
            found.title,
            [(group.label, group.estimate) for group in found.groups],
            (min(values), max(values)),
            style,
            thin=[group.label for group in found.groups if group.thin],
        ),
        _about_gap(found) + notes,
        "" if found.groups else "no photo has both a tone and this outcome",
    )


def survival(found: Breakdown, gap: Gap, by: str) -> Figure:
    _, style, unit = styles(found)
    rows = [(f"The {by}", gap.estimate, "clear" if gap.significant else "not clear")]
    for check in found.checks:
        estimate = check.gap.estimate if check.gap else Estimate(None, reason="no photos")
        rows.append((check.labels, estimate, check.verdict))
    title = f"{gap.highest} less {gap.lowest}{' (points)' * bool(unit)}"
    return Figure(
        f"gap-checks-{found.measure.replace('_', '-')}",
        f"{found.title}: does the gap survive other labels?",
        "The same two groups, with another's word on who is in them. Noisy labels shrink a gap.",
        ("Labels", title, "The gap is"),
        [(name, estimated(estimate, style), verdict) for name, estimate, verdict in rows],
        report_charts.intervals(title, [row[:2] for row in rows], None, style),
        [f"With over {MOST_RATERS} raters, only the busiest."] * (len(rows) > MOST_RATERS + 1),
    )


def section(outcomes: Outcomes) -> Section:
    figures, by = [], TONES.get(outcomes.choice.tone, "")
    if outcomes.problem:
        title, reading = "Results by tone", f"Of the column {quoted(outcomes.choice.outcome)}."
        figures.append(Figure("by-tone", title, reading, undefined=outcomes.problem.rstrip(".")))
    for found in outcomes.measures:
        figures.append(by_tone(found, by, outcomes.found.notes if outcomes.found else []))
        if found.checks and (gap := found.clear_gap or found.gap):
            figures.append(survival(found, gap, by))
    return Section("A model's results by tone", figures)
