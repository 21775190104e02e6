"""A series of rounds as one report, with the counterparts of the paper's figures.

The paper is Krishnapriya, King and Bowyer (2021), and its figures keep their numbers here.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from annotator.results.charts import report_charts
from annotator.results.report import chroma, machine, people, protocols, raters
from annotator.results.report.data import Data
from annotator.results.report.figures import Figure, Section, name_of, percent, share_of, written
from annotator.results.report.report import Report
from annotator.results.rows import Results
from ratings.errors import GreycardError
from ratings.models import Round, Series
from ratings.reading.groups import BOTH_REGIONS
from ratings.stats import agreement

# By region: from its first round, all three agree, two agree and all differ; and from its third,
# the machine's distances from the consensus.
PAPER_UNANIMITY = {"centre": (352, 586, 44), "tail": (302, 602, 63)}
PAPER_DISTANCES = {"centre": (550, 395, 28, 3), "tail": (530, 405, 29, 1)}
THEIRS = "Krishnapriya et al."
MOST_RATERS = 6


@dataclass
class SeriesReport:
    series: Series
    column: str = ""  # of the metadata, in place of the regions of a pair sample
    by_code: bool = False

    @cached_property
    def reports(self) -> list[Report]:
        begun = self.series.rounds.exclude(state=Round.State.DRAFT)
        if not begun:
            raise GreycardError("None of these rounds has opened yet, so there is no report.")
        return [Report(Results(round), by_code=self.by_code) for round in begun]

    @cached_property
    def last(self) -> Report:
        """The last round that has ratings. The machine is set against it, as in the paper."""
        rated = [report for report in self.reports if len(report.whole.ratings)]
        return (rated or self.reports)[-1]

    @cached_property
    def region_column(self) -> str:
        """The latest column that says of these photos which region they were drawn from."""
        rows, regions = self.last.whole.metadata(), {"centre", "tail", BOTH_REGIONS}
        columns = reversed(self.last.results.round.image_set.columns)
        found = (name for name in columns if rows and all(r.get(name) in regions for r in rows))
        return self.column or next(found, "")

    @cached_property
    def parts(self) -> dict[Round, dict[str, Data]]:
        """By round, then by region."""
        split = f"column:{self.region_column}"
        return {
            report.results.round: report.whole.split(split)
            if self.region_column
            else {"": report.whole}
            for report in self.reports
        }

    def _each(self) -> Iterator[tuple[str, Data]]:
        for round, regions in self.parts.items():
            for region, data in regions.items():
                yield _label(round.name, region), data

    def caveats(self) -> list[str]:
        """The last round's, and any more that the others have."""
        found = dict.fromkeys(self.last.caveats())
        for report in self.reports:
            more = [text for text in report.caveats() if text not in found]
            found |= dict.fromkeys(f"{report.results.round}: {text}" for text in more)
        return list(found)

    def sections(self) -> list[Section]:
        last, regions = self.last.whole, self.parts[self.last.results.round]
        by_people = [self._distributions(), self._unanimity(), self._pairs()]
        found = [Section("The raters", by_people)]
        wholes = [report.whole for report in self.reports if len(report.whole.ratings)]
        if changes := [_against(*pair) for pair in pairwise(wholes) if _is_alike(*pair)]:
            found.append(Section("Round against round", changes))
        by_machine = chroma.figures(last)
        for exposure, part in machine.parts(last).items():
            by_type = machine.ita_by_type(part, part.ranges)
            by_type.title += f", {exposure} (their Figure 7)"
            by_type.notes.append(f"{THEIRS} found that the types' ranges of ITA overlap widely.")
            by_type.slug += f"-{exposure}"
            by_machine += [by_type, _distances(regions, exposure)]
        if by_machine:
            found.append(Section(f"The automated rating, against “{last.round}”", by_machine))
        return found

    def figures(self) -> Iterator[Figure]:
        return (figure for section in self.sections() for figure in section.figures)

    def _distributions(self) -> Figure:
        last, rows = self.last.whole, []
        shown = [last.raters[place] for place in last.ratings.busiest(MOST_RATERS)]
        for rater in shown:
            for label, data in self._each():
                if rater in data.active_raters and data.scale == last.scale:
                    own = data.ratings.column(data.raters.index(rater))
                    rows.append((f"{name_of(rater)}: {label}", raters.type_counts(own, data)))
        figure = raters.distribution_figure(last, "Each rater's types (their Figure 3)", rows)
        figure.notes.append(
            f"{THEIRS} found that raters centre their ratings differently, with exemplars too."
        )
        if len(shown) < len(last.active_raters):
            figure.notes.append(f"The {len(shown)} busiest of {len(last.active_raters):,} raters.")
        return figure

    def _unanimity(self) -> Figure:
        counts = {}
        for label, data in self._each():
            found = people.unanimity(data.for_agreement)
            agreeing = found["All agree"], found["A majority agrees"]
            counts[label] = (*agreeing, sum(found.values()) - sum(agreeing))
        is_rated = any(map(any, counts.values()))
        counts |= {f"{THEIRS}, round 1, {name}": some for name, some in PAPER_UNANIMITY.items()}
        return Figure(
            "unanimity",
            "Do all raters agree?",
            "Photos by how far their raters agree. Theirs had three raters.",
            ("Round", "Photos", "All agree", "A majority agrees", "No majority"),
            _with_shares(counts),
            undefined="" if is_rated else people.NEEDS_TWO,
        )

    def _pairs(self) -> Figure:
        rows, drawn = [], {}
        for round, regions in self.parts.items():
            for region, whole in regions.items():
                data = whole.for_agreement
                for pair, first, second in people.rater_pairs(data)[0][:MOST_RATERS]:
                    found = [data.estimate(agreement.within(first, second, w)) for w in (0, 1)]
                    label = f"{pair}: {_label(round.name, region)}"
                    rows.append((label, *(written(share, percent) for share in found)))
                    if round == self.last.results.round:
                        drawn[_label(pair, region)] = [share.value or 0 for share in found]
        shares = {name: [x[w] for x in drawn.values()] for w, name in enumerate(_CLOSENESS)}
        return Figure(
            "pairs",
            "Each pair of raters (their Figure 4)",
            f"The chart is of “{self.last.results.round}”; the table has every round.",
            ("Raters", *_CLOSENESS),
            [*rows, (f"{THEIRS}, round 3, every pair", "–", "89% or more")],
            report_charts.side_by_side("Share of the photos that both rated", list(drawn), shares),
            undefined="" if rows else people.NEEDS_TWO,
        )


_CLOSENESS = ("Same type", "Within one type")


def _label(name: str, region: str) -> str:
    return f"{name}, {region}" if region else name


def _with_shares(counts: Mapping[str, tuple[int, ...]]) -> list[tuple[str, ...]]:
    return [
        (label, f"{sum(some):,}", *(f"{n:,} ({share_of(n, sum(some))})" for n in some))
        for label, some in counts.items()
        if any(some)
    ]


def _is_alike(first: Data, second: Data) -> bool:
    return first.scale == second.scale


def _against(earlier: Data, later: Data) -> Figure:
    figure = protocols.against(later, later.aligned(earlier))
    figure.slug = f"round-{later.round.pk}-against-{earlier.round.pk}"
    figure.title = f"“{later.round}” against “{earlier.round}”"
    figure.notes.append(
        f"{THEIRS} found that exemplars did not raise agreement, and correction raised it a little."
    )
    return figure


def _distances(regions: Mapping[str, Data], exposure: str) -> Figure:
    counts: dict[str, tuple[int, ...]] = {}
    for region, data in regions.items():
        if part := machine.parts(data).get(exposure):
            counts[_label("This study", region)] = tuple(machine.apart(part).values())
    is_rated = any(map(any, counts.values()))
    counts |= {f"{THEIRS}, {name}": some for name, some in PAPER_DISTANCES.items()}
    shares = {
        name: (np.array(some) / sum(some)).tolist() for name, some in counts.items() if any(some)
    }
    notes = [f"{THEIRS} seem to have chosen their cuts on the photos that they report on."]
    if any(map(machine.has_own_cuts, regions.values())):
        notes.append("This study's cuts were fitted on these photos, which flatters it.")
    return Figure(
        f"distances-{exposure}",
        f"The automated type's distance from the consensus, {exposure} (their Figure 8)",
        "Their photos were mugshots of African-American men, on an 18% grey backdrop.",
        ("Photos of", "Photos", *machine.APART),
        _with_shares(counts),
        report_charts.side_by_side("Share of the photos", machine.APART, shares),
        notes,
        "" if is_rated else "no photo has both a consensus and an automated type",
    )
