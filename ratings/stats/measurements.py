"""How a measurement agrees with a reference, and with itself on the same person.

Each function takes one value a photo, with NaN where there is none.
"""

from __future__ import annotations

import numpy as np

from ratings.stats.bootstrap import Array, Statistic, ratio

LIMIT = 1.96  # standard deviations that hold 95% of the differences
_UNPAIRED, _UNREPEATED = "no photo has both values", "no subject has two measured photos"


def _moments(*values: Array) -> Array:
    """The count, then each value and its square, over the photos that have them all."""
    known = np.isfinite(values).all(0)
    columns = [known.astype(float)]
    for some in values:
        columns += [np.where(known, some, 0), np.where(known, some, 0) ** 2]
    return np.stack(columns, 1)


def _variance(count: Array, total: Array, squares: Array) -> Array:
    return np.asarray(np.maximum(squares - total**2 / count, 0) / (count - 1))


def mean(values: Array) -> Statistic:
    return ratio(np.nan_to_num(values), np.isfinite(values), _UNPAIRED)


def limit_of_agreement(differences: Array, side: int) -> Statistic:
    """Bland and Altman's (1986) lower limit for a `side` of -1, and their upper for +1."""

    def formula(sums: Array) -> Array:
        return np.asarray(sums[:, 1] / sums[:, 0] + side * LIMIT * np.sqrt(_variance(*sums.T)))

    return Statistic(_moments(differences), formula, "it needs two photos", _UNPAIRED)


def icc_with_reference(measured: Array, reference: Array) -> Statistic:
    """Shrout and Fleiss's ICC(2, 1): absolute agreement, so that a bias counts against it."""

    def formula(sums: Array) -> Array:
        count, total, total_squares, gap, gap_squares = sums.T
        photos = _variance(count, total, total_squares) / 2
        error = _variance(count, gap, gap_squares) / 2
        methods = gap**2 / count / 2
        return np.asarray((photos - error) / (photos + error + 2 * (methods - error) / count))

    features = _moments(measured + reference, measured - reference)
    return Statistic(features, formula, "the values do not vary", _UNPAIRED)


def _repeated(values: Array, subjects: Array) -> tuple[Array, Array, Array]:
    """For the photos whose subject has others: which they are, their subject, and its size."""
    known = np.isfinite(values) & (subjects >= 0)
    sizes = np.bincount(subjects[known], minlength=subjects.max(initial=0) + 1)
    chosen = known & (sizes[subjects] > 1)
    return chosen, subjects[chosen], sizes[subjects[chosen]]


def _within_subjects(values: Array, subjects: Array) -> Array:
    """Features that sum to: photos, subjects, squared sizes, values, squares, squares within."""
    chosen, own, size = _repeated(values, subjects)
    some = values[chosen]
    inside = some - np.bincount(own, some)[own] / size
    features = np.zeros((len(values), 6))
    features[chosen] = np.stack([np.ones(len(some)), 1 / size, size, some, some**2, inside**2], 1)
    return features


def within_subject_deviation(values: Array, subjects: Array) -> Statistic:
    """The pooled standard deviation between photos of one person. Subjects count from 0."""
    return Statistic(
        _within_subjects(values, subjects),
        lambda sums: np.sqrt(sums[:, 5] / (sums[:, 0] - sums[:, 1])),
        if_empty=_UNREPEATED,
    )


def icc_of_repeats(values: Array, subjects: Array) -> Statistic:
    """ICC(1, 1): the share of the variance that lies between people, not between their photos."""

    def formula(sums: Array) -> Array:
        count, people, squared_sizes, total, squares, inside = sums.T
        within = inside / (count - people)
        between = (squares - total**2 / count - (count - 1) * within) / (
            count - squared_sizes / count
        )
        return np.where(people > 1.5, between / (between + within), np.nan)

    features = _within_subjects(values, subjects)
    return Statistic(features, formula, "it needs two subjects who differ", _UNREPEATED)


def same_type(types: Array, subjects: Array) -> Statistic:
    """The chance that two photos of one person get the same type. Each person counts once."""
    chosen, own, size = _repeated(types, subjects)
    _, group, alike = np.unique(
        np.stack([own, types[chosen]]), axis=1, return_inverse=True, return_counts=True
    )
    hits, weight = np.zeros((2, len(types)))
    hits[chosen], weight[chosen] = (alike[group.ravel()] - 1) / (size - 1) / size, 1 / size
    return ratio(hits, weight, _UNREPEATED)
