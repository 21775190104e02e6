"""The headline figures of each group side by side, as the paper sets centre beside tail."""

from __future__ import annotations

from collections import defaultdict

import numpy as np

from annotator.results.charts import report_charts
from annotator.results.report import machine, people
from annotator.results.report.data import Data
from annotator.results.report.figures import Figure, Section, percent, share_of, written
from ratings.stats import agreement


def _column(data: Data) -> dict[str, str]:
    def shares(counts: dict[str, int], prefix: str = "") -> dict[str, str]:
        total = sum(counts.values())
        return {prefix + label: f"{n:,} ({share_of(n, total)})" for label, n in counts.items()}

    cells = {"Photos": f"{len(data.photos):,}", "Raters": f"{len(data.active_raters):,}"}
    first = data.for_agreement
    cells |= shares(people.unanimity(first))
    alpha = data.estimate(agreement.krippendorff_alpha(first.counts, "ordinal"))
    near = data.estimate(agreement.pairwise(first.counts, 1))
    cells |= {"Ordinal alpha": written(alpha), "Two ratings within one": written(near, percent)}
    if data.run:
        cells["No automated result"] = f"{np.isnan(data.ita).sum():,}"
        for name, part in machine.parts(data).items():
            cells |= shares(machine.apart(part), f"Machine ({name}): ")
    return cells


def section(label: str, groups: dict[str, Data], whole: Data) -> Section:
    rows: dict[str, dict[str, str]] = defaultdict(dict)
    for name, data in groups.items():
        for measure, cell in _column(data).items():
            rows[measure][name] = cell
    scale = whole.scale
    tones = [
        (name, agreement.count_types(d.consensus[None], scale.size)[0])
        for name, d in groups.items()
    ]
    figures = [
        Figure(
            "groups",
            "Agreement in each group",
            (
                "Alpha falls where a group's photos are alike in tone, so compare the plain"
                " shares too."
            ),
            ("Measure", *groups),
            [
                (measure, *(cells.get(name, "–") for name in groups))
                for measure, cells in rows.items()
            ],
            undefined="" if groups else "there is nothing to split",
        ),
        Figure(
            "group-tones",
            "Consensus types in each group",
            "Each bar is one group's photos, from the lightest type to the darkest.",
            ("Group", *scale.labels, "No consensus"),
            [
                (name, *map("{:,}".format, counts), f"{len(groups[name].photos) - counts.sum():,}")
                for name, counts in tones
            ],
            report_charts.stacked("Consensus types in each group", scale, tones),
            undefined="" if groups else "there is nothing to split",
        ),
    ]
    return Section(f"Split by {label}", figures)
