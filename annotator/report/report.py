"""Puts a report together."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

from annotator.report import groups, machine, matching, people, protocols, subjects
from annotator.report.data import Data
from annotator.report.figures import Section, name_of
from annotator.results import Results
from ratings.errors import GreycardError
from ratings.models import Panel, Rater, Round
from ratings.stats.bootstrap import RESAMPLES

MOST_OTHER_ROUNDS = 6


@dataclass
class Report:
    results: Results
    split: str = ""  # a key of `Data.splits`
    group: str = ""  # one of its values, to report on alone

    @cached_property
    def whole(self) -> Data:
        return Data.load(self.results)

    @cached_property
    def groups(self) -> dict[str, Data]:
        return self.whole.split(self.split) if self.split else {}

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
        found = [*people.sections(data, others), *protocols.sections(data, others)]
        found += [*machine.sections(data), *subjects.sections(data)]
        if not self.group:
            kind, _, column = self.split.partition(":")
            found += matching.sections(data, column if kind == "column" else None)
        if self.split and not self.group:
            found.insert(0, groups.section(data.splits()[self.split], self.groups, data))
        return found

    def caveats(self) -> list[str]:
        """What a reader must know before any figure."""
        results, data, round = self.results, self.data, self.results.round
        active = [
            rater for rater, own in zip(data.raters, data.ratings.T, strict=True) if own.any()
        ]
        simulated = [rater.name for rater in active if rater.kind == Rater.Kind.SIMULATED]
        incomplete = len(self.whole.photos) - results.complete_count()
        found = {
            (
                "These raters are simulated, so the figures say nothing of people:"
                f" {', '.join(simulated)}."
            ): simulated,
            "Some raters could read the results: "
            + ", ".join(name_of(rater) for rater in active if not rater.is_blind)
            + ".": not all(rater.is_blind for rater in active),
            "Left out: "
            + "; ".join(f"{r.name} ({r.exclusion})" for r in results.excluded)
            + ".": results.excluded,
            f"{incomplete:,} of the round's photos still lack ratings.": incomplete,
            (
                "The raters' reference was chosen by ITA, which pulls them towards the machine."
            ): is_anchored(round),
            "Some automated results have no calibrated exposure. They are marked, and half a stop"
            " can move them by 18 degrees.": "uncalibrated" in machine.parts(data),
        }
        return [text for text, applies in found.items() if applies]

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
