"""Puts a report together."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

from annotator.results.report import (
    findings,
    groups,
    machine,
    matching,
    outcomes,
    people,
    protocols,
    raters,
    reference,
    subjects,
    tones,
)
from annotator.results.report.data import Data, coded
from annotator.results.report.figures import Figure, Section, in_two_parts, percent
from annotator.results.rows import Results
from automation.analysis import overview
from automation.models import RoundSource
from ratings.errors import GreycardError
from ratings.models import Panel, Rater, Round
from ratings.stats import agreement
from ratings.stats.bootstrap import RESAMPLES
from ratings.writing import counted, listed

MOST_OTHER_ROUNDS = 6
MOST_NAMED = 8  # raters in a caveat


class Page(NamedTuple):
    title: str
    anchors: str = ""  # how its sections' anchors begin, for links to the report as one page


PAGES = {
    "summary": Page("Summary"),
    "tones": Page("Tones", "final-labels subjects"),
    "by-tone": Page("Results by tone", "false-matches"),
    "agreement": Page("Agreement", "agreement-between round-against"),
    "raters": Page("Raters", "the-raters"),
    "machine": Page("Automated rating", "the-machine against-"),
    "methods": Page("Methods", "methods"),
}


@dataclass
class Report:
    results: Results
    split: str = ""  # a key of `Data.splits`
    group: str = ""  # one of its values, to report on alone
    is_discreet: bool = False  # for a reader who may not see raters' answers to questions
    by_code: bool = False  # whether raters go by their random codes
    choice: outcomes.Choice | None = None  # in place of the round's own

    @cached_property
    def whole(self) -> Data:
        return Data.load(self.results, by_code=self.by_code)

    @cached_property
    def groups(self) -> dict[str, Data]:
        return self.whole.split(self.split, is_discreet=self.is_discreet) if self.split else {}

    @property
    def data(self) -> Data:
        if self.group and self.group not in self.groups:
            raise GreycardError(f"There is no group “{self.group}”.")
        return self.groups[self.group] if self.group else self.whole

    def of_group(self, group: str) -> Report:
        """It shares what this report has loaded."""
        report = replace(self, group=group)
        shared = ("whole", "groups", "other_rounds", "other_scales")
        vars(report).update({name: getattr(self, name) for name in shared})
        return report

    def _siblings(self) -> list[Round]:
        """The set's other rounds that have opened, latest first."""
        round = self.results.round
        begun = round.image_set.rounds.exclude(state=Round.State.DRAFT)
        return list(begun.exclude(pk=round.pk).order_by("-pk"))

    def _load(self, round: Round) -> Data:
        return Data.load(Results(round, self.results.run), by_code=self.by_code)

    @cached_property
    def other_rounds(self) -> list[Data]:
        alike = [one for one in self._siblings() if one.scale == self.results.round.scale]
        return [self._load(one) for one in reversed(alike[:MOST_OTHER_ROUNDS])]

    @cached_property
    def other_scales(self) -> list[Data]:
        """The latest round on each."""
        latest = {one.scale: one for one in reversed(self._siblings())}
        return [self._load(one) for key, one in latest.items() if key != self.results.round.scale]

    @cached_property
    def outcomes(self) -> outcomes.Outcomes | None:
        choice = self.choice or outcomes.Choice.of_round(self.results.round)
        return outcomes.Outcomes.of(self.data, choice) if choice else None

    def _others(self) -> list[Data]:
        others = [self.data.aligned(other) for other in self.other_rounds]
        if self.group and self.split.startswith("question:"):
            ours = {rater.pk for rater in self.data.raters}
            others = [other.of_raters(ours) for other in others]
        return [other for other in others if len(other.ratings)]

    def page(self, key: str) -> list[Section]:
        """The figures on one of `PAGES`. Each page costs only what it shows."""
        data, (kind, _, name) = self.data, self.split.partition(":")
        column = name if kind == "column" and not self.group else None
        if key == "summary" and self.split and not self.group:
            return [groups.section(data.splits()[self.split], self.groups, data)]
        if key == "tones":
            labels = tones.sections(data, self.results.decided, self.other_scales)
            return labels + subjects.sections(data)
        if key == "by-tone":
            pairs = [] if self.group else matching.sections(data, column)
            return outcomes.sections(self.outcomes) + pairs
        if key == "agreement":
            return people.sections(data) + protocols.sections(data, self._others())
        if key == "raters":
            return raters.sections(data, self._others())
        if key == "machine":
            return machine.sections(data) + reference.sections(data, column)
        return []

    def sections(self) -> list[Section]:
        return [section for key in PAGES for section in self.page(key)]

    def figures(self) -> Iterator[Figure]:
        """Page by page, so that a search for one can stop early."""
        return (one for key in PAGES for section in self.page(key) for one in section.figures)

    @cached_property
    def tones(self) -> Figure:
        return tones.final_labels(self.data, self.results.decided)

    @cached_property
    def disagreements(self) -> Figure | None:
        return None if self.data.hides_raters else people.widest(self.data, 6)

    @cached_property
    def findings(self) -> list[findings.Finding]:
        return findings.of_round(self.data, self.outcomes)

    def headlines(self) -> list[tuple[str, str, str]]:
        """The figures that most readers want: each one's name, value and small print."""
        data = self.data
        alpha = data.estimate(agreement.krippendorff_alpha(data.for_agreement.counts, "ordinal"))
        near = data.estimate(agreement.pairwise(data.for_agreement.counts, 1))
        rated = f"by {counted(len(data.active_raters), 'rater')}"
        found = [
            ("Photos rated", f"{(data.ratings.per_photo() > 0).sum():,}", rated),
            ("Ordinal alpha", *in_two_parts(alpha)),
            ("Raters within one type", *in_two_parts(near, percent)),
        ]
        for exposure, part in machine.parts(data).items():
            near = part.estimate(agreement.within(part.automated, part.consensus, 1))
            value, interval = in_two_parts(near, percent)
            detail = f"{interval}; {exposure}"
            if machine.has_own_cuts(data):
                detail += "; flattered by cuts fitted to these photos"
            if repeats := data.repeats().get(exposure):
                detail += f"; {repeats.brief}"
            found.append(("Machine within one type", value, detail))
        return found

    def caveats(self) -> list[str]:
        """What a reader must know before any figure."""
        results, data, round = self.results, self.data, self.results.round
        found = []
        if results.run and (advice := overview.advice(results.run)):
            found.append(f"The automated ratings may be wrong. {advice.warning}")
        shown = RoundSource.objects.filter(round=round, round__colours=Round.Colours.CORRECTED)
        if (source := shown.first()) and (advice := overview.advice(source.run)):
            found.append(f"Raters may have seen wrong colours. {advice.warning}")
        active = (self.whole if data.hides_raters else data).active_raters
        if names := _named([r.name for r in active if r.kind == Rater.Kind.SIMULATED]):
            found.append(
                f"These raters are simulated, so the figures say nothing of people: {names}."
            )
        if names := _named([rater.name for rater in active if not rater.is_blind]):
            found.append(f"These raters were not blind, as they could read the results: {names}.")
        # A reason is free text, which may name the rater.
        reasons = [
            coded(rater).name if self.by_code else f"{rater.name} ({rater.exclusion})"
            for rater in results.excluded
        ]
        if names := _named(reasons):
            found.append(f"Left out: {names}.")
        if results.withdrawals:
            found.append(f"Left out, as they withdrew: {counted(results.withdrawals, 'rater')}.")
        # An import wants no more than it has.
        if not round.is_imported and (incomplete := results.incomplete_count()):
            found.append(f"Ratings are still lacking for {counted(incomplete, 'photo')}.")
        if round.asks_again:
            found.append(
                f"Agreement between raters uses each photo's first {round.ratings_per_photo}"
                " ratings, as more were asked for only where those disagreed."
            )
        if data.weights is not None:
            found.append(
                "The photos are a sample stratified by automated type. Figures with an interval"
                " are weighted to the photos that it was drawn from; plain counts are the sample's."
            )
        if round.unit == Round.Unit.PERSON:
            found.append(
                "Raters rated people, so each “photo” here is a person, and their automated rating"
                " is that of one of their photos."
            )
        if is_anchored(round):
            found.append(
                "The raters' reference was chosen by ITA, which pulls them towards the machine."
            )
        if "uncalibrated" in (exposures := machine.parts(data)):
            found.append(
                f"{'Some' if len(exposures) > 1 else 'The'} automated results have no calibrated"
                " exposure, and half a stop can move an ITA by 18 degrees."
            )
        return found

    def about_intervals(self) -> str:
        unit = "subjects" if (self.data.subjects >= 0).any() else "photos, as no subjects are known"
        return (
            f"Intervals are 95% bootstrap intervals from {RESAMPLES:,} seeded resamples of {unit}."
            " They hold for these raters, not for others who might be hired."
        )


def _named(raters: list[str]) -> str:
    return listed(raters, MOST_NAMED)


def is_anchored(round: Round) -> bool:
    """Whether the swatches or exemplars were made to fit the ITA ranges."""
    has_our_swatches = round.reference == Round.Reference.SWATCHES and round.scale == "fitzpatrick"
    return has_our_swatches or (
        round.panel is not None and round.panel.source == Panel.Source.COMPOSITES
    )
