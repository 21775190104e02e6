"""Charts along the ITA scale, with light on the left as on the raters' scale."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import TYPE_CHECKING, Any

import numpy as np

from automation.vision.ranges import Ranges
from greycard.report.charts.chart import ACCENT, CENTRED, INK, MUTED, PALE, Chart, ink_on, plain
from greycard.report.charts.report_charts import height_of, label_rows, legend_above
from greycard.report.numbers import degrees
from ratings.stats.bootstrap import Array
from ratings.writing import counted

if TYPE_CHECKING:
    from matplotlib.axes import Axes

LIMIT, BIN = 90, 5
WIDE = 7.2  # inches


def _draw_scale(axes: Axes, ranges: Ranges | None) -> None:
    """The ITA axis. With cuts, the types lie along the top as swatches."""
    from matplotlib.patches import Rectangle
    from matplotlib.transforms import ScaledTranslation, blended_transform_factory

    axes.set_xlim(LIMIT, -LIMIT)
    axes.set_xlabel("ITA (degrees)")
    if ranges is None:
        return
    inches_above = axes.figure.dpi_scale_trans + ScaledTranslation(0, 1, axes.transAxes)  # type: ignore[arg-type]
    along: dict[str, Any] = {
        "transform": blended_transform_factory(axes.transData, inches_above),
        "clip_on": False,
    }
    axes.set_title(" ", pad=10)  # makes room for them
    edges = np.clip([LIMIT, *ranges.cuts, -LIMIT], -LIMIT, LIMIT).tolist()
    steps = zip(pairwise(edges), ranges.scale.labels, ranges.scale.swatches, strict=True)
    for (left, right), label, swatch in steps:
        axes.add_artist(Rectangle((right, 0), left - right, 0.2, facecolor=swatch, **along))
        if left - right > 2.6 * len(label):
            axes.text((left + right) / 2, 0.1, plain(label), c=ink_on(swatch), **CENTRED, **along)
    ticks = edges[:1]
    for cut in edges[1:]:
        axes.axvline(cut, color=MUTED, linestyle=(0, (3, 3)), linewidth=0.6)
        if ticks[-1] - cut > 11:  # close cuts would write over each other
            ticks.append(cut)
    axes.set_xticks(ticks, [degrees(tick).removesuffix(".0") for tick in ticks])


def histogram(angles: Sequence[float], ranges: Ranges) -> Chart:
    """The end bins take the angles beyond them."""

    def draw(axes: Axes) -> None:
        bins = range(-LIMIT, LIMIT + 1, BIN)
        axes.hist(np.clip(angles, -LIMIT, LIMIT), bins, color=ACCENT, rwidth=0.9)
        axes.set_ylabel("Photos")
        axes.locator_params("y", integer=True, nbins=4)
        axes.grid(axis="y")
        _draw_scale(axes, ranges)

    return Chart(f"Histogram of the ITA of {counted(len(angles), 'photo')}", 2.3, draw, WIDE)


def place_on_scale(ita: float, others: Mapping[str, float], ranges: Ranges) -> Chart:
    marked = {"measured": ita, **others}
    labels = [f"{name} {degrees(angle)}°" for name, angle in marked.items()]

    def draw(axes: Axes) -> None:
        colours = [INK] + [MUTED] * len(others)
        angles = np.clip(list(marked.values()), -LIMIT, LIMIT)
        axes.scatter(angles, range(len(marked)), c=colours, zorder=3, clip_on=False)
        label_rows(axes, labels)
        _draw_scale(axes, ranges)

    return Chart(f"An ITA of {ita:.1f} degrees on the scale", height_of(labels, 0.85), draw, WIDE)


def by_type(title: str, angles: Mapping[str, Array], ranges: Ranges | None) -> Chart:
    def draw(axes: Axes) -> None:
        rows = {row: some for row, some in enumerate(angles.values()) if len(some)}
        if rows:
            levels = (np.percentile(some, (5, 25, 50, 75, 95)) for some in rows.values())
            low, lower, median, upper, high = np.clip(list(levels), -LIMIT, LIMIT).T
            at = np.array(list(rows))
            axes.hlines(
                at, low, high, color=ACCENT, lw=0.8, zorder=1, label="5th to 95th percentile"
            )
            axes.barh(at, upper - lower, 0.6, lower, color=PALE, ec=ACCENT, label="Middle half")
            axes.vlines(median, at - 0.3, at + 0.3, color=INK, label="Median")
            legend_above(axes, 3)
        label_rows(axes, angles)
        _draw_scale(axes, ranges)

    return Chart(title, height_of(angles, 1.1), draw)
