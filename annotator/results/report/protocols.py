"""Whether one round's protocol really beats another's."""

from __future__ import annotations

from collections.abc import Sequence

from django.db.models import Min

from annotator.results.charts import report_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import (
    Figure,
    Section,
    percent,
    points,
    signed,
    verdict,
    written,
)
from ratings.models import Rating, Round
from ratings.stats import comparisons
from ratings.writing import counted


def _starts(round: Round) -> dict[int, int]:
    """Each rater's first rating, as its place in the order of storing."""
    ratings = Rating.objects.in_round(round).values_list("trial__seat__rater")
    return dict(ratings.annotate(first=Min("pk")))


def _caveat(ours: Round, theirs: Round, raters: set[int]) -> str:
    if len(raters) < 2:
        return "Confounded with who rated: the two rounds do not have two raters in common."
    if ours.is_imported or theirs.is_imported:
        return "The order of imported rounds is not known, so this may be confounded with practice."
    mine, other = _starts(ours), _starts(theirs)
    earlier = sum(mine[rater] < other[rater] for rater in raters)
    if earlier in (0, len(raters)):
        first = ours if earlier else theirs
        return f"Confounded with practice: every rater took “{first}” first."
    return f"{earlier} of the {counted(len(raters), 'rater')} in both took this round first."


def against(data: Data, other: Data) -> Figure:
    data, other = data.for_agreement, other.for_agreement
    common = {rater.pk for rater in set(data.active_raters) & set(other.active_raters)}
    ours, theirs = (one.of_raters(common) if len(common) >= 2 else one for one in (data, other))
    rows, drawn = [], []
    for within, label in enumerate(("Two ratings are the same", "Two ratings are within one")):
        here, there, difference = comparisons.round_difference(ours.counts, theirs.counts, within)
        gap = data.estimate(difference)
        cells = (
            written(data.point(here), percent),
            written(data.point(there), percent),
            written(gap, points),
        )
        rows.append((label, *cells, verdict(gap, "this round", "that round")))
        drawn.append((label, gap))
    shift = data.estimate(comparisons.tone_shift(ours.counts, theirs.counts))
    return Figure(
        f"against-{other.round.pk}",
        f"Against “{other.round}”",
        (
            "Agreement on the same photos in both rounds; only an interval clear of zero shows a"
            " winner."
        ),
        ("Measure", "This round", "That round", "Difference (points)", "Agrees more"),
        rows,
        report_charts.intervals(
            "This round minus that one, in percentage points", drawn, None, points
        ),
        [
            _caveat(data.round, other.round, common),
            f"On the {counted(int(difference.features[:, 1].sum()), 'photo')}"
            f" rated twice in both rounds"
            + (f", by the {len(common)} raters who took both." if len(common) >= 2 else "."),
            f"Types darker in this round, on average: {written(shift, signed)}.",
        ],
        gap.reason if gap.value is None else "",
    )


def sections(data: Data, others: Sequence[Data]) -> list[Section]:
    return (
        [Section("Round against round", [against(data, other) for other in others])]
        if others
        else []
    )
