"""A methods paragraph from what was really done. It names no rater and gives no time."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence

import numpy as np

from annotator.results.report import machine, matching
from annotator.results.report.figures import counted
from annotator.results.report.report import Report, is_anchored
from automation.analysis import overview
from automation.models import RoundSource, Run
from automation.pairs import samples
from automation.vision import charts
from automation.vision.ranges import PAPER
from automation.vision.settings import GREY_CARD
from greycard import __version__
from ratings.models import Panel, Rater, Rating, Round, Trial
from ratings.scales import FITZPATRICK, SCALES

PAPER_NAME = "Krishnapriya, King and Bowyer (arXiv:2104.14685)"


class _Writer:
    def __init__(self, report: Report, columns: Sequence[str] | None) -> None:
        self.columns = columns
        self.report, self.data, self.round = report, report.whole, report.results.round
        self.sentences: list[str] = []
        self.departures: list[str] = []

    def say(self, text: str, when: object = True) -> None:
        self.sentences += [text] * bool(when)

    def departs(self, text: str, when: object) -> None:
        self.departures += [text] * bool(when)

    def raters(self) -> None:
        data, scale = self.data, self.data.scale
        active = data.active_raters
        each = np.count_nonzero(data.ratings, axis=1)
        low, high = (int(each.min()), int(each.max())) if len(each) else (0, 0)
        subjects = f" of {counted(len(data.subject_names), 'subject')}" * bool(data.subject_names)
        self.say(
            f"Apparent skin tone in {counted(len(data.photos), 'photo')}{subjects} was rated on the"
            f" {scale.name} scale by {counted(len(active), 'rater')}, with"
            f" {low if low == high else f'{low} to {high}'} ratings a photo, and analysed as"
            f" in {PAPER_NAME}."
        )
        simulated = sum(rater.kind == Rater.Kind.SIMULATED for rater in active)
        sighted, excluded = (
            sum(not rater.is_blind for rater in active),
            self.report.results.excluded,
        )
        self.say(f"Of the raters, {simulated} {_was(simulated)} simulated.", simulated)
        self.say(f"{counted(len(excluded), 'further rater')} had their ratings left out.", excluded)
        gone = self.report.results.withdrawals
        self.say(f"{counted(gone, 'rater')} withdrew, and their ratings were not used.", gone)
        self.departs("simulated raters", simulated)
        self.departs(f"{counted(sighted, 'rater')} who could read the results", sighted)
        self.departs("raters left out", excluded)
        self.departs(f"the {scale.name} scale", scale != FITZPATRICK)
        self.say(
            f"Its steps, from light to dark, are {', '.join(scale.labels)}.",
            scale.key not in SCALES,
        )
        self.departs("other than three ratings a photo", (low, high) != (3, 3))
        self.departs("a pool of raters who each saw some of the photos", high < len(active))

    def sampling(self) -> None:
        self.say(
            "The photos were drawn at random, in equal numbers from each automated type as far as"
            " it had them, and estimates are weighted by the inverse of each one's chance.",
            self.data.weights is not None,
        )
        sample, rated = matching.sample_for(self.data), set(self.data.photos.tolist())
        drawn = samples.regions_of(sample).keys() if sample else set[int]()
        if sample is None or len(drawn & rated) < len(rated) / 2 or not rated:
            self.departs("photos that were not drawn by a matcher's scores in Greycard", True)
            return
        plan, summary = sample.plan, sample.summary or {}
        centre, tail = (
            samples.drawn_pairs(sample).filter(kind=kind).count() for kind in samples.REGIONS
        )
        which = (
            "The photos are"
            if drawn == rated
            else f"Of the photos, {len(drawn & rated):,} are among"
        )
        self.say(
            f"{which} those of {counted(centre, 'pair')} drawn from percentiles"
            f" {plan['centre_low']:g} to {plan['centre_high']:g} of {summary['impostor_pairs']:,}"
            f" impostor scores ({sample.matcher.get_kind_display()}), and of {tail:,} drawn from"
            f" above the threshold for a false-match rate of {plan['false_match_rate']:g}, with"
            f" seed {plan['seed']}."
        )
        cohort = [
            f"{name} = {value}"
            if self.columns is None or name in self.columns
            else "a metadata value"
            for name, value in sorted(sample.cohort.items())
        ]
        self.say(f"Pairs were drawn among the photos with {' and '.join(cohort)}.", cohort)
        self.departs(
            "a matcher not known to be ArcFace", not sample.matcher.name.startswith("arcface@")
        )
        self.departs("bounds of our own for the two regions, which the paper does not give", True)
        self.departs("other than 500 pairs a region", (centre, tail) != (500, 500))
        self.departs(f"{counted(len(sample.excluded), 'pair')} left out first", sample.excluded)

    def showing(self) -> None:
        round = self.round
        if round.is_imported:
            self.say(
                "The ratings were made elsewhere and imported, so how photos were shown is"
                " not recorded."
            )
            return
        reference = round.get_reference_display() + (
            f" ({round.panel.get_source_display()})" if round.panel else ""
        )
        is_of_people = round.unit == Round.Unit.PERSON
        shown_at_once = "up to four photos of one person" if is_of_people else "one photo"
        self.departs("one rating for each person, who is counted here as one photo", is_of_people)
        self.say(
            f"In Greycard {__version__}, each rater saw {shown_at_once} at a time,"
            f" in their own random"
            f" order and on their own display, {round.get_colours_display()}, on a mid-grey"
            f" surround, with {reference} and the scale running {round.get_direction_display()};"
            " they were shown no file names, metadata or other ratings."
        )
        if round.colours == Round.Colours.CORRECTED and (
            shown := RoundSource.objects.filter(round=round).first()
        ):
            plain = round.items.to_rate().filter(rendition__is_corrected=False).count()
            self.say(f"For showing, {_correction(shown.run)}.")
            uncorrected = f"{counted(plain, 'photo')} had no correction"
            self.say(f"{uncorrected}, and {_was(plain)} shown as uploaded.", plain)
            self.departs("another colour correction for showing", not _is_papers(shown.run))
        roles = Counter(round.items.with_known_answer().values_list("role", flat=True))
        withheld = round.items.exclude(withheld="").count()
        unfused = (
            Rating.objects.in_round(round)
            .current()
            .exclude(trial__state=Trial.State.COUNTED)
            .count()
        )
        self.say(f"Raters were not shown {counted(withheld, 'withheld photo')}.", withheld)
        self.say(f"The consensus leaves out {counted(unfused, 'surplus or late rating')}.", unfused)
        for text, applies in {
            "raters' own, uncalibrated displays": True,
            "no reference beside the photo": round.reference == Round.Reference.NONE,
            (
                "a reference chosen by ITA, which pulls raters towards the automated rating"
            ): is_anchored(round),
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
            self.departs(text, applies)

    def fusion(self) -> None:
        data = self.data
        n, unsure = data.counts.sum(1), int((data.ratings < 0).sum())
        ties = int(((n > 0) & (data.consensus == 0)).sum())
        self.say("The consensus is the type that a majority gave, else the median.")
        self.say(
            "A median between two types went to the one nearer the mean, and where that tied too"
            f" ({counted(ties, 'photo')}) there is no consensus.",
            ((n > 0) & (n % 2 == 0)).any(),
        )
        self.departs(f"{counted(unsure, 'answer')} of “cannot tell”, which were not fused", unsure)
        round = self.round
        self.say(
            f"Each photo had {round.ratings_per_photo} ratings, and one more at a time while they"
            f" disagreed, up to {round.most_ratings}.",
            round.most_ratings,
        )
        self.say(
            f"Agreement between raters is that of the first {round.ratings_per_photo}.",
            round.asks_again,
        )
        self.departs("further ratings only where raters disagreed", round.most_ratings)
        made = [one for tally in self.report.tallies.values() if (one := tally.final.decision)]
        self.say(
            f"An expert labelled {counted(len(made), 'photo')}, or marked them unusable,"
            f" and was shown the votes for {sum(one.saw_votes for one in made):,} and the automated"
            f" rating for {sum(one.saw_machine for one in made):,} of them.",
            made,
        )
        self.departs("final labels from an expert, beside the consensus", made)

    def automation(self) -> None:
        run, data = self.data.run, self.data
        if run is None or not np.isfinite(data.ita).any():
            self.departs("no automated rating", True)
            return
        settings, ranges = run.settings, data.ranges or run.ranges
        self.say(
            f"For the automated rating, {_correction(run)}. {_measuring(run)} were averaged, and"
            " the individual typology angle (ITA) of that colour was typed by cuts at"
            f" {', '.join(f'{cut:g}' for cut in ranges.cuts)} degrees."
        )
        for exposure in machine.parts(data):
            self.sentences += machine.repeatability_notes(data, exposure)
        missing = int(np.isnan(data.ita).sum())
        self.say(f"{counted(missing, 'photo')} had no result.", missing)
        uncalibrated = int((np.isfinite(data.ita) & ~data.calibrated).sum())
        self.say(
            f"Exposure was not calibrated in {counted(uncalibrated, 'photo')}.",
            "uncalibrated" in machine.parts(data),
        )
        flags = Counter(
            flag
            for words in run.analyses.filter(photo__items__round=self.round)
            .values_list("flags", flat=True)
            .iterator()
            for flag in words.split()
        )
        unfit = sum(count for flag, count in flags.items() if flag.endswith("_backdrop"))
        unread = flags["card_missing"] + flags["chart_missing"] + flags["poor_fit"]
        is_face = settings.skin == "face"
        for text, applies in {
            "patches of skin in place of faces, with no Cb/Cr gate": not is_face,
            f"no correction where the {settings.correction} could not be read"
            f" ({counted(unread, 'photo')})": unread,
            "all skin measured where the gate darkened it by over 20 degrees"
            f" ({counted(flags['gate_darkens'], 'photo')})": flags["gate_darkens"],
            "another colour correction for measuring": not _is_papers(run),
            f"no correction where the backdrop was unfit ({counted(unfit, 'photo')})": unfit,
            ("one small BiSeNet in place of DeepLab V3 and the CelebAMask-HQ BiSeNet"): is_face
            and settings.engine == "builtin",
            "DeepLab V3 on MobileNetV2, not Xception": settings.engine == "published",
            "alignment on the network's landmarks, not dlib's": is_face,
            "faces not found by dlib": settings.faces != "detect",
            f"retried detection ({counted(flags['detection_retried'], 'photo')})": flags[
                "detection_retried"
            ],
            (
                "all skin measured where the gate kept under 10%"
                f" ({counted(flags['gate_bypassed'], 'photo')})"
            ): flags["gate_bypassed"],
            "other ITA cuts": ranges.cuts != PAPER.cuts,
            (
                "cuts fitted on these same photos, which flatters their agreement"
            ): machine.has_own_cuts(data),
        }.items():
            self.departs(text, applies)


def _was(count: int) -> str:
    return "was" if count == 1 else "were"


def _is_papers(run: Run) -> bool:
    return (run.settings.correction, run.settings.target) == ("grey", GREY_CARD)


def _measuring(run: Run) -> str:
    """How the pixels were chosen, up to the verb of the last sentence."""
    if run.settings.skin == "patch":
        return (
            "In each patch of skin, the pixels within three median distances of both its median"
            " CIELAB colour and a smooth surface fitted to its shading, with the gaps between"
            " them filled from that shading,"
        )
    found = {
        "detect": "detected with dlib",
        "cropped": "taken to fill the photo",
        "boxes": "given by boxes",
    }
    return (
        f"Faces were {found[run.settings.faces]}, aligned, and segmented by BiSeNet"
        f" ({', '.join(overview.weights_of(run))}). Skin pixels with Cr from 136 to 173 and Cb from"
        " 77 to 127"
    )


def _correction(run: Run) -> str:
    return {
        "card": (
            "each channel was scaled in linear light to bring a grey card to a reflectance of"
            f" {run.settings.card_light:.1%}"
        ),
        "chart": (
            "colours were corrected by a curve for each channel and a 3 x 3 matrix, fitted to a"
            f" 24-patch ColorChecker (values: {charts.name_of(run.settings.chart)})"
        ),
        "grey": f"each channel was scaled to bring the backdrop's mean to {run.settings.target}",
        "balance": (
            "the channels were scaled to make the backdrop neutral, leaving exposure as it was"
        ),
        "none": "colours were not corrected",
    }[run.settings.correction]


def paragraph(report: Report, columns: Sequence[str] | None = None) -> str:
    """With `columns`, it gives no value from any other metadata column."""
    writer = _Writer(report, columns)
    for part in (writer.raters, writer.sampling, writer.showing, writer.fusion, writer.automation):
        part()
    writer.say(report.about_intervals())
    writer.say(f"Departures from the paper: {'; '.join(writer.departures)}.", writer.departures)
    return " ".join(writer.sentences)
