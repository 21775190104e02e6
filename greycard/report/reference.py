"""The machine and the consensus against an instrument, or against people's own word."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from greycard.analysis import machine
from greycard.analysis.tables import Tables
from greycard.report.charts import reference_charts, report_charts
from greycard.report.figures import Figure, Section
from greycard.report.numbers import Cell, Style, degrees, estimated, number, part_of, percent
from greycard.report.record import Record, Reference
from ratings.errors import GreycardError
from ratings.reading.groups import groups_of
from ratings.stats import measurements
from ratings.stats.bootstrap import Array
from ratings.writing import counted

_ERRORS = ("Photos", "Bias", "Mean absolute error")


@dataclass(frozen=True)
class Comparison:
    """Each array has a value for every photo of `data`, with NaN where there is none."""

    data: Tables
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
        estimate, gaps = self.data.sample.estimate, self.gaps
        both = np.isfinite(gaps)
        rows: dict[str, Cell] = {
            "Photos with both": part_of(int(both.sum()), len(both)),
            "ICC(2, 1)": estimated(
                estimate(measurements.icc_with_reference(self.measured, self.reference))
            ),
            f"Mean absolute error ({self.unit})": estimated(
                estimate(measurements.mean(np.abs(gaps))), self.style
            ),
        }
        if self.unit == "types":
            for label, most in (("Same type", 0), ("Within one type", 1)):
                hits = np.where(both, np.abs(gaps) <= most, np.nan)
                rows[label] = estimated(estimate(measurements.mean(hits)), percent)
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
            "Upper limit": self.data.sample.estimate(measurements.limit_of_agreement(gaps, 1)),
            "Bias": self.data.sample.estimate(measurements.mean(gaps)),
            "Lower limit": self.data.sample.estimate(measurements.limit_of_agreement(gaps, -1)),
        }
        figure.rows = [(label, estimated(level, self.style)) for label, level in found.items()]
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
                bias, size = (
                    self.data.sample.estimate(measurements.mean(x)) for x in (gaps, abs(gaps))
                )
                rows.append((label, count, estimated(bias, style), estimated(size, style)))
                drawn.append((label, bias))
        figure.rows = rows
        figure.chart = report_charts.intervals(f"Bias ({self.unit})", drawn, None, style)
        return figure


def _or_nan(types: Array) -> Array:
    return np.where(types > 0, types, np.nan)


def _comparisons(data: Tables, record: Record, key: str, reference: Reference) -> list[Comparison]:
    values, ranges, slug = data.units[key].to_numpy(), reference.ranges, key.replace("_", "-")
    automated: Any = _or_nan(ranges.types_of(data.ita)) if ranges else None
    if scale := reference.scale:
        types, unit, ours = values, "types", automated
        note = f"The reference is on the {scale.name} scale, and the round on {data.scale.name}."
        notes = (note,) * (scale != data.scale)
    else:
        assert ranges is not None
        scale, unit, ours = ranges.scale, "degrees", data.ita
        types = _or_nan(ranges.types_of(values))
        notes = (f"The reference is typed by {ranges.title}, on the {scale.name} scale.",)
    tones, found = {scale.title(value): types == value for value in scale.values}, []
    for exposure, part in machine.by_exposure(data).items() if ours is not None else ():
        own = np.where(data.units.index.isin(part.units.index), ours, np.nan)
        about = (str(record.repeats[exposure]),) if exposure in record.repeats else ()
        name = f"Machine, {exposure}"
        found.append(Comparison(data, f"{slug}-{exposure}", name, unit, own, values, tones, about))
    # Types on another scale give nothing that the consensus could be compared with.
    fused = _or_nan(data.consensus * (data.scale == scale))
    return [
        *found,
        Comparison(data, f"{slug}-consensus", "Consensus", "types", fused, types, tones, notes),
    ]


def sections(data: Tables, record: Record, split: str | None) -> list[Section]:
    """Errors are given by body site, where the set has such a column, and by the `split` column."""
    columns, found = {}, []
    for column in filter(None, (record.site_column, split) if record.references else ()):
        with suppress(GreycardError):  # too many values to list
            columns[column] = groups_of(data.cells(column), column)
    for key, reference in record.references.items():
        compared = _comparisons(data, record, key, reference)
        figures = [figure for one in compared for figure in one.figures(columns)]
        unread = list(filter(None, data.units[f"{key}_unread"]))
        for figure in figures if unread else ():
            warning = (
                f"Left out: {counted(len(unread), 'photo')} whose reference cannot be read or is"
                f" out of range, such as “{unread[0]}”"
            )
            figure.notes.append(f"{warning}.")
            figure.undefined += f". {warning}" if figure.undefined else ""
        what = "self-report" if reference.scale else "the instrument"
        found.append(Section(f"Against {what} ({', '.join(reference.columns)})", figures))
    return found
