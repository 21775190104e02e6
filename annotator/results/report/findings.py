"""What a round found, in sentences. The first page and the results paragraph both use them."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from annotator.results.report import machine, outcomes, people, tones
from annotator.results.report.data import Data
from annotator.results.report.figures import in_words, joined, percent
from annotator.results.report.outcomes import Outcomes
from ratings.stats import agreement
from ratings.stats.by_tone import THIN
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


def _of_tones(data: Data) -> str:
    if not data.final.any():
        return ""
    scale, shares = data.scale, tones.shares(data)
    commonest = int(np.argmax([share.value or 0 for share in shares]))
    text = (
        f"The commonest label is {scale.title(commonest + 1)}, on"
        f" {in_words(shares[commonest], percent)} of the {(data.final > 0).sum():,} labelled."
    )
    sizes = {value: len(np.unique(data.clusters[data.final == value])) for value in scale.values}
    who = "subjects" if (data.subjects >= 0).any() else "photos"
    if absent := [scale.label(value) for value, size in sizes.items() if not size]:
        text += f" No photo is labelled {joined(absent).replace(' and ', ' or ')}."
    thin = [scale.label(value) for value, size in sizes.items() if 0 < size < THIN]
    if len(thin) == scale.size - len(absent):
        text += f" No label has {THIN} {who}, so figures for one tone are weak."
    elif thin:
        text += f" Under {THIN} {who} are labelled {joined(thin).replace(' and ', ' or ')}."
    return text


def _of_agreement(data: Data) -> str:
    counts = data.for_agreement.counts
    same, near = (data.estimate(agreement.pairwise(counts, within)) for within in (0, 1))
    if same.value is None:
        return ""
    alpha = data.estimate(agreement.krippendorff_alpha(counts, "ordinal"))
    text = (
        f"Two raters gave a photo the same label {in_words(same, percent)} of the time, and labels"
        f" within one step {in_words(near, percent)}."
    )
    return text if alpha.value is None else f"{text} Ordinal alpha is {in_words(alpha)}."


def _of_disputes(data: Data) -> str:
    found = people.unanimity(data)
    if not (total := sum(found.values())):
        return ""
    split = total - found["All agree"] - found["A majority agrees"]
    text = f"All raters agreed on {found['All agree']:,} of {counted(total, 'photo')}"
    text += f", and {split:,} had no majority." if split else ", and a majority on any others."
    if decided := int((data.decisions != 0).sum()):
        text += f" An expert decided {counted(decided, 'photo')}."
    return text


def _of_machine(data: Data) -> str:
    # Calibrated results come first, and the two kinds are never pooled.
    exposure, part = next(iter(machine.parts(data).items()), ("", data))
    same, near = (
        part.estimate(agreement.within(part.automated, part.consensus, w)) for w in (0, 1)
    )
    if same.value is None:
        return ""
    text = (
        f"The automated rating matched the consensus on {in_words(same, percent)} of the"
        f" {exposure} photos, and was within one step on {in_words(near, percent)}."
    )
    if machine.has_own_cuts(data):
        text += " Its cuts were fitted to these photos, which flatters it"
        if (held_out := machine.cross_validated(part)) is not None:
            fair = (part.point(agreement.within(held_out, part.consensus, w)) for w in (0, 1))
            text += f": cross-validated, it gets {joined([in_words(x, percent) for x in fair])}"
        text += "."
    return text


def of_round(data: Data, found: Outcomes | None) -> list[Finding]:
    every = [
        Finding(_of_outcomes(found) if found else "", "by-tone"),
        Finding(_of_tones(data), "tones"),
        Finding(_of_agreement(data), "agreement"),
        Finding(_of_disputes(data), "agreement"),
        Finding(_of_machine(data), "machine"),
    ]
    return [finding for finding in every if finding.text]
