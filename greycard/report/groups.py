"""The headline figures of each group side by side, as the paper sets centre beside tail."""

from __future__ import annotations

import numpy as np

from greycard.analysis import agreement, machine, tones
from greycard.analysis.tables import Tables
from greycard.report.agreement import unanimity
from greycard.report.charts import report_charts
from greycard.report.figures import Figure, Section
from greycard.report.machine import APART
from greycard.report.numbers import Cell, estimated, exact, percent, weighted_part
from ratings.scales import Scale


def _column(data: Tables, is_measured: bool) -> dict[str, Cell | int]:
    cells: dict[str, Cell | int] = {"Photos": len(data.units)}
    cells |= {} if data.is_anonymous else {"Raters": len(data.active)}
    cells |= {label: weighted_part(part) for label, part in unanimity(data).items()}
    cells["Ordinal alpha"] = estimated(agreement.coefficient(data, "alpha_ordinal"))
    cells["Two ratings within one"] = estimated(agreement.coefficient(data, "within_one"), percent)
    if is_measured:
        cells["No automated result"] = int(np.isnan(data.ita).sum())
    for exposure, part in machine.by_exposure(data).items():
        for label, one in zip(APART, machine.apart(part), strict=True):
            cells[f"Machine ({exposure}): {label}"] = weighted_part(one)
    return cells


def section(label: str, groups: dict[str, Tables], scale: Scale, is_measured: bool) -> Section:
    columns = [_column(data, is_measured) for data in groups.values()]
    measures = dict.fromkeys(measure for column in columns for measure in column)
    shares = {name: tones.shares(data) for name, data in groups.items()}
    bars = [(name, np.array([one.value or 0 for one in some])) for name, some in shares.items()]
    undefined, title = (
        "" if groups else "there is nothing to split",
        "The tones in each group",
    )
    side_by_side = Figure(
        "groups",
        "Agreement in each group",
        "Alpha falls where a group's photos are alike in tone, so compare the plain shares too.",
        ("Measure", *groups),
        [(name, *(column.get(name, exact(None)) for column in columns)) for name in measures],
        undefined=undefined,
    )
    types = Figure(
        "group-tones",
        title,
        "Each bar is one group's photos, from the lightest type to the darkest.",
        ("Group", *scale.labels),
        [(name, *(exact(one.value, percent) for one in some)) for name, some in shares.items()],
        report_charts.stacked(title, scale, bars),
        undefined=undefined,
    )
    return Section(f"Split by {label}", [side_by_side, types])
