"""How each rater uses the scale."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from greycard.analysis import agreement, tones
from greycard.analysis.tables import Tables
from greycard.frames import pd
from greycard.report.charts import report_charts
from greycard.report.charts.chart import Chart
from greycard.report.figures import Figure, Section
from greycard.report.numbers import Cell, estimated, exact, percent, percentiles, signed, verdict
from ratings.stats.bootstrap import MIN_CLUSTERS, Estimate

MOST_RATERS = 24  # in a table or a chart
_LEAN = "Types darker than the other raters"


def distribution_figure(data: Tables, title: str, rows: Sequence[tuple[str, list[int]]]) -> Figure:
    """From each row's `tones.counts`."""
    drawn = [(label, np.array(counts[:-1])) for label, counts in rows if any(counts[:-1])]
    return Figure(
        "distributions",
        title,
        "A rater whose bar is shifted against the others' uses the scale differently.",
        ("Rater", *data.scale.labels, "Cannot tell"),
        [(label, *counts) for label, counts in rows],
        report_charts.stacked("Share of ratings, by type", data.scale, drawn),
        undefined="" if any(any(counts) for _, counts in rows) else "nothing has been rated",
    )


def _distributions(data: Tables, others: Sequence[Tables]) -> Figure:
    rounds = sorted([data, *others], key=lambda one: one.round or 0)
    shown = data.busiest(MOST_RATERS // len(rounds)).title
    answers = [
        (title, one, one.column(rater))
        for rater, title in shown.items()
        for one in rounds
        if rater in one.active.index
    ]
    answers += [("Consensus", one, one.consensus) for one in rounds]
    rows = [
        (f"{name}, {one.name}" if others else name, tones.counts(data, own))
        for name, one, own in answers
    ]
    figure = distribution_figure(data, "The types that each rater gave", rows)
    if len(shown) < len(data.active):
        figure.notes.append(f"The {len(shown)} busiest of {len(data.active):,} raters.")
    return figure


def _crowd(data: Tables, leans: pd.Series[float]) -> Figure:
    levels, loads = (0, 5, 50, 95, 100), data.active.votes
    return Figure(
        "crowd",
        "The crowd",
        "How the raters' workloads and leans are spread.",
        ("Measure", "Raters", "Least", "5%", "Median", "95%", "Most"),
        [
            ("Ratings by each", len(loads), *percentiles(loads, levels, "{:,.0f}".format)),
            ("Types darker than the others", len(leans), *percentiles(leans, levels, signed)),
        ],
        report_charts.spread(_LEAN, leans.to_numpy(), "Raters"),
        [f"A lean needs {MIN_CLUSTERS} photos that another rater typed too."],
    )


def lean_chart(leans: Mapping[str, Estimate]) -> Chart | None:
    return report_charts.intervals(_LEAN, list(leans.items()), None, signed)


def _raters(data: Tables, shown: Sequence[int], repeated: pd.DataFrame) -> Figure:
    seconds = data.votes.groupby("rater").milliseconds.median().dropna() / 1000
    repeated, leans = repeated[repeated.unit.isin(data.units.index)], agreement.leans(data, shown)
    rows: list[Sequence[Cell | str | int]] = []
    for rater, lean in leans.items():
        gaps = repeated.gap[repeated.rater == rater]
        alike = [exact((gaps <= most).mean() if len(gaps) else None, percent) for most in (0, 1)]
        rows.append(
            (
                *(data.active.title[rater], data.active.votes[rater]),
                *(estimated(lean, signed), verdict(lean, "darker", "lighter")),
                exact(seconds.get(rater), "{:.1f}".format),
                *([len(gaps), *alike] if len(repeated) else ()),
            )
        )
    repeats = ("Hidden repeats", "Same again", "Within one") if len(repeated) else ()
    return Figure(
        "raters",
        "Each rater",
        "Above zero, a rater gives darker types than the others do on the same photos.",
        ("Rater", "Ratings", "Types darker than the others", "Leans", "Median seconds", *repeats),
        rows,
        lean_chart({data.active.title[rater]: lean for rater, lean in leans.items()}),
        undefined="" if rows else "nothing has been rated",
    )


def section(data: Tables, others: Sequence[Tables], gaps: Sequence[tuple[int, ...]]) -> Section:
    shown, crowd, notes = data.busiest(MOST_RATERS).index, [], []
    if len(data.active) > MOST_RATERS:
        shared = agreement.shared_units(data)
        found = agreement.leans(data, shared.index[shared >= MIN_CLUSTERS], with_intervals=False)
        leans = pd.Series({rater: lean.value for rater, lean in found.items()}, dtype=float)
        crowd, notes = [_crowd(data, leans)], ["The busiest raters."]
        if len(leans):
            shown = leans[leans.abs().nlargest(MOST_RATERS).index].sort_values(kind="stable").index
            notes = [
                f"The {len(shown)} of {len(data.active):,} raters who lean furthest. Picking"
                " extremes exaggerates them, which these intervals do not allow for."
            ]
    each = _raters(data, shown.tolist(), pd.DataFrame(gaps, columns=["rater", "unit", "gap"]))
    each.notes += notes
    return Section("The raters", [*crowd, _distributions(data, others), each])
