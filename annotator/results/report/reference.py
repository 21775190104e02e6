"""The machine and the consensus against an instrument, or against people's own word."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from annotator.results.charts import reference_charts, report_charts
from annotator.results.report import machine
from annotator.results.report.data import Data
from annotator.results.report.figures import (
    Figure,
    Section,
    Style,
    degrees,
    number,
    percent,
    written,
)
from automation.analysis import references
from automation.vision.ranges import PAPER, Ranges
from ratings.errors import GreycardError
from ratings.reading.groups import groups_of
from ratings.scales import SCALES, Scale
from ratings.stats import measurements
from ratings.stats.bootstrap import Array
from ratings.writing import counted

_ERRORS = ("Photos", "Bias", "Mean absolute error")


@dataclass(frozen=True)
class Comparison:
    """Each array has a value for every photo of `data`, with NaN where there is none."""

    data: Data
    slug: str
    name: str
    unit: str  # degrees or types
    measured: Array
    reference: Array
    tones: dict[str, Array]  # a mask for each type of the reference
    notes: tuple[str, ...] = ()

    @property
    def gaps(self) -> Array:
        return np.asarray(self.measured - self.reference)

    @property
    def style(self) -> Style:
        return degrees if self.unit == "degrees" else number

    @property
    def direction(self) -> str:
        side = "lighter" if self.unit == "degrees" else "darker"
        return f"In {self.unit}; above zero is {side} than the reference."

    def figure(self, slug: str, title: str, reading: str, header: tuple[str, ...]) -> Figure:
        title = f"{self.name}: {title}"
        return Figure(f"{self.slug}-{slug}", title, reading, header, notes=list(self.notes))

    def figures(self, columns: dict[str, dict[str, Array]]) -> list[Figure]:
        if not np.isfinite(self.gaps).any():
            return [replace(self.agreement(), undefined="no photo has both values")]
        by_tone = self.errors("tone", "the reference's type", self.tones)
        by_tone.notes.append(
            "Any error in the reference makes its lightest photos seem to read dark, and its"
            " darkest light."
        )
        by_column = [
            self.errors(f"column-{position}", column, groups)
            for position, (column, groups) in enumerate(columns.items())
        ]
        return [self.agreement(), self.bland_altman(), by_tone, *by_column]

    def agreement(self) -> Figure:
        reading = "On the dashed line the two agree. This ICC counts a constant bias against them."
        figure = self.figure("scatter", "agreement", reading, ("Measure", "Value"))
        estimate, gaps = self.data.estimate, self.gaps
        both = np.isfinite(gaps)
        rows = {
            "Photos with both": f"{both.sum():,} of {len(both):,}",
            "ICC(2, 1)": written(
                estimate(measurements.icc_with_reference(self.measured, self.reference))
            ),
            f"Mean absolute error ({self.unit})": written(
                estimate(measurements.mean(np.abs(gaps))), self.style
            ),
        }
        if self.unit == "types":
            for label, most in (("Same type", 0), ("Within one type", 1)):
                hits = np.where(both, np.abs(gaps) <= most, np.nan)
                rows[label] = written(estimate(measurements.mean(hits)), percent)
        figure.rows = list(rows.items())
        if both.any():
            pairs = self.measured[both], self.reference[both]
            figure.chart = reference_charts.scatter(self.name, self.unit, *pairs)
        return figure

    def bland_altman(self) -> Figure:
        reading = f"About 95% of photos lie between the limits. {self.direction}"
        figure = self.figure("bland-altman", "bias and limits", reading, ("Measure", "Value"))
        gaps, both = self.gaps, np.isfinite(self.gaps)
        found = {
            "Upper limit": self.data.estimate(measurements.limit_of_agreement(gaps, 1)),
            "Bias": self.data.estimate(measurements.mean(gaps)),
            "Lower limit": self.data.estimate(measurements.limit_of_agreement(gaps, -1)),
        }
        figure.rows = [(label, written(level, self.style)) for label, level in found.items()]
        lines = {label: level.value for label, level in found.items() if level.value is not None}
        figure.chart = reference_charts.bland_altman(
            self.name, self.unit, self.measured[both], self.reference[both], lines
        )
        return figure

    def errors(self, slug: str, by: str, groups: dict[str, Array]) -> Figure:
        figure = self.figure(f"by-{slug}", f"error by {by}", self.direction, ("Group", *_ERRORS))
        rows, drawn, style = [], [], self.style
        for label, chosen in groups.items():
            gaps = np.where(chosen, self.gaps, np.nan)
            if count := np.isfinite(gaps).sum():
                bias, size = (self.data.estimate(measurements.mean(x)) for x in (gaps, abs(gaps)))
                rows.append((label, f"{count:,}", written(bias, style), written(size, style)))
                drawn.append((label, bias))
        figure.rows = rows
        figure.chart = report_charts.intervals(f"Bias ({self.unit})", drawn, None, style)
        return figure


def _or_nan(types: Array) -> Array:
    return np.where(types > 0, types, np.nan)


def _types_of(angles: Array, ranges: Ranges) -> Array:
    return np.array([np.nan if np.isnan(ita) else ranges.type_of(ita) for ita in angles.tolist()])


def _tones(types: Array, scale: Scale) -> dict[str, Array]:
    return {scale.title(value): types == value for value in scale.values}


def _of_machine(
    data: Data, slug: str, unit: str, values: Array, reference: Array, tones: dict[str, Array]
) -> list[Comparison]:
    """One for calibrated results and one for the others, which must not be pooled."""
    return [
        Comparison(
            data,
            f"{slug}-{exposure}",
            f"Machine, {exposure}",
            unit,
            np.where(data.calibrated == (exposure == "calibrated"), values, np.nan),
            reference,
            tones,
            tuple(machine.repeatability_notes(data, exposure)),
        )
        for exposure in machine.parts(data)
    ]


def _against_instrument(data: Data, angles: Array) -> list[Comparison]:
    ranges = data.ranges or (data.run.ranges if data.run else PAPER)
    types = _types_of(angles, ranges)
    tones = _tones(types, ranges.scale)
    found = _of_machine(data, "instrument", "degrees", data.ita, angles, tones)
    # Cuts for another scale give nothing that the consensus could be compared with.
    types = types if ranges.scale == data.scale else np.full(len(types), np.nan)
    note = f"The reference is typed by {ranges.title}, on the {ranges.scale.name} scale."
    people = Comparison(
        data,
        "instrument-consensus",
        "Consensus",
        "types",
        _or_nan(data.consensus),
        types,
        tones,
        (note,),
    )
    return [*found, people]


def _against_types(data: Data, types: Array, scale: Scale) -> list[Comparison]:
    tones, found = _tones(types, scale), []
    if data.run and (ranges := data.run.ranges_for(scale)):
        automated = _types_of(data.ita, ranges)
        found = _of_machine(data, "own-type", "types", automated, types, tones)
    note = f"The reference is on the {scale.name} scale, and the round on {data.scale.name}."
    consensus = _or_nan(data.consensus * (data.scale == scale))
    notes = () if data.scale == scale else (note,)
    return [
        *found,
        Comparison(
            data, "own-type-consensus", "Consensus", "types", consensus, types, tones, notes
        ),
    ]


def sections(data: Data, split: str | None) -> list[Section]:
    """Errors are given by body site, where the set has such a column, and by the `split` column."""
    image_set = data.round.image_set
    reference = references.of_set(image_set)
    if not reference.columns:
        return []
    rows, columns = data.metadata(), {}
    for column in filter(None, (references.site_column(image_set), split)):
        with suppress(GreycardError):  # too many values to list
            columns[column] = groups_of([row.get(column, "") for row in rows], column)

    def section(title: str, comparisons: list[Comparison], unread: list[str]) -> Section:
        figures = [figure for one in comparisons for figure in one.figures(columns)]
        if unread:
            warning = (
                f"Left out: {counted(len(unread), 'photo')} whose reference cannot be read or is"
                f" out of range, such as “{unread[0]}”."
            )
            for figure in figures:
                figure.notes.append(warning)
                figure.undefined += f". {warning[:-1]}" if figure.undefined else ""
        return Section(title, figures)

    found = []
    if reference.instrument:
        angles, unread = reference.angles(rows)
        title = f"Against the instrument ({', '.join(reference.instrument)})"
        found.append(section(title, _against_instrument(data, angles), unread))
    if reference.type:
        types, unread = reference.types(rows)
        comparisons = _against_types(data, types, SCALES[reference.scale])
        found.append(section(f"Against self-report ({reference.type})", comparisons, unread))
    return found
