"""The labels that a round ends with, and who gave them."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from annotator.results.charts import report_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import Figure, Section, counted, percent, written
from annotator.results.rows import Tally
from ratings.stats.bootstrap import ratio


def sections(data: Data, tallies: Mapping[int, Tally]) -> list[Section]:
    """`tallies` has at least the photos that an expert decided. The rest have their consensus."""
    final, by_expert, outdated = data.consensus.copy(), np.zeros(len(data.photos), bool), 0
    for place, photo in enumerate(data.photos.tolist()):
        if photo in tallies and (label := tallies[photo].final).decision:
            final[place], by_expert[place] = label.value or 0, True
            outdated += label.is_outdated
    is_weighted = data.weights is not None
    if not by_expert.any() and not is_weighted:
        return []  # it would repeat the consensus

    rows, drawn = [], []
    for value in data.scale.values:
        chosen, title = final == value, data.scale.title(value)
        share = data.estimate(ratio(chosen * 1.0, (final > 0) * 1.0, "no photo has a label"))
        counts = (chosen.sum(), (chosen & ~by_expert).sum(), (chosen & by_expert).sum())
        rows.append((title, *map("{:,}".format, counts), written(share, percent)))
        drawn.append((title, share))
    remarks = {
        "An expert's label differs from the consensus": by_expert
        & (final > 0)
        & (data.consensus > 0)
        & (final != data.consensus),
        "Marked unusable": by_expert & (final == 0),
        "No label yet": ~by_expert & (final == 0),
    }
    notes = [
        f"{text}: {counted(some.sum(), 'photo')}." for text, some in remarks.items() if some.any()
    ]
    notes += [f"The votes have changed since {counted(outdated, 'decision')}."] * (outdated > 0)
    figure = Figure(
        "final-labels",
        "Final labels",
        "An expert's decision where there is one, else the consensus. No other figure uses them.",
        (
            "Label",
            "Photos",
            "By consensus",
            "By an expert",
            "Weighted share" if is_weighted else "Share",
        ),
        rows,
        report_charts.intervals("Share of the labelled photos", drawn, (0, 1), "{:.0%}".format),
        notes,
    )
    return [Section("Final labels", [figure])]
