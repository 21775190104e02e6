"""Methods and results for a paper, from what was really done. They name no rater and no time."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from greycard import __version__
from greycard.analysis.by_tone import THIN, TONES
from greycard.analysis.matcher import REGIONS
from greycard.report import findings, machine_methods
from greycard.report.numbers import joined
from greycard.report.outcomes import Outcomes
from greycard.report.prose import Prose, was
from greycard.report.record import Look, Procedure, Record
from greycard.report.report import Report
from ratings.scales import FITZPATRICK
from ratings.stats.bootstrap import RESAMPLES
from ratings.writing import counted


def write(report: Report, columns: Sequence[str] | None = None) -> Prose:
    """Of the whole round. With `columns`, it gives nothing from any other metadata column."""
    report, prose = report.of_group("") if report.group else report, Prose()
    record, found = report.record, report.outcomes
    assert record.procedure is not None
    if found and columns is not None and not set(found.choice.columns) <= set(columns):
        found = None
    prose.begin("Photos")
    _photos(prose, record, columns)
    prose.begin("Raters")
    _raters(prose, record)
    prose.begin("Procedure")
    _showing(prose, record, record.procedure)
    prose.begin("Labels")
    _labels(prose, record, record.procedure)
    prose.begin("Automated rating")
    machine_methods.describe(prose, record, record.procedure)
    prose.begin("Statistics")
    _statistics(prose, record, found)
    prose.begin("Results")
    for finding in findings.of_round(report.whole, record, found):
        prose.say(finding.text)
    prose.begin("Departures from the original method")
    prose.say(
        f"This study differs from Krishnapriya et al. (2021) in: {'; '.join(prose.departures)}."
    )
    return prose


def protocol(record: Record) -> dict[str, Any]:
    """protocol.json. Apart from the instructions, it names no rater and gives no time."""
    done, ranges, settings = record.procedure, record.tables.ranges, record.protocol
    assert done is not None
    analysis = {"cuts": ranges and ranges.cuts, "weights": done.networks}
    return {
        **({"scale": settings["scale"]} if settings["imported"] else settings),
        "greycard": __version__,
        "imported": settings["imported"],
        "steps": record.tables.scale.labels,
        "panel": done.looks[done.place].panel or None,
        "counterbalanced": done.is_counterbalanced,
        "photos": done.roles,
        "pictures_made_with": done.shown and asdict(done.shown),
        "analysis": record.measured and asdict(record.measured) | analysis,
    }


def _photos(prose: Prose, record: Record, columns: Sequence[str] | None) -> None:
    data, scale = record.tables, record.tables.scale
    what = counted(len(data.units), record.protocol["unit"])
    if not data.is_of_people and (subjects := set(data.units.subject) - {""}):
        what += f" of {counted(len(subjects), 'subject')}"
    source = {"fitzpatrick": "fitzpatrick1988", "monk": "monk2019"}.get(scale.key)
    steps = prose.cite(source) if source else f"(from light to dark: {', '.join(scale.labels)})"
    prose.say(
        f"Apparent skin tone was rated in {what}, on the {scale.size}-step {scale.name} scale"
        f" {steps}, following a published method {prose.cite('krishnapriya2021')}. The labels"
        " describe tone as it appears in a photo, and neither race nor medical phototype."
    )
    prose.departs(f"the {scale.name} scale", scale != FITZPATRICK)
    prose.say(
        "The photos were drawn at random, in equal numbers from each automated type as far as"
        " it had them, and estimates are weighted by the inverse of each one's chance.",
        data.sample.is_weighted,
    )
    sample, rated = record.cohort, set(data.units.index)
    drawn = sample.drawn_photos if sample else set()
    if sample is None or len(drawn & rated) < len(rated) / 2 or not rated:
        prose.departs("photos that were not drawn by a matcher's scores")
        return
    plan, (centre, tail) = sample.plan, (sum(sample.drawn.kind == name) for name in REGIONS)
    which = "The photos are" if drawn == rated else f"Of them, {len(drawn & rated):,} are among"
    prose.say(
        f"{which} those of {counted(centre, 'pair')} drawn from percentiles"
        f" {plan['centre_low']:g} to {plan['centre_high']:g} of {plan['impostor_pairs']:,}"
        f" impostor scores ({sample.scores}), and of {tail:,} drawn from"
        f" above the threshold for a false-match rate of {plan['false_match_rate']:g}, with"
        f" seed {plan['seed']}."
    )
    cohort = [
        f"{name} = {value}" if columns is None or name in columns else "a metadata value"
        for name, value in sorted(sample.where.items())
    ]
    prose.say(f"Pairs were drawn among the photos with {joined(cohort)}.", cohort)
    prose.departs("a matcher not known to be ArcFace", not sample.is_arcface)
    prose.departs("its own bounds for the two regions, which they do not give")
    prose.departs("other than 500 pairs a region", (centre, tail) != (500, 500))
    prose.departs(f"{counted(len(sample.excluded), 'pair')} left out first", len(sample.excluded))


def _raters(prose: Prose, record: Record) -> None:
    data, protocol, active = record.tables, record.protocol, record.tables.active
    each = data.labels.votes.map(len).tolist() or [0]
    low, high = min(each), max(each)
    ratings = counted(low, "rating") if low == high else f"{low} to {high} ratings"
    prose.say(f"{counted(len(active), 'rater')} gave {ratings} a {protocol['unit']}.")
    prose.say(
        f"Each had {protocol['ratings_per_photo']} at first, and one more at a time while they"
        f" disagreed, up to {protocol['most_ratings']}.",
        protocol["most_ratings"],
    )
    simulated, sighted = sum(active.kind == "simulated"), sum(~active.is_blind)
    excluded, gone = sum(data.raters.exclusion != ""), record.withdrawals
    prose.say(f"Of the raters, {simulated} {was(simulated)} simulated.", simulated)
    prose.say(
        f"{counted(sighted, 'rater')} could read the results, so {was(sighted)} not blind.", sighted
    )
    prose.say(f"The ratings of {counted(excluded, 'further rater')} were left out.", excluded)
    prose.say(f"{counted(gone, 'rater')} withdrew, and their ratings were not used.", gone)
    prose.departs("simulated raters", simulated)
    prose.departs("raters who were not blind", sighted)
    prose.departs("raters left out", excluded)
    prose.departs("other than three ratings a photo", (low, high) != (3, 3))
    prose.departs("a pool of raters who each saw some of the photos", high < len(active))
    prose.departs("further ratings only where raters disagreed", protocol["most_ratings"])


def _look(look: Look) -> str:
    colours = "colour-corrected" if look.is_corrected else "in their original colours"
    return f"{colours}, with {look.reference}" + f" ({look.panel})" * bool(look.panel)


def _showing(prose: Prose, record: Record, done: Procedure) -> None:
    protocol, look = record.protocol, done.looks[done.place]
    is_of_people = record.tables.is_of_people
    if protocol["imported"]:
        prose.say(
            f"The ratings were made elsewhere and imported into Greycard {__version__}, so how the"
            " photos were shown is not recorded."
        )
        return
    at_once = "up to four photos of one person" if is_of_people else "one photo"
    is_reversed = protocol["direction"] == "dark_first"
    prose.say(
        f"In Greycard {__version__}, each rater saw {at_once} at a time on a mid-grey surround, in"
        f" their own random order and on their own display. Photos were shown {_look(look)}, and"
        f" the scale ran {'dark to light' if is_reversed else 'light to dark'}. Raters saw no file"
        " names, metadata or other ratings."
    )
    if done.shown and look.is_corrected:
        prose.say(f"To correct a photo, {machine_methods.correction(done.shown)}.")
        prose.say(f"{counted(done.uncorrected, 'photo')} could not be corrected.", done.uncorrected)
        is_theirs = machine_methods.is_papers(done.shown)
        prose.departs("another colour correction for showing", not is_theirs)
    if len(done.looks) > 1:
        order = "counterbalanced order" if done.is_counterbalanced else "the same order"
        prose.say(
            f"This was round {done.place + 1} of a series of {len(done.looks)}, which raters took"
            f" in {order}; the labels and results below are this round's."
        )
        for place, other in enumerate(done.looks):
            if place != done.place:
                prose.say(f"In round {place + 1}, photos were shown {_look(other)}.")
    prose.say(f"Raters were not shown {counted(done.withheld, 'withheld photo')}.", done.withheld)
    practice, checks = (done.roles.get(role, 0) for role in ("practice", "check"))
    for text, applies in {
        "one rating for each person, who is counted as one photo": is_of_people,
        "raters' own, uncalibrated displays": True,
        "no reference beside the photo": protocol["reference"] == "none",
        "a reference chosen by ITA, which pulls raters towards it": record.is_anchored,
        "exemplars from the study's own pictures": protocol["panel"] == "own",
        "the scale shown dark to light": is_reversed,
        "photos cropped to the face or the marked skin": protocol["crop_to_face"],
        "covered eyes": protocol["cover_eyes"],
        f"{protocol['repeat_percent']}% hidden repeats": protocol["repeat_percent"],
        counted(practice, "practice photo"): practice,
        f"a pass mark of {protocol['pass_mark']}% for practice": protocol["pass_mark"],
        counted(checks, "hidden check photo"): checks,
        "one more rating after a tie": protocol["break_ties"],
        "rounds in counterbalanced order": done.is_counterbalanced,
    }.items():
        prose.departs(text, applies)


def _labels(prose: Prose, record: Record, done: Procedure) -> None:
    data, labels = record.tables, record.tables.labels
    unsure, ties = int((data.votes.value < 0).sum()), int((labels.rule == "tie").sum())
    prose.say("The consensus is the label that a majority gave, else the median.")
    prose.say(
        "A median between two labels went to the one nearer the mean, and where that tied too"
        f" ({counted(ties, 'photo')}) there is no consensus.",
        ((labels.n > 0) & (labels.n % 2 == 0)).any(),
    )
    prose.say(f"{counted(unsure, 'answer')} of “cannot tell” {was(unsure)} not fused.", unsure)
    prose.departs("an answer for “cannot tell”", unsure)
    unfused = counted(done.unfused, "surplus or late rating")
    prose.say(f"The consensus leaves out {unfused}.", done.unfused)
    made = [data.decisions[unit] for unit in labels.index[labels.decision > 0]]
    prose.say(
        f"An expert labelled {counted(len(made), 'photo')}, or marked them unusable,"
        f" and was shown the votes for {sum(one.saw_votes for one in made):,} and the automated"
        f" rating for {sum(one.saw_machine for one in made):,} of them. The final label is the"
        " expert's where there is one, else the consensus.",
        made,
    )
    prose.departs("final labels from an expert, beside the consensus", made)


def _statistics(prose: Prose, record: Record, found: Outcomes | None) -> None:
    data, usual = record.tables, record.protocol["ratings_per_photo"] or 0
    prose.say(
        "Agreement between raters is given as the share of pairs of ratings that agree, and as"
        f" Krippendorff's ordinal alpha {prose.cite('hayes2007')}."
    )
    prose.say(
        f"It uses each photo's first {counted(usual, 'rating')}, since stopping on agreement would"
        " inflate it.",
        not data.votes.is_first.all(),
    )
    unit = "subjects" if data.sample.has_subjects else "photos"
    prose.say(
        f"Its 95% confidence intervals (CI) are percentile intervals from {RESAMPLES:,} bootstrap"
        f" resamples of {unit}, and hold for these raters. The share of a tone has a Wilson"
        f" interval, on the effective sample size that the variance between {unit} gives."
    )
    if found and found.measures:
        measures = joined([f"{one.title[0].lower()}{one.title[1:]}" for one in found.measures])
        crossed = f", crossed with {found.choice.cross}" if found.choice.cross else ""
        kind = "the same intervals" if found.measures[0].is_share else "Student's intervals"
        prose.say(
            f"We give the {measures} by {TONES[found.choice.tone]}{crossed}, with {kind}."
            " The interval for the widest gap combines those of its two groups"
            f" {prose.cite('newcombe1998')}, with a Bonferroni correction for all pairs. Groups"
            f" with under {THIN} {unit} take no part in it, unless fewer than two would remain."
        )
        prose.say(
            "The gap was measured again with each other source of labels, such as a single rater.",
            found.measures[0].checks,
        )
