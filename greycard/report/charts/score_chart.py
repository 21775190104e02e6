"""The impostor and genuine distributions, with the regions marked."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from greycard.report.charts.chart import ACCENT, MUTED, Chart
from greycard.report.charts.report_charts import legend_above

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def distributions(summary: dict[str, Any], *, is_distance: bool) -> Chart:
    """Counts are on a log scale, without which the tail could not be seen."""
    plot, sign = summary["plot"], -1 if is_distance else 1
    edges = sign * np.array(plot["edges"])

    def draw(axes: Axes) -> None:
        regions = {"Centre": summary["centre"], "Tail": (summary["threshold"], plot["edges"][-1])}
        for (name, ends), colour in zip(regions.items(), ("#f3dc9b", "#fcebe9"), strict=True):
            axes.axvspan(sign * ends[0], sign * ends[1], color=colour, label=name)
        for name, colour in (("impostor", ACCENT), ("genuine", MUTED)):
            label = f"{name.title()} pairs"
            axes.stairs(
                plot[name], edges, fill=True, label=label, ec=colour, fc=(colour, 0.2), lw=1
            )
        axes.set_yscale("log")
        axes.set_ylim(0.5, 2 * max(plot["impostor"] + plot["genuine"]))
        axes.yaxis.set_major_formatter("{x:,.0f}")
        axes.minorticks_off()
        axes.set(xlabel="Distance" if is_distance else "Similarity", ylabel="Pairs")
        legend_above(axes, 4)

    return Chart("Impostor and genuine scores, with the centre and the tail marked", 2.8, draw, 7.2)
