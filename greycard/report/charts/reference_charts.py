"""Scatter plots of a measurement against a reference."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from greycard.report.charts.chart import ACCENT, INK, MUTED, Chart, plain
from greycard.report.charts.report_charts import legend_above
from ratings.stats.bootstrap import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_CELLS = 60  # along each axis; photos in one cell share a dot, so a chart stays small for any set


def _dots(axes: Axes, across: Array, up: Array, labels: tuple[str, str]) -> None:
    places = np.array([across, up])
    cells = np.rint(places * _CELLS / np.maximum(np.ptp(places, 1, keepdims=True), 1))
    _, cell_of, counts = np.unique(cells, axis=1, return_inverse=True, return_counts=True)
    x, y = (np.bincount(cell_of.ravel(), some) / counts for some in places)
    sizes = np.maximum(5, counts * min(18, 400 / counts.max()))
    name = "Photos, by area" if counts.max() > 1 else "Photo"
    axes.scatter(x, y, sizes, ACCENT, alpha=0.55, linewidths=0, label=name)
    axes.set(xlabel=plain(labels[0], 60), ylabel=plain(labels[1], 44))
    axes.locator_params(integer=True)
    axes.margins(0.1)
    axes.grid()


def scatter(name: str, unit: str, measured: Array, reference: Array) -> Chart:
    def draw(axes: Axes) -> None:
        ends = [min(measured.min(), reference.min()), max(measured.max(), reference.max())]
        _dots(axes, reference, measured, (f"Reference ({unit})", f"{name} ({unit})"))
        axes.plot(ends, ends, "--", color=MUTED, linewidth=0.8, label="Equal")
        legend_above(axes, 2)

    return Chart(f"{name} against the reference", 3.6, draw, 4.6)


def bland_altman(
    name: str, unit: str, measured: Array, reference: Array, lines: Mapping[str, float]
) -> Chart:
    def draw(axes: Axes) -> None:
        labels = (f"Mean of the two ({unit})", f"{name} minus reference ({unit})")
        _dots(axes, (measured + reference) / 2, measured - reference, labels)
        for label, level in lines.items():
            line = "-" if label == "Bias" else "--"
            axes.axhline(level, color=INK, linestyle=line, linewidth=0.8, label=label)
        legend_above(axes, 4)

    return Chart(f"Bland-Altman plot: {name.lower()}", 3.6, draw, 4.6)
