"""Agreement coefficients.

`counts` is (photos, k): how many raters gave each type. All k types count, used or not. A column
has one type for each photo, from 1 to k, and anything lower for none.
"""

from __future__ import annotations

import math
from typing import Literal

import numpy as np

from ratings.stats.bootstrap import Array, Part, Statistic, ratio

Weights = Literal["unweighted", "linear", "quadratic"]
Metric = Literal["nominal", "ordinal", "interval"]


def distances(k: int) -> Array:
    return np.abs(np.subtract.outer(np.arange(k), np.arange(k)))


def credit(k: int, weights: Weights) -> Array:
    """How far each pair of types counts as agreeing."""
    if weights == "unweighted":
        return np.eye(k)
    return 1 - (distances(k) / (k - 1)) ** (1 if weights == "linear" else 2)


def pair_share(counts: Array, credits: Array) -> tuple[Array, Array]:
    """Each photo's mean credit over its pairs of ratings, and whether it has a pair."""
    n = counts.sum(1)
    agreeing = ((counts @ credits) * counts).sum(1) - n
    return agreeing / np.maximum(n * (n - 1), 1), n >= 2


def pairwise(counts: Array, within: int = 0) -> Statistic:
    """The chance that two ratings of a photo are at most `within` types apart."""
    return ratio(*pair_share(counts, distances(counts.shape[1]) <= within))


def krippendorff_alpha(counts: Array, metric: Metric) -> Statistic:
    k, n = counts.shape[1], counts.sum(1, keepdims=True)
    first, second = np.triu_indices(k, 1)
    # Per photo: the pairable values of each type, and the coincidences of each two types.
    features = np.empty((len(counts), k + len(first)))
    features[:, :k] = counts * (n >= 2)
    for column, (a, b) in enumerate(zip(first, second, strict=True), k):
        features[:, column] = counts[:, a] * counts[:, b] / np.maximum(n[:, 0] - 1, 1)

    def formula(sums: Array) -> Array:
        totals, coincidences = sums[:, :k], sums[:, k:]
        places = totals.cumsum(1) - totals / 2 if metric == "ordinal" else np.arange(k)[None]
        apart = 1 if metric == "nominal" else (places[:, first] - places[:, second]) ** 2
        expected = (totals[:, first] * totals[:, second] * apart).sum(1) / (totals.sum(1) - 1)
        return np.asarray(1 - (coincidences * apart).sum(1) / expected)

    return Statistic(features, formula)


def _chance_corrected(counts: Array, weights: Weights, *, gwet: bool) -> Statistic:
    k, n = counts.shape[1], counts.sum(1, keepdims=True)
    credits = credit(k, weights)
    observed, has_pair = pair_share(counts, credits)
    # After Gwet (2014): a photo with one rating tells of the types' shares, not of agreement.
    features = np.column_stack([observed, has_pair, counts / np.maximum(n, 1)]) * has_pair.any()

    def formula(sums: Array) -> Array:
        shares = sums[:, 2:] / sums[:, 2:].sum(1, keepdims=True)
        if gwet:
            chance = credits.sum() / (k * (k - 1)) * (shares * (1 - shares)).sum(1)
        else:
            chance = ((shares @ credits) * shares).sum(1)
        return np.asarray((sums[:, 0] / sums[:, 1] - chance) / (1 - chance))

    return Statistic(features, formula)


def fleiss_kappa(counts: Array, weights: Weights = "unweighted") -> Statistic:
    return _chance_corrected(counts, weights, gwet=False)


def gwet_ac(counts: Array, weights: Weights = "quadratic") -> Statistic:
    """AC2; unweighted, it is AC1."""
    return _chance_corrected(counts, weights, gwet=True)


def within(first: Array, second: Array, types: int) -> Statistic:
    """The share of the photos that two columns both type, on which they are this close."""
    both = (first > 0) & (second > 0)
    return ratio(both & (np.abs(first - second) <= types), both, "they share no photo")


def cohen_kappa(first: Array, second: Array, k: int, weights: Weights = "quadratic") -> Statistic:
    both, credits = (first > 0) & (second > 0), credit(k, weights)
    types = np.arange(1, k + 1)
    observed = credits[first.clip(1) - 1, second.clip(1) - 1]
    features = np.column_stack([observed, first[:, None] == types, second[:, None] == types])

    def formula(sums: Array) -> Array:
        shares = sums / sums[:, 1 : k + 1].sum(1, keepdims=True)
        chance = ((shares[:, 1 : k + 1] @ credits) * shares[:, k + 1 :]).sum(1)
        return np.asarray((shares[:, 0] - chance) / (1 - chance))

    return Statistic(features * both[:, None], formula, if_empty="they share no photo")


def icc(
    photo: Array, rater: Array, value: Array, photos: int, model: Literal[1, 2, 3] = 2
) -> Statistic:
    """Shrout and Fleiss's ICC(model, 1), for one rating, from an entry for each type given.

    The variances come from Henderson's first method, which equals the usual analysis of variance
    on a full table and also takes one with gaps.
    """
    is_paired = np.bincount(photo, minlength=photos)[photo] >= 2
    photo, rater, values = photo[is_paired], rater[is_paired], value[is_paired].astype(np.float64)
    n, total, squared = (np.bincount(photo, values**p, photos) for p in (0, 1, 2))
    features = np.column_stack([n > 0, n**2, total**2 / np.maximum(n, 1), squared, n, total])
    each = np.column_stack([np.ones(len(values)), values])
    by_rater = np.split(rater.argsort(kind="stable"), np.bincount(rater).cumsum())
    parts = [Part(photo[own], each[own]) for own in by_rater if len(own)]

    def of_rater(sums: Array) -> Array:
        size, total = sums.T
        return np.column_stack([size > 0, size**2, total**2 / np.where(size > 0, size, 1)])

    def formula(sums: Array) -> Array:
        rows, squared_sizes, by_photo, squares, count, total = sums[:, :6].T
        raters, squared_loads, by_rater = sums[:, 6:].T
        spread = squares - total**2 / count
        inside_photos = (squares - by_photo) / (count - rows)  # raters and error
        photo_weight = count - squared_sizes / count
        if model == 1:
            between = (spread - (count - 1) * inside_photos) / photo_weight
            return np.asarray(between / (between + inside_photos))
        inside_raters = (squares - by_rater) / (count - raters)  # photos and error
        rater_weight = count - squared_loads / count
        error = photo_weight * inside_raters + rater_weight * inside_photos - spread
        error /= photo_weight + rater_weight - count + 1
        between = inside_raters - error
        return np.asarray(between / (between + (inside_photos if model == 2 else error)))

    reason = "too few photos, or the ratings do not vary"
    return Statistic(features, formula, reason, parts=parts, of_part=of_rater)


def spearman_brown(single: float, raters: float) -> float:
    """The reliability of the mean of several ratings, from that of one."""
    single = min(1.0, max(0.0, single))
    return raters * single / (1 + (raters - 1) * single)


def raters_needed(single: float, target: float) -> int | None:
    if single <= 0:
        return None
    return max(1, math.ceil(target * (1 - single) / (single * (1 - target)) - 1e-9))
