"""A series of rounds as one report, with the counterparts of the paper's figures.

The paper is Krishnapriya, King and Bowyer (2021), and its figures keep their numbers here.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

from greycard.analysis import agreement, machine, tones
from greycard.analysis.estimates import Part
from greycard.analysis.tables import Tables
from greycard.report import chroma, raters
from greycard.report.agreement import NEEDS_TWO, against
from greycard.report.charts import report_charts
from greycard.report.figures import Figure, Section
from greycard.report.machine import APART, HELD_OUT, ita_by_type
from greycard.report.numbers import Cell, estimated, exact, percent, weighted_part
from greycard.report.report import Report
from ratings.reading.groups import BOTH_REGIONS
from ratings.stats.bootstrap import Array

# By region: from its first round, all three agree, two agree and all differ; and from its third,
# the machine's distances from the consensus.
PAPER_UNANIMITY = {"centre": (352, 586, 44), "tail": (302, 602, 63)}
PAPER_DISTANCES = {"centre": (550, 395, 28, 3), "tail": (530, 405, 29, 1)}
THEIRS = "Krishnapriya et al."
MOST_RATERS = 6
_CLOSENESS = ("Same type", "Within one type")


def last_of(reports: Sequence[Report]) -> Report:
    """The last round that has ratings. The machine is set against it, as in the paper."""
    return ([report for report in reports if len(report.whole.votes)] or reports)[-1]


@dataclass
class SeriesReport:
    reports: Sequence[Report]
    column: str  # of the metadata, in place of the regions of a pair sample
    skin: Mapping[str, Array] | None  # see `chroma.figures`; None unless faces were measured

    @property
    def last(self) -> Report:
        return last_of(self.reports)

    @cached_property
    def region_column(self) -> str:
        """The latest column that says of these photos which region they were drawn from."""
        data, regions = self.last.whole, {"centre", "tail", BOTH_REGIONS}
        columns = reversed(self.last.record.columns if len(data.units) else [])
        return self.column or next((one for one in columns if set(data.cells(one)) <= regions), "")

    def _regions(self, report: Report) -> dict[str, Tables]:
        column = self.region_column
        return report.split_by(f"column:{column}") if column else {"": report.whole}

    @cached_property
    def parts(self) -> list[tuple[str, str, Tables]]:
        """Each round in each region: its label, the region, and its tables."""
        each = (item for report in self.reports for item in self._regions(report).items())
        return [(_label(data.name, region), region, data) for region, data in each]

    def caveats(self) -> list[str]:
        """The last round's, and any more that the others have."""
        found = dict.fromkeys(self.last.caveats())
        for report in self.reports:
            more = [text for text in report.caveats() if text not in found]
            found |= dict.fromkeys(f"{report.whole.name}: {text}" for text in more)
        return list(found)

    def sections(self) -> list[Section]:
        last = self.last.whole
        found = [Section("The raters", [self._distributions(), self._unanimity(), self._pairs()])]
        rated = [report.whole for report in self.reports if len(report.whole.votes)]
        if changes := [_against(a, b) for a, b in pairwise(rated) if a.scale == b.scale]:
            found.append(Section("Round against round", changes))
        by_machine = [] if self.skin is None else chroma.figures(self.skin)
        for exposure, part in machine.by_exposure(last).items():
            by_type = ita_by_type(part, part.ranges)
            by_type.title += f", {exposure} (their Figure 7)"
            by_type.notes.append(f"{THEIRS} found that the types' ranges of ITA overlap widely.")
            by_type.slug += f"-{exposure}"
            by_machine += [by_type, self._distances(exposure)]
        if by_machine:
            found.append(Section(f"The automated rating, against “{last.name}”", by_machine))
        return found

    def figures(self) -> Iterator[Figure]:
        return (figure for section in self.sections() for figure in section.figures)

    def _distributions(self) -> Figure:
        last = self.last.whole
        shown = last.busiest(MOST_RATERS).title
        rows = [
            (f"{title}: {label}", tones.counts(data, data.column(rater)))
            for rater, title in shown.items()
            for label, _, data in self.parts
            if rater in data.active.index and data.scale == last.scale
        ]
        figure = raters.distribution_figure(last, "Each rater's types (their Figure 3)", rows)
        figure.notes.append(
            f"{THEIRS} found that raters centre their ratings differently, with exemplars too."
        )
        if len(shown) < len(last.active):
            figure.notes.append(f"The {len(shown)} busiest of {len(last.active):,} raters.")
        return figure

    def _unanimity(self) -> Figure:
        counts: dict[str, Sequence[Part]] = {}
        for label, _, data in self.parts:
            every, most, some, none = agreement.unanimity(data).values()
            counts[label] = (
                every,
                most,
                Part(some.n + none.n, (some.share or 0) + (none.share or 0)),
            )
        is_rated = bool(_with_shares(counts))
        counts |= _theirs(f"{THEIRS}, round 1", PAPER_UNANIMITY)
        return Figure(
            "unanimity",
            "Do all raters agree?",
            "Photos by how far their raters agree. Theirs had three raters.",
            ("Round", "Photos", "All agree", "A majority agrees", "No majority"),
            _with_shares(counts),
            undefined="" if is_rated else NEEDS_TWO,
        )

    def _pairs(self) -> Figure:
        rows, drawn = [], {}
        for label, region, data in self.parts:
            for pair in agreement.pairs(data)[:MOST_RATERS]:
                names = " and ".join(data.raters.title[[*pair.raters]])
                found = [pair.estimates[name] for name in agreement.CLOSENESS]
                rows.append((f"{names}: {label}", *(estimated(one, percent) for one in found)))
                if data.round == self.last.whole.round:
                    drawn[_label(names, region)] = [share.value or 0 for share in found]
        shares = {name: [x[w] for x in drawn.values()] for w, name in enumerate(_CLOSENESS)}
        return Figure(
            "pairs",
            "Each pair of raters (their Figure 4)",
            f"The chart is of “{self.last.whole.name}”; the table has every round.",
            ("Raters", *_CLOSENESS),
            [
                *rows,
                (f"{THEIRS}, round 3, the least of any pair", exact(None), exact(0.89, percent)),
            ],
            report_charts.side_by_side("Share of the photos that both rated", list(drawn), shares),
            undefined="" if rows else NEEDS_TWO,
        )

    def _distances(self, exposure: str) -> Figure:
        counts: dict[str, Sequence[Part]] = {}
        for region, data in self._regions(self.last).items():
            if part := machine.by_exposure(data).get(exposure):
                counts[_label("This study", region)] = machine.apart(part)
        is_rated = bool(_with_shares(counts))
        counts |= _theirs(THEIRS, PAPER_DISTANCES)
        shares = {name: [one.share or 0 for one in some] for name, some in counts.items()}
        notes = [f"{THEIRS} seem to have chosen their cuts on the photos that they report on."]
        if self.last.record.has_own_cuts:
            notes.append(HELD_OUT)
        return Figure(
            f"distances-{exposure}",
            f"The automated type's distance from the consensus, {exposure} (their Figure 8)",
            "Their photos were mugshots of African-American men, on an 18% grey backdrop.",
            ("Photos of", "Photos", *APART),
            _with_shares(counts),
            report_charts.side_by_side("Share of the photos", APART, shares),
            notes,
            "" if is_rated else "no photo has both a consensus and an automated type",
        )


def _label(name: str, region: str) -> str:
    return f"{name}, {region}" if region else name


def _theirs(name: str, counts: Mapping[str, Sequence[int]]) -> dict[str, Sequence[Part]]:
    return {
        _label(name, key): [Part(n, n / sum(some)) for n in some] for key, some in counts.items()
    }


def _with_shares(counts: Mapping[str, Sequence[Part]]) -> list[tuple[str | int | Cell, ...]]:
    return [
        (label, total, *map(weighted_part, some))
        for label, some in counts.items()
        if (total := sum(one.n for one in some))
    ]


def _against(earlier: Tables, later: Tables) -> Figure:
    figure = against(later, earlier)
    figure.slug = f"round-{later.round}-against-{earlier.round}"
    figure.title = f"“{later.name}” against “{earlier.name}”"
    figure.notes.append(
        f"{THEIRS} found that exemplars did not raise agreement, and correction raised it a little."
    )
    return figure
