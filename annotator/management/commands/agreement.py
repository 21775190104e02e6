import json
from collections.abc import Iterable
from functools import cache
from itertools import combinations
from typing import Any

import numpy as np
from django.core.management.base import CommandParser

from annotator.management import base, rating_tables
from ratings.reading.rating_tables import Ratings
from ratings.scales import SCALES
from ratings.stats import agreement
from ratings.stats.bootstrap import RESAMPLES, Array, Bootstrap, Estimate
from ratings.stats.sparse import SparseRatings
from ratings.writing import counted

MOST_COMPARED = 500  # raters, who make 124,750 pairs


class Command(base.Command):
    help = "Agreement statistics of a table of ratings. Needs no database."

    def add_arguments(self, parser: CommandParser) -> None:
        rating_tables.add_rating_table_options(parser)
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        table, k = rating_tables.read_rating_table(self, options), SCALES[options["scale"]].size
        ratings = _sparse(table)
        counts, bootstrap = ratings.counts(k), Bootstrap(np.arange(ratings.photos))
        estimates = {
            name: bootstrap.estimate(statistic)
            for name, statistic in agreement.coefficients(ratings, counts).items()
        }
        if table.is_anonymous:
            estimates["icc"] = Estimate(None, reason="the raters are unnamed")
        totals = {
            "images": ratings.photos,
            "raters": len(table.raters),
            "ratings": int(counts.sum()),
        }
        totals["cannot_tell"] = int((ratings.value < 0).sum())
        column = cache(ratings.column)
        pairs = [
            {"raters": [table.raters[a], table.raters[b]], **_pair(column(a), column(b), k)}
            for a, b in self._pairs_to_compare(table)
        ]
        if options["json"]:
            values = {name: estimate.value for name, estimate in estimates.items()}
            intervals = {
                n: None if e.low is None else [e.low, e.high] for n, e in estimates.items()
            }
            reasons = {name: e.reason for name, e in estimates.items() if e.value is None}
            found = totals | values | {"intervals": intervals, "undefined": reasons, "pairs": pairs}
            self.stdout.write(json.dumps(found, indent=2, allow_nan=False))
            return
        for name, total in totals.items():
            self.stdout.write(f"{name:<15}{total}")
        for name, estimate in estimates.items():
            text = "undefined" if estimate.value is None else f"{estimate.value:.3f}"
            detail = estimate.reason or f"{estimate.low:.3f} to {estimate.high:.3f}"
            self.stdout.write(f"{name:<15}{text} ({detail})")
        for pair in pairs:
            if pair["n"]:
                kappa = (
                    "undefined"
                    if pair["kappa_quadratic"] is None
                    else f"{pair['kappa_quadratic']:.3f}"
                )
                self.stdout.write(
                    f"{' and '.join(pair['raters'])}: {counted(pair['n'], 'image')},"
                    f" {pair['exact']:.1%}"
                    f" exact, {pair['within_one']:.1%} within one, quadratic kappa {kappa}"
                )
        self.say(
            f"95% intervals from {RESAMPLES:,} resamples of images. They hold for these raters."
        )

    def _pairs_to_compare(self, table: Ratings) -> Iterable[tuple[int, int]]:
        if table.is_anonymous:
            return ()
        if len(table.raters) > MOST_COMPARED:
            self.say(f"With over {MOST_COMPARED} raters, the pairs of raters are not listed.")
            return ()
        return combinations(range(len(table.raters)), 2)


def _sparse(table: Ratings) -> SparseRatings:
    places = {rater: place for place, rater in enumerate(table.raters)}
    entries = (
        (photo, places[rater], value)
        for photo, votes in enumerate(table.by_image.values())
        for rater, value in votes.items()
    )
    found = np.fromiter(entries, "i8,i8,i1")
    return SparseRatings(found["f0"], found["f1"], found["f2"], len(table.by_image), len(places))


def _pair(first: Array, second: Array, k: int) -> dict[str, Any]:
    both = (first > 0) & (second > 0)
    first, second = first[both], second[both]
    return {
        "n": len(first),
        "exact": agreement.within(first, second, 0).point().value,
        "within_one": agreement.within(first, second, 1).point().value,
        "kappa_quadratic": agreement.cohen_kappa(first, second, k).point().value,
    }
