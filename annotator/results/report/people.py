"""How far the raters agree."""

from __future__ import annotations

import numpy as np

from annotator.results.charts import report_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import (
    Figure,
    PhotoLink,
    Section,
    name_of,
    number,
    percent,
    share_of,
    written,
)
from ratings.models import Photo
from ratings.stats import agreement, comparisons
from ratings.stats.bootstrap import Array, Estimate
from ratings.writing import counted

NEEDS_TWO = "no photo has two ratings"
COEFFICIENTS = {
    "alpha_ordinal": "Krippendorff's alpha, ordinal",
    "alpha_nominal": "Krippendorff's alpha, nominal",
    "fleiss_kappa": "Fleiss' kappa",
    "gwet_ac2": "Gwet's AC2, quadratic",
    "icc": "ICC(2,1)",
}
SHARES = {"exact": "Two ratings are the same", "within_one": "Two ratings are within one type"}
MOST_PAIRS, MOST_PHOTOS = 28, 12
MOST_PAIRED = 60  # raters: a crowd has too many pairs to look through


def unanimity(data: Data) -> dict[str, int]:
    """The photos with two or more types given, by how far those agree."""
    n, top = data.counts.sum(1), data.counts.max(1, initial=0)
    kinds = {
        "All agree": (n >= 2) & (top == n),
        "A majority agrees": (top < n) & (2 * top > n),
        "Some agree, no majority": (top > 1) & (2 * top <= n),
        "All differ": (n >= 2) & (top == 1),
    }
    return {
        label: int(kind.sum()) for label, kind in kinds.items() if kind.any() or "Some" not in label
    }


def _unanimity(data: Data) -> Figure:
    counts, n = unanimity(data), data.counts.sum(1)
    total = sum(counts.values())
    figure = Figure(
        "unanimity",
        "Do all raters agree?",
        "Each photo with two or more ratings is counted once, by how many of them name one type.",
        ("Outcome", "Photos", "Share"),
        [(label, f"{count:,}", share_of(count, total)) for label, count in counts.items()],
        report_charts.bars("Photos by how far their raters agree", counts),
        undefined="" if total else NEEDS_TWO,
    )
    others = {
        "Tied, with no consensus": (n >= 2) & (data.consensus == 0),
        "Not counted here, with one type given": n == 1,
        "With no type given": n == 0,
    }
    figure.notes = [
        f"{text}: {counted(kind.sum(), 'photo')}." for text, kind in others.items() if kind.any()
    ]
    return figure


def _coefficients(found: dict[str, Estimate]) -> Figure:
    named = [(name, found[key]) for key, name in COEFFICIENTS.items()]
    return Figure(
        "coefficients",
        "Agreement beyond chance",
        (
            "1 is perfect and 0 is chance; quote ordinal alpha, which counts a near miss as less"
            " wrong."
        ),
        ("Measure", "Value (95% interval)"),
        [(name, written(estimate)) for name, estimate in named]
        + [(name, written(found[key], percent)) for key, name in SHARES.items()],
        report_charts.intervals("Agreement beyond chance", named, (0, 1)),
    )


def _reliability(data: Data, single: Estimate) -> Figure:
    figure = Figure(
        "reliability",
        "How many raters are enough?",
        "Reliability is the share of a label's variance that comes from the photo, not the raters.",
        ("Label", "Value (95% interval)"),
        notes=[
            "This is Spearman-Brown on ICC(2,1), which holds for the mean of the ratings. A"
            " majority"
            " or median label is somewhat less reliable, so read the raters needed as a floor."
        ],
    )
    if single.value is None:
        figure.undefined = single.reason
        return figure

    def of(raters: float) -> Estimate:
        return single.map(lambda value: agreement.spearman_brown(value, raters))

    n = data.counts.sum(1)
    typical = float(1 / np.mean(1 / n[n > 0]))
    rows = [
        (f"Reliability of the fused label ({typical:.3g} ratings a photo)", written(of(typical)))
    ]
    for target in (0.8, 0.9, 0.95):
        needed = [
            agreement.raters_needed(value, target) or "any number"
            for value in (single.value, single.high, single.low)
            if value is not None
        ]
        text = f"{needed[0]} ({needed[1]} to {needed[2]})" if len(needed) == 3 else str(needed[0])
        unreachable = "undefined: the raters agree no more than chance"
        rows.append((f"Raters needed for {target}", text if single.value > 0 else unreachable))
    figure.rows = rows
    sizes = [(counted(count, "rater"), of(count)) for count in (1, 2, 3, 5, 7)]
    figure.chart = report_charts.intervals("Reliability by number of raters", sizes, (0, 1))
    return figure


def rater_pairs(data: Data) -> tuple[list[tuple[str, Array, Array]], list[str]]:
    """The pairs that share most photos, each with its name and both raters' types; and notes."""
    busiest = data.ratings.busiest(MOST_PAIRED)
    columns = [data.ratings.column(rater) for rater in busiest]
    given = (np.reshape(columns, (len(busiest), len(data.photos))) > 0).astype(np.float32)
    shared = np.triu(given @ given.T, 1)
    pairs = sorted(np.argwhere(shared).tolist(), key=lambda pair: -shared[pair[0], pair[1]])
    names = [name_of(data.raters[rater]) for rater in busiest]
    chosen = sorted(pairs[:MOST_PAIRS])
    notes = []
    if len(data.active_raters) > MOST_PAIRED:
        notes.append(f"The pairs that share most photos, of the {MOST_PAIRED} busiest raters.")
    elif len(pairs) > MOST_PAIRS:
        notes.append(f"The {MOST_PAIRS} of {len(pairs):,} pairs that share most photos.")
    return [(f"{names[a]} and {names[b]}", columns[a], columns[b]) for a, b in chosen], notes


def _pairs(data: Data) -> Figure:
    pairs, notes = rater_pairs(data)
    rows, drawn = [], []
    for label, first, second in pairs:
        exact, near = (data.estimate(agreement.within(first, second, types)) for types in (0, 1))
        kappa = data.estimate(agreement.cohen_kappa(first, second, data.scale.size))
        rows.append(
            (
                label,
                f"{((first > 0) & (second > 0)).sum():,}",
                written(exact, percent),
                written(near, percent),
                written(kappa),
            )
        )
        drawn.append((label, exact))
    return Figure(
        "pairs",
        "Each pair of raters",
        "On the photos that both typed: how often they chose the same type, or a neighbouring one.",
        ("Raters", "Photos", "Same", "Within one", "Cohen's kappa, quadratic"),
        rows,
        report_charts.intervals("Photos given the same type", drawn, (0, 1), "{:.0%}".format),
        notes,
        "" if pairs else NEEDS_TWO,
    )


def widest(data: Data, most: int = MOST_PHOTOS) -> Figure:
    used, types = data.counts > 0, np.array(data.scale.values)
    span = np.where(used, types, 0).max(1, initial=0) - np.where(used, types, 99).min(1, initial=99)
    n = np.maximum(data.counts.sum(1), 1)
    variance = data.counts @ types**2 / n - (data.counts @ types / n) ** 2
    worst = [place for place in np.lexsort((-variance, -span))[:most].tolist() if span[place] > 0]
    photos = Photo.with_hidden.in_bulk(data.photos[worst].tolist())

    def label(value: int) -> str:
        return data.scale.label(value) if value else "none"

    def votes(counts: Array) -> str:
        if counts.sum() <= 8:
            return ", ".join(map(label, np.repeat(types, counts).tolist()))
        return ", ".join(
            f"{label(at + 1)} ({counts[at]:,})" for at in np.flatnonzero(counts).tolist()
        )

    rows = []
    for place in worst:
        photo = photos[int(data.photos[place])]
        fused, automated = label(data.consensus[place]), label(data.automated[place])
        link = PhotoLink(photo.pk, photo.name, bool(photo.file))
        rows.append((link, votes(data.counts[place]), fused, automated))
    return Figure(
        "widest",
        "The widest disagreements",
        (
            "The photos whose ratings lie furthest apart; poor light or a slip of the finger is"
            " common."
        ),
        ("Photo", "Ratings", "Consensus", "Automated"),
        rows,
        undefined="" if rows else "no two ratings of a photo differ",
    )


def _second_consensus(data: Data) -> Figure:
    fit = data.second_consensus
    rated, both = data.counts.any(1), (fit.types > 0) & (data.consensus > 0)
    table = comparisons.confusion(data.consensus, fit.types, data.scale.size)
    return Figure(
        "dawid-skene",
        "A second consensus: Dawid-Skene",
        (
            "It trusts each rater as far as their errors allow; where it differs, the label is in"
            " doubt."
        ),
        ("Measure", "Value"),
        [
            (
                "Same as the majority or median",
                f"{share_of(table.trace(), both.sum())} of {both.sum():,}",
            ),
            ("Ties that it settles", f"{((data.consensus == 0) & (fit.types > 0)).sum():,}"),
            (
                "Median confidence",
                number(float(np.median(fit.confidence[rated]))) if rated.any() else "",
            ),
            ("Photos under 0.8 confidence", f"{(fit.confidence[rated] < 0.8).sum():,}"),
        ],
        report_charts.grid(
            "The two consensuses", data.scale, table, "Majority or median", "Dawid-Skene"
        ),
        ["Its confidence is the model's own, and runs high when each rater has few ratings."],
        "" if (data.counts.sum(1) >= 2).any() else NEEDS_TWO,
    )


def sections(data: Data) -> list[Section]:
    first = data.for_agreement
    statistics = agreement.coefficients(first.ratings, first.counts)
    found = {key: data.estimate(statistic) for key, statistic in statistics.items()}
    together = [_unanimity(first), _coefficients(found)]
    together += [] if data.hides_raters else [widest(data), _pairs(first)]
    together += [_reliability(first, found["icc"]), _second_consensus(data)]
    return [Section("Agreement between raters", together)]
