"""What a round found, in sentences. The first page and the results paragraph both use them."""

from __future__ import annotations

from typing import NamedTuple

from greycard.analysis import agreement, machine, tones
from greycard.analysis.by_tone import THIN
from greycard.analysis.tables import Tables
from greycard.report import outcomes
from greycard.report.numbers import in_words, joined, percent
from greycard.report.outcomes import Outcomes
from greycard.report.record import Record
from ratings.stats.bootstrap import Estimate
from ratings.writing import counted


class Finding(NamedTuple):
    text: str
    page: str  # where its figures are


def _of_outcomes(found: Outcomes) -> str:
    if not found.measures:
        return ""
    # An error rate can differ where accuracy does not.
    measure = next((one for one in found.measures if one.clear_gap), found.measures[0])
    if (gap := measure.clear_gap or measure.gap) is None:
        return ""
    style, gap_style, unit = outcomes.styles(measure)
    value = {group.label: style(group.value) for group in measure.groups}
    size = in_words(gap.estimate, gap_style).replace("+", "").replace(" (", f"{unit} (", 1)
    what = f"The {measure.title[0].lower()}{measure.title[1:]}"
    pair = f"{value[gap.highest]} for {gap.highest} and {value[gap.lowest]} for {gap.lowest}"
    if not gap.significant:
        return (
            f"{what} does not clearly differ by tone. The widest gap, between {pair}, is {size},"
            " which could be chance."
        )
    text = f"{what} differs by tone: it is {pair}, a gap of {size}, {outcomes.p_value(gap)}."
    if checks := [check for check in measure.checks if check.gap]:
        held = sum(check.verdict == "clear" for check in checks)
        tried = counted(len(checks), "other source")
        text += f" The gap stays clear with {held} of {tried} of labels."
    return text


def _of_tones(data: Tables) -> str:
    if not data.final.any():
        return ""
    scale, rows = data.scale, tones.table(data)
    top = max(rows, key=lambda row: row["value"])
    share = in_words(Estimate(top["value"], top["low"], top["high"]), percent)
    labelled = sum(row["n"] for row in rows)
    text = f"The commonest label is {top['label']}, on {share} of the {labelled:,} labelled."
    sizes = {row["tone"]: row["subjects"] for row in rows}
    who = "subjects" if data.sample.has_subjects else "photos"
    if absent := [scale.label(value) for value, size in sizes.items() if not size]:
        text += f" No photo is labelled {joined(absent).replace(' and ', ' or ')}."
    thin = [scale.label(value) for value, size in sizes.items() if 0 < size < THIN]
    if len(thin) == scale.size - len(absent):
        text += f" No label has {THIN} {who}, so figures for one tone are weak."
    elif thin:
        text += f" Under {THIN} {who} are labelled {joined(thin).replace(' and ', ' or ')}."
    return text


def _of_agreement(data: Tables) -> str:
    names = (*agreement.CLOSENESS, "alpha_ordinal")
    same, near, alpha = (agreement.coefficient(data, name) for name in names)
    if same.value is None:
        return ""
    text = (
        f"Two raters gave a photo the same label {in_words(same, percent)} of the time, and labels"
        f" within one step {in_words(near, percent)}."
    )
    return text if alpha.value is None else f"{text} Ordinal alpha is {in_words(alpha)}."


def _of_disputes(data: Tables) -> str:
    found = agreement.unanimity(data)
    if not (total := sum(found.values())):
        return ""
    who = "All raters" if data.votes.is_first.all() else "The first raters all"
    text = f"{who} agreed on {found['all']:,} of {counted(total, 'photo')}"
    split = found["some"] + found["none"]
    text += f", and {split:,} had no majority." if split else ", and a majority on any others."
    if decided := int((data.labels.decision > 0).sum()):
        text += f" An expert decided {counted(decided, 'photo')}."
    return text


def _of_machine(data: Tables, record: Record) -> str:
    # Calibrated results come first, and the two kinds are never pooled.
    exposure, part = next(iter(machine.by_exposure(data).items()), ("", data))
    same, near = machine.closeness(part, part.automated)
    if same.value is None:
        return ""
    text = (
        f"The automated rating matched the consensus on {in_words(same, percent)} of the"
        f" {exposure} photos, and was within one step on {in_words(near, percent)}."
    )
    if record.has_own_cuts:
        text += " Its cuts were fitted to these photos, which flatters it"
        if fitted := machine.fit(part):
            fair = [percent(one.value or 0) for one in machine.closeness(part, fitted.held_out)]
            text += f": cross-validated, it gets {joined(fair)}"
        text += "."
    return text


def of_round(data: Tables, record: Record, found: Outcomes | None) -> list[Finding]:
    every = [
        Finding(_of_outcomes(found) if found else "", "by-tone"),
        Finding(_of_tones(data), "tones"),
        Finding(_of_agreement(data), "agreement"),
        Finding(_of_disputes(data), "agreement"),
        Finding(_of_machine(data, record), "machine"),
    ]
    return [finding for finding in every if finding.text]
