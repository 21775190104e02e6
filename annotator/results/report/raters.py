"""How each rater uses the scale."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from annotator.results.charts import report_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import (
    Figure,
    Section,
    name_of,
    share_of,
    signed,
    verdict,
    written,
)
from ratings.models import Rating
from ratings.rounds import progress
from ratings.stats import agreement, comparisons
from ratings.stats.bootstrap import Array


def _distributions(data: Data, others: Sequence[Data]) -> Figure:
    rounds = sorted([data, *others], key=lambda one: one.round.pk)
    columns: list[tuple[str, Array]] = []
    for rater in data.raters:
        for one in rounds:
            if rater in one.raters and (own := one.ratings[:, one.raters.index(rater)]).any():
                columns.append((name_of(rater) + (f", {one.round}" if others else ""), own))
    columns += [
        ("Consensus" + (f", {one.round}" if others else ""), one.consensus) for one in rounds
    ]
    counted = [
        (label, agreement.count_types(own[None], data.scale.size)[0]) for label, own in columns
    ]
    return Figure(
        "distributions",
        "The types that each rater gave",
        "A rater whose bar is shifted against the others' uses the scale differently.",
        ("Rater", *data.scale.labels, "Cannot tell"),
        [
            (label, *(f"{count:,}" for count in counts), f"{(own < 0).sum():,}")
            for (label, counts), (_, own) in zip(counted, columns, strict=True)
        ],
        report_charts.stacked(
            "Share of ratings, by type", data.scale, [row for row in counted if row[1].any()]
        ),
        undefined="" if data.ratings.any() else "nothing has been rated",
    )


def _raters(data: Data) -> Figure:
    timed = Rating.objects.in_round(data.round).fused().filter(milliseconds__isnull=False)
    fields = ("trial__seat__rater", "trial__item__photo", "milliseconds")
    times = np.fromiter(timed.values_list(*fields).iterator(), "i4,i8,i4")
    times = times[np.isin(times["f1"], data.photos)]
    repeats = progress.repeat_gaps(data.round, set(data.photos.tolist()))
    rows, drawn = [], []
    first = data.for_agreement
    for rater, own, early in zip(data.raters, data.ratings.T, first.ratings.T, strict=True):
        bias = data.estimate(comparisons.rater_bias(early, first.counts))
        gaps, taken = repeats.get(rater.pk, []), times["f2"][times["f0"] == rater.pk]
        same, near = (share_of(sum(gap <= most for gap in gaps), len(gaps)) for most in (0, 1))
        rows.append(
            (
                *(name_of(rater), f"{np.count_nonzero(own):,}", written(bias, signed)),
                verdict(bias, "darker", "lighter"),
                f"{same} same, {near} within one, of {len(gaps)}" if gaps else "no repeats",
                f"{np.median(taken) / 1000:.1f} s" if len(taken) else "not timed",
            )
        )
        drawn.append((name_of(rater), bias))
    return Figure(
        "raters",
        "Each rater",
        "Above zero, a rater gives darker types than the others do on the same photos.",
        (
            "Rater",
            "Ratings",
            "Types darker than the others",
            "Leans",
            "Hidden repeats",
            "Median time",
        ),
        rows,
        report_charts.intervals("Types darker than the other raters", drawn, None, signed),
        undefined="" if rows else "the round has no raters",
    )


def sections(data: Data, others: Sequence[Data]) -> list[Section]:
    if data.hides_raters:
        return []
    return [Section("The raters", [_distributions(data, others), _raters(data)])]
