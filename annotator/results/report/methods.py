"""Methods and results for a paper, from what was really done. They name no rater and no time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from annotator.results.report import findings, matching, methods_machine, outcomes, sources
from annotator.results.report.figures import joined
from annotator.results.report.prose import Prose, was
from annotator.results.report.report import Report, is_anchored
from automation.models import RoundSource
from automation.pairs import samples
from greycard import __version__
from ratings.models import Panel, Rater, Rating, Round, Trial
from ratings.scales import FITZPATRICK
from ratings.stats.bootstrap import RESAMPLES
from ratings.stats.by_tone import THIN
from ratings.writing import counted


def write(report: Report, columns: Sequence[str] | None = None) -> Prose:
    """Of the whole round. With `columns`, it gives nothing from any other metadata column."""
    report, prose = report.of_group("") if report.group else report, Prose()
    found = report.outcomes
    if found and columns is not None:
        used = {found.choice.outcome, found.choice.truth, found.choice.cross} - {""}
        found = found if used <= set(columns) else None
    prose.begin("Photos")
    _photos(prose, report, columns)
    prose.begin("Raters")
    _raters(prose, report)
    prose.begin("Procedure")
    _showing(prose, report.results.round)
    prose.begin("Labels")
    _labels(prose, report)
    prose.begin("Automated rating")
    methods_machine.describe(prose, report.whole)
    prose.begin("Statistics")
    _statistics(prose, report, found)
    prose.begin("Results")
    for finding in findings.of_round(report.whole, found):
        prose.say(finding.text)
    prose.begin("Departures from the original method")
    original = f"Krishnapriya et al. ({sources.METHOD.fields['year']})"
    prose.say(f"This study differs from {original} in: {'; '.join(prose.departures)}.")
    return prose


def _photos(prose: Prose, report: Report, columns: Sequence[str] | None) -> None:
    data, scale = report.whole, report.whole.scale
    what = counted(len(data.photos), "photo")
    if data.round.unit == Round.Unit.PERSON:
        what = f"{len(data.photos):,} {'person' if len(data.photos) == 1 else 'people'}"
    elif data.subject_names:
        what += f" of {counted(len(data.subject_names), 'subject')}"
    source = sources.OF_SCALES.get(scale.key)
    steps = prose.cite(source) if source else f"(from light to dark: {', '.join(scale.labels)})"
    prose.say(
        f"Apparent skin tone was rated in {what}, on the {scale.size}-step {scale.name} scale"
        f" {steps}, following a published method {prose.cite(sources.METHOD)}. The labels describe"
        " tone as it appears in a photo, and neither race nor medical phototype."
    )
    prose.departs(f"the {scale.name} scale", scale != FITZPATRICK)
    prose.say(
        "The photos were drawn at random, in equal numbers from each automated type as far as"
        " it had them, and estimates are weighted by the inverse of each one's chance.",
        data.weights is not None,
    )
    sample, rated = matching.sample_for(data), set(data.photos.tolist())
    drawn = samples.regions_of(sample).keys() if sample else set[int]()
    if sample is None or len(drawn & rated) < len(rated) / 2 or not rated:
        prose.departs("photos that were not drawn by a matcher's scores")
        return
    plan, summary = sample.plan, sample.summary or {}
    centre, tail = (
        samples.drawn_pairs(sample).filter(kind=kind).count() for kind in samples.REGIONS
    )
    which = "The photos are" if drawn == rated else f"Of them, {len(drawn & rated):,} are among"
    prose.say(
        f"{which} those of {counted(centre, 'pair')} drawn from percentiles"
        f" {plan['centre_low']:g} to {plan['centre_high']:g} of {summary['impostor_pairs']:,}"
        f" impostor scores ({sample.matcher.get_kind_display()}), and of {tail:,} drawn from"
        f" above the threshold for a false-match rate of {plan['false_match_rate']:g}, with"
        f" seed {plan['seed']}."
    )
    cohort = [
        f"{name} = {value}" if columns is None or name in columns else "a metadata value"
        for name, value in sorted(sample.cohort.items())
    ]
    prose.say(f"Pairs were drawn among the photos with {joined(cohort)}.", cohort)
    is_arcface = sample.matcher.name.startswith("arcface@")
    prose.departs("a matcher not known to be ArcFace", not is_arcface)
    prose.departs("its own bounds for the two regions, which they do not give")
    prose.departs("other than 500 pairs a region", (centre, tail) != (500, 500))
    prose.departs(f"{counted(len(sample.excluded), 'pair')} left out first", sample.excluded)


def _raters(prose: Prose, report: Report) -> None:
    data, results, round = report.whole, report.results, report.results.round
    active, each = data.active_raters, data.ratings.per_photo()
    low, high = (int(each.min()), int(each.max())) if len(each) else (0, 0)
    ratings = counted(low, "rating") if low == high else f"{low} to {high} ratings"
    prose.say(f"{counted(len(active), 'rater')} gave {ratings} a {round.unit}.")
    prose.say(
        f"Each had {round.ratings_per_photo} at first, and one more at a time while they"
        f" disagreed, up to {round.most_ratings}.",
        round.most_ratings,
    )
    simulated = sum(rater.kind == Rater.Kind.SIMULATED for rater in active)
    sighted = sum(not rater.is_blind for rater in active)
    excluded, gone = len(results.excluded), results.withdrawals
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
    prose.departs("further ratings only where raters disagreed", round.most_ratings)


def _look(round: Round) -> str:
    """How a round's photos were shown. A correction that reached no photo is not claimed."""
    reference = round.get_reference_display()
    reference += f" ({round.panel.get_source_display()})" if round.panel else ""
    is_corrected = round.items.filter(rendition__is_corrected=True).exists()
    return (
        f"{'colour-corrected' if is_corrected else 'in their original colours'}, with {reference}"
    )


def _showing(prose: Prose, round: Round) -> None:
    if round.is_imported:
        prose.say(
            f"The ratings were made elsewhere and imported into Greycard {__version__}, so how the"
            " photos were shown is not recorded."
        )
        return
    is_of_people = round.unit == Round.Unit.PERSON
    at_once = "up to four photos of one person" if is_of_people else "one photo"
    prose.say(
        f"In Greycard {__version__}, each rater saw {at_once} at a time on a mid-grey surround, in"
        f" their own random order and on their own display. Photos were shown {_look(round)}, and"
        f" the scale ran {round.get_direction_display()}. Raters saw no file names, metadata or"
        " other ratings."
    )
    source = RoundSource.objects.filter(round=round).first()
    if source and round.items.filter(rendition__is_corrected=True).exists():
        plain = round.items.to_rate().filter(rendition__is_corrected=False).count()
        prose.say(f"To correct a photo, {methods_machine.correction(source.run)}.")
        prose.say(f"{counted(plain, 'photo')} could not be corrected.", plain)
        is_theirs = methods_machine.is_papers(source.run)
        prose.departs("another colour correction for showing", not is_theirs)
    _other_rounds(prose, round)
    roles = Counter(round.items.with_known_answer().values_list("role", flat=True))
    withheld = round.items.exclude(withheld="").count()
    prose.say(f"Raters were not shown {counted(withheld, 'withheld photo')}.", withheld)
    for text, applies in {
        "one rating for each person, who is counted as one photo": is_of_people,
        "raters' own, uncalibrated displays": True,
        "no reference beside the photo": round.reference == Round.Reference.NONE,
        "a reference chosen by ITA, which pulls raters towards it": is_anchored(round),
        "exemplars from the study's own pictures": round.panel
        and round.panel.source == Panel.Source.OWN,
        "the scale shown dark to light": round.direction == Round.Direction.DARK_FIRST,
        "photos cropped to the face or the marked skin": round.crop_to_face,
        "covered eyes": round.cover_eyes,
        f"{round.repeat_percent}% hidden repeats": round.repeat_percent,
        counted(roles["practice"], "practice photo"): roles["practice"],
        f"a pass mark of {round.pass_mark}% for practice": round.pass_mark,
        counted(roles["check"], "hidden check photo"): roles["check"],
        "one more rating after a tie": round.break_ties,
        "rounds in counterbalanced order": round.series and round.series.is_counterbalanced,
    }.items():
        prose.departs(text, applies)


def _other_rounds(prose: Prose, round: Round) -> None:
    rounds = list(round.series.rounds.exclude(state=Round.State.DRAFT)) if round.series else []
    if round.series is None or round not in rounds or len(rounds) < 2:
        return
    order = "counterbalanced order" if round.series.is_counterbalanced else "the same order"
    prose.say(
        f"This was round {rounds.index(round) + 1} of a series of {len(rounds)}, which raters took"
        f" in {order}; the labels and results below are this round's."
    )
    for number, other in enumerate(rounds, 1):
        prose.say(f"In round {number}, photos were shown {_look(other)}.", other != round)


def _labels(prose: Prose, report: Report) -> None:
    data = report.whole
    n, unsure = data.counts.sum(1), int((data.ratings.value < 0).sum())
    ties = int(((n > 0) & (data.consensus == 0)).sum())
    prose.say("The consensus is the label that a majority gave, else the median.")
    prose.say(
        "A median between two labels went to the one nearer the mean, and where that tied too"
        f" ({counted(ties, 'photo')}) there is no consensus.",
        ((n > 0) & (n % 2 == 0)).any(),
    )
    prose.say(f"{counted(unsure, 'answer')} of “cannot tell” {was(unsure)} not fused.", unsure)
    prose.departs("an answer for “cannot tell”", unsure)
    current = Rating.objects.in_round(data.round).current()
    unfused = current.exclude(trial__state=Trial.State.COUNTED).count()
    prose.say(f"The consensus leaves out {counted(unfused, 'surplus or late rating')}.", unfused)
    made = [label.decision for label in report.results.decided.values() if label.decision]
    prose.say(
        f"An expert labelled {counted(len(made), 'photo')}, or marked them unusable,"
        f" and was shown the votes for {sum(one.saw_votes for one in made):,} and the automated"
        f" rating for {sum(one.saw_machine for one in made):,} of them. The final label is the"
        " expert's where there is one, else the consensus.",
        made,
    )
    prose.departs("final labels from an expert, beside the consensus", made)


def _statistics(prose: Prose, report: Report, found: outcomes.Outcomes | None) -> None:
    data, round = report.whole, report.results.round
    prose.say(
        "Agreement between raters is given as the share of pairs of ratings that agree, and as"
        f" Krippendorff's ordinal alpha {prose.cite(sources.ALPHA)}."
    )
    prose.say(
        f"It uses each photo's first {counted(round.ratings_per_photo or 0, 'rating')},"
        f" since stopping on"
        " agreement would inflate it.",
        round.asks_again,
    )
    unit = "subjects" if np.any(data.subjects >= 0) else "photos"
    prose.say(
        f"Its 95% confidence intervals (CI) are percentile intervals from {RESAMPLES:,} bootstrap"
        f" resamples of {unit}, and hold for these raters. The share of a tone has a Wilson"
        " interval, on the effective sample size that those resamples give."
    )
    if found and found.measures:
        measures = joined([f"{one.title[0].lower()}{one.title[1:]}" for one in found.measures])
        crossed = f", crossed with {found.choice.cross}" if found.choice.cross else ""
        kind = "the same intervals" if found.measures[0].is_share else "bootstrap t intervals"
        prose.say(
            f"We give the {measures} by {outcomes.TONES[found.choice.tone]}{crossed}, with {kind}."
            " The interval for the widest gap combines those of its two groups"
            f" {prose.cite(sources.GAPS)}, with a Bonferroni correction for all pairs. Groups with"
            f" under {THIN} {unit} take no part in it, unless fewer than two groups would remain."
        )
        prose.say(
            "The gap was measured again with each other source of labels, such as a single rater.",
            found.measures[0].checks,
        )
