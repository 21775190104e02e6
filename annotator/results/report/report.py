"""Puts a report together."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from annotator.results.report import (
    final_labels,
    groups,
    machine,
    matching,
    people,
    protocols,
    raters,
    reference,
    subjects,
)
from annotator.results.report.data import Data
from annotator.results.report.figures import Section, counted, in_two_parts, percent
from annotator.results.rows import Results, Tally
from automation.analysis import overview
from automation.models import RoundSource
from ratings.batching import batched
from ratings.errors import GreycardError
from ratings.models import Panel, Rater, Round
from ratings.stats import agreement
from ratings.stats.bootstrap import RESAMPLES

MOST_OTHER_ROUNDS = 6


@dataclass
class Report:
    results: Results
    split: str = ""  # a key of `Data.splits`
    group: str = ""  # one of its values, to report on alone
    is_discreet: bool = False  # for a reader who may not see raters' answers to questions

    @cached_property
    def whole(self) -> Data:
        return Data.load(self.results)

    @cached_property
    def tallies(self) -> dict[int, Tally]:
        """By photo, for those that an expert has decided."""
        decided = self.results.round.items.to_rate().exclude(decisions=None)
        batches = batched(list(decided.values_list("pk", flat=True)))
        return {tally.photo: tally for batch in batches for tally in self.results.tallies(batch)}

    @cached_property
    def groups(self) -> dict[str, Data]:
        return self.whole.split(self.split, is_discreet=self.is_discreet) if self.split else {}

    @property
    def data(self) -> Data:
        if self.group and self.group not in self.groups:
            raise GreycardError(f"There is no group “{self.group}”.")
        return self.groups[self.group] if self.group else self.whole

    @cached_property
    def other_rounds(self) -> list[Data]:
        round = self.results.round
        alike = round.image_set.rounds.filter(scale=round.scale).exclude(state=Round.State.DRAFT)
        latest = alike.exclude(pk=round.pk).order_by("-pk")[:MOST_OTHER_ROUNDS]
        return [Data.load(Results(other, self.results.run)) for other in reversed(latest)]

    def sections(self) -> list[Section]:
        data = self.data
        others = [data.aligned(other) for other in self.other_rounds]
        if self.group and self.split.startswith("question:"):
            others = [other.of_raters({rater.pk for rater in data.raters}) for other in others]
        others = [other for other in others if other.ratings.any()]
        found = [*people.sections(data), *raters.sections(data, others)]
        found += [] if data.hides_raters else final_labels.sections(data, self.tallies)
        found += [*protocols.sections(data, others), *machine.sections(data)]
        kind, _, name = self.split.partition(":")
        column = name if kind == "column" and not self.group else None
        found += [*reference.sections(data, column), *subjects.sections(data)]
        if not self.group:
            found += matching.sections(data, column)
        if self.split and not self.group:
            found.insert(0, groups.section(data.splits()[self.split], self.groups, data))
        return found

    def headlines(self) -> list[tuple[str, str, str]]:
        """The figures that most readers want: each one's name, value and small print."""
        data = self.data
        alpha = data.estimate(agreement.krippendorff_alpha(data.for_agreement.counts, "ordinal"))
        near = data.estimate(agreement.pairwise(data.for_agreement.counts, 1))
        rated = f"by {counted(len(data.active_raters), 'rater')}"
        found = [
            ("Photos rated", f"{data.ratings.any(1).sum():,}", rated),
            ("Ordinal alpha", *in_two_parts(alpha)),
            ("Raters within one type", *in_two_parts(near, percent)),
        ]
        for exposure, part in machine.parts(data).items():
            near = part.estimate(agreement.within(part.automated, part.consensus, 1))
            value, interval = in_two_parts(near, percent)
            detail = f"{interval}; {exposure}"
            detail += "; flattered by cuts fitted to these photos" * machine.has_own_cuts(data)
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
        if names := ", ".join(r.name for r in active if r.kind == Rater.Kind.SIMULATED):
            found.append(
                f"These raters are simulated, so the figures say nothing of people: {names}."
            )
        if names := ", ".join(rater.name for rater in active if not rater.is_blind):
            found.append(f"These raters were not blind, as they could read the results: {names}.")
        if names := "; ".join(f"{rater.name} ({rater.exclusion})" for rater in results.excluded):
            found.append(f"Left out: {names}.")
        if results.withdrawals:
            found.append(f"Left out, as they withdrew: {counted(results.withdrawals, 'rater')}.")
        incomplete = len(self.whole.photos) - results.complete_count()
        if incomplete and not round.is_imported:  # an import wants no more than it has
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


def is_anchored(round: Round) -> bool:
    """Whether the swatches or exemplars were made to fit the ITA ranges."""
    has_our_swatches = round.reference == Round.Reference.SWATCHES and round.scale == "fitzpatrick"
    return has_our_swatches or (
        round.panel is not None and round.panel.source == Panel.Source.COMPOSITES
    )
