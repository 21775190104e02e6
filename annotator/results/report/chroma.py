"""The Cb and Cr of the skin's pixels, against the ranges that are kept as skin."""

from __future__ import annotations

from contextlib import suppress

import numpy as np

from annotator.results.charts import colour_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import Figure, percent
from automation.analysis import evidence
from automation.vision import colour
from ratings.errors import MissingFileError
from ratings.stats.bootstrap import Array
from ratings.stats.by_tone import Band

MOST_PHOTOS = 20  # of each half of the scale; each has to be decoded
_CHANNELS = {"Cb": colour.CB_RANGE, "Cr": colour.CR_RANGE}


def _histograms(data: Data, chosen: Array) -> Array:
    """(photos, 2, 256): the share of each photo's skin at each level of Cb and of Cr."""
    assert data.run is not None
    photos = data.photos[chosen & np.isfinite(data.ita)]
    sample = photos[np.linspace(0, len(photos) - 1, min(len(photos), MOST_PHOTOS)).astype(int)]
    analyses = data.run.analyses.filter(photo__in=sample.tolist(), skin_mask__isnull=False)
    found = []
    for analysis in analyses.select_related("photo", "run").order_by("photo"):
        with suppress(MissingFileError):  # the table says how many photos were read
            if len(pixels := evidence.skin_pixels(analysis)):
                levels = (one.clip(0, 255) for one in colour.cb_cr(pixels))
                found.append([np.bincount(one, minlength=256) / len(pixels) for one in levels])
    return np.reshape(found, (-1, 2, 256))


def figures(data: Data) -> list[Figure]:
    if data.run is None or data.run.settings.skin != "face":
        return []
    size, groups = data.scale.size, {}
    for band in (Band(1, size // 2), Band(size // 2 + 1, size)):
        chosen = (data.consensus >= band.lightest) & (data.consensus <= band.darkest)
        if len(histograms := _histograms(data, chosen)):
            groups[band.title(data.scale)] = histograms
    found = []
    for channel, (name, (low, high)) in enumerate(_CHANNELS.items()):
        shares = {label: some[:, channel].mean(0) for label, some in groups.items()}
        rows = [
            (
                label,
                len(groups[label]),
                *np.searchsorted(some.cumsum(), (0.05, 0.5, 0.95)).tolist(),
                percent(some[low : high + 1].sum()),
            )
            for label, some in shares.items()
        ]
        figure = Figure(
            name.lower(),
            f"The {name} of skin pixels (their Figure 5)",
            f"Only pixels with {name} from {low} to {high} are measured. Skin outside is lost.",
            ("Consensus", "Photos", "5%", "Median", "95%", "Inside the range"),
            rows,
            colour_charts.chroma(name, shares, (low, high)),
            [
                f"All of the skin of up to {MOST_PHOTOS} evenly spaced photos a group, after"
                " correction. Krishnapriya et al. found light and dark skin much alike."
            ],
            "" if rows else "no rated photo has a skin mask",
        )
        found.append(figure)
    return found
