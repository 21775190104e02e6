"""How each rater uses the scale."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np

from annotator.results.charts import report_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import (
    Figure,
    Section,
    Style,
    name_of,
    share_of,
    signed,
    verdict,
    written,
)
from ratings.models import Rating
from ratings.rounds import progress
from ratings.scales import CANNOT_TELL
from ratings.stats import comparisons
from ratings.stats.bootstrap import MIN_CLUSTERS, Array

MOST_RATERS = 24  # in a table or a chart


def type_counts(answers: Array, data: Data) -> Array:
    """How often each type was given, and last "cannot tell"."""
    return np.array([(answers == value).sum() for value in (*data.scale.values, CANNOT_TELL)])


def distribution_figure(data: Data, title: str, rows: Sequence[tuple[str, Array]]) -> Figure:
    """From each row's `type_counts`."""
    drawn = [(label, counts[:-1]) for label, counts in rows if counts[:-1].any()]
    return Figure(
        "distributions",
        title,
        "A rater whose bar is shifted against the others' uses the scale differently.",
        ("Rater", *data.scale.labels, "Cannot tell"),
        [(label, *map("{:,}".format, counts)) for label, counts in rows],
        report_charts.stacked("Share of ratings, by type", data.scale, drawn),
        undefined="" if any(counts.any() for _, counts in rows) else "nothing has been rated",
    )


def _distributions(data: Data, others: Sequence[Data]) -> Figure:
    rounds = sorted([data, *others], key=lambda one: one.round.pk)
    shown = [data.raters[place] for place in data.ratings.busiest(MOST_RATERS // len(rounds))]
    answers = [
        (name_of(rater), one, one.ratings.column(one.raters.index(rater)))
        for rater in shown
        for one in rounds
        if rater in one.active_raters
    ]
    answers += [("Consensus", one, one.consensus) for one in rounds]
    rows = [
        (f"{name}, {one.round}" if others else name, type_counts(own, data))
        for name, one, own in answers
    ]
    figure = distribution_figure(data, "The types that each rater gave", rows)
    if len(shown) < len(data.active_raters):
        figure.notes.append(f"The {len(shown)} busiest of {len(data.active_raters):,} raters.")
    return figure


def _leans(data: Data) -> tuple[Array, Array]:
    """The places of the raters who share enough photos with others, and how far each leans."""
    first = data.for_agreement
    leans, shared = comparisons.rater_biases(first.ratings, first.counts)
    enough = np.flatnonzero(shared >= MIN_CLUSTERS)
    return enough, leans[enough]


def _crowd(data: Data) -> Figure:
    _, leans = _leans(data)
    loads = data.ratings.per_rater()
    spreads: dict[str, tuple[Array, Style]] = {
        "Ratings by each": (loads[loads > 0], "{:,.0f}".format)
    }
    spreads |= {"Types darker than the others": (leans, signed)} if len(leans) else {}
    return Figure(
        "crowd",
        "The crowd",
        "How the raters' workloads and leans are spread.",
        ("Measure", "Raters", "Least", "5%", "Median", "95%", "Most"),
        [
            (name, f"{len(values):,}", *map(style, np.percentile(values, (0, 5, 50, 95, 100))))
            for name, (values, style) in spreads.items()
        ],
        report_charts.spread("Types darker than the other raters", leans, "Raters"),
        [f"A lean needs {MIN_CLUSTERS} photos that another rater typed too."],
    )


def _shown(data: Data) -> tuple[list[int], list[str]]:
    """The raters to list, and a note if they are not all."""
    if len(data.raters) <= MOST_RATERS:
        return list(range(len(data.raters))), []
    places, leans = _leans(data)
    if not len(places):
        return data.ratings.busiest(MOST_RATERS), ["The busiest raters."]
    furthest = np.argsort(-np.abs(leans), kind="stable")[:MOST_RATERS]
    note = (
        f"The {len(furthest)} of {len(data.active_raters):,} raters who lean furthest. Picking"
        " extremes exaggerates them, which these intervals do not allow for."
    )
    return places[furthest[np.argsort(leans[furthest], kind="stable")]].tolist(), [note]


def _raters(data: Data) -> Figure:
    shown, notes = _shown(data)
    theirs = Rating.objects.filter(trial__seat__rater__in=[data.raters[at].pk for at in shown])
    timed = theirs.in_round(data.round).fused().filter(milliseconds__isnull=False)
    fields = ("trial__seat__rater", "trial__item__photo", "milliseconds")
    times = np.fromiter(timed.values_list(*fields).iterator(), "i4,i8,i4")
    times = times[np.isin(times["f1"], data.photos)]
    repeats = progress.repeat_gaps(data.round, set(data.photos.tolist()))
    rows, drawn = [], []
    first = data.for_agreement
    for place in shown:
        rater, own = data.raters[place], data.ratings.by_rater[place]
        bias = data.estimate(comparisons.rater_bias(first.ratings.column(place), first.counts))
        gaps, taken = repeats.get(rater.pk, []), times["f2"][times["f0"] == rater.pk]
        same, near = (share_of(sum(gap <= most for gap in gaps), len(gaps)) for most in (0, 1))
        rows.append(
            (
                *(name_of(rater), f"{len(own):,}", written(bias, signed)),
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
        notes,
        "" if rows else "the round has no raters",
    )


def sections(data: Data, others: Sequence[Data]) -> list[Section]:
    if data.hides_raters:
        return []
    crowd = [_crowd(data)] if len(data.active_raters) > MOST_RATERS else []
    return [Section("The raters", [*crowd, _distributions(data, others), _raters(data)])]
