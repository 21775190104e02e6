"""The Cb and Cr of the skin's pixels, against the ranges that are kept as skin."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from automation.vision import colour
from greycard.report.charts import colour_charts
from greycard.report.figures import Figure
from greycard.report.numbers import exact, percent
from ratings.stats.bootstrap import Array

MOST_PHOTOS = 20  # of each half of the scale; each has to be decoded


def figures(groups: Mapping[str, Array]) -> list[Figure]:
    """From (photos, 2, 256) for each group: the shares of a photo's skin at each Cb and Cr."""
    found = []
    for channel, (name, kept) in enumerate({"Cb": colour.CB_RANGE, "Cr": colour.CR_RANGE}.items()):
        shares, (low, high) = {key: some[:, channel].mean(0) for key, some in groups.items()}, kept
        figure = Figure(
            name.lower(),
            f"The {name} of skin pixels (their Figure 5)",
            f"Only pixels with {name} from {low} to {high} are measured. Skin outside is lost.",
            ("Consensus", "Photos", "5%", "Median", "95%", "Inside the range"),
            [
                (
                    label,
                    len(groups[label]),
                    *np.searchsorted(some.cumsum(), (0.05, 0.5, 0.95)),
                    exact(some[low : high + 1].sum(), percent),
                )
                for label, some in shares.items()
            ],
            colour_charts.chroma(name, shares, kept),
            [
                f"All of the skin of up to {MOST_PHOTOS} evenly spaced photos a group, after"
                " correction. Krishnapriya et al. found light and dark skin much alike."
            ],
            "" if shares else "no rated photo has a skin mask",
        )
        found.append(figure)
    return found
