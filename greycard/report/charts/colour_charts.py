"""Charts of skin colour itself."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from greycard.report.charts.chart import ACCENT, INK, MUTED, RULE, Chart, plain
from greycard.report.charts.report_charts import legend_above
from ratings.scales import Scale
from ratings.stats.bootstrap import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def lightness_and_hue(scale: Scale, types: Array, lightness: Array, hue: Array) -> Chart:
    def draw(axes: Axes) -> None:
        for value in [*scale.values, 0]:
            if (chosen := types == value).any():
                name, fill = (scale.label(value), scale.swatches[value - 1]) if value else _NO_LABEL
                style: dict[str, Any] = {"color": fill, "edgecolors": MUTED, "linewidths": 0.3}
                axes.scatter(hue[chosen], lightness[chosen], 16, label=plain(name), **style)
        axes.set(xlabel="Hue angle (degrees), from red to yellow", ylabel="Lightness (L*)")
        axes.grid()
        axes.figure.legend(loc="outside right upper", title="Final label")

    return Chart("Lightness against hue", 3.4, draw)


_NO_LABEL = ("none", "white")


def chroma(channel: str, shares: Mapping[str, Array], kept: tuple[int, int]) -> Chart:
    """Each group's share of skin pixels at the levels from 0 to 255, and the levels kept."""

    def draw(axes: Axes) -> None:
        name = f"Kept as skin: {kept[0]} to {kept[1]}"
        axes.axvspan(kept[0] - 0.5, kept[1] + 0.5, color=RULE, alpha=0.6, linewidth=0, label=name)
        for (label, some), colour, line in zip(shares.items(), (ACCENT, INK), "-:", strict=False):
            axes.plot(range(256), 100 * some, line, color=colour, label=plain(label))
        used = np.flatnonzero(np.sum(list(shares.values()), 0) > 1e-4)
        axes.set_xlim(min(used[0], kept[0]) - 8, max(used[-1], kept[1]) + 8)
        axes.set_ylim(bottom=0)
        axes.set(xlabel=f"{channel} (full range, 8 bits)", ylabel="Skin pixels (%)")
        legend_above(axes, 3)

    return Chart(f"The {channel} of skin pixels", 2.5, draw)
