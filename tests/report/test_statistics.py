import csv

import numpy as np
import pytest

from greycard.analysis.agreement import coefficients
from greycard.analysis.machine import commonest, contest
from ratings.stats import agreement, cuts
from ratings.stats.bootstrap import Bootstrap, ratio
from ratings.stats.dawid_skene import dawid_skene, fit
from tests.support.reports import count_types, entries, tables_of

NOT_OFFERED = (
    "Scott",
    "Brennan",
    "Conger",
    "Fleiss' Kappa D",
    "Fleiss' Kappa P",
    "Fleiss' Kappa S",
)
NOT_OFFERED += ("Fleiss' Kappa N", "Fleiss' Kappa Other")


def numbers(shared, name):
    with (shared / f"agreement/{name}.csv").open() as file:
        return [
            [int(cell.split(".")[0] or 0) for cell in row[1:]] for row in list(csv.reader(file))[1:]
        ]


def with_counts(ratings):
    return ratings, count_types(ratings, ratings.max())


def from_cross_table(table):
    return np.repeat(np.argwhere(table >= 0) + 1, table.ravel(), 0)


def published(shared, name):
    """A table's ratings, where it has raters, and its counts."""
    table = np.array(numbers(shared, name))
    if name == "gwet_distrib_6raters":
        return None, table
    return with_counts(from_cross_table(table) if name == "gwet_cont3x3abstractors" else table)


def compute(shared, dataset, statistic, weights):
    if statistic.startswith("EM"):
        photo, rater, value = np.loadtxt(
            shared / f"agreement/{dataset}.csv", int, delimiter=",", skiprows=1
        ).T
        return dawid_skene(photo - 1, rater - 1, value, 45, 4).priors[int(statistic[-1]) - 1]
    return statistic_of(*published(shared, dataset), statistic, weights)


def statistic_of(ratings, counts, statistic, weights):
    if statistic.startswith("ICC"):
        single = agreement.icc(*entries(ratings), int(statistic[4])).point().value
        return agreement.spearman_brown(single, int(statistic[6]))
    if "Krippendorff" in statistic:
        found = agreement.krippendorff_alpha(
            counts, {"unweighted": "nominal", "quadratic": "interval"}.get(weights, weights)
        )
    elif "Cohen" in statistic:
        found = agreement.cohen_kappa(*ratings.T, counts.shape[1], weights)
    elif "Fleiss" in statistic:
        found = agreement.fleiss_kappa(counts, weights)
    elif "AC" in statistic:
        found = agreement.gwet_ac(counts, weights)
    else:
        found = ratio(*agreement.pair_share(counts, agreement.credit(counts.shape[1], weights)))
    return found.point().value


def by_rater(*rows):
    return np.array([[int(cell) for cell in row.split()] for row in rows]).T


# Krippendorff (2011), with 0 for a gap; Shrout and Fleiss (1979); and Gwet's two abstractors.
KRIPPENDORFF = by_rater(
    "1 2 3 3 2 1 4 1 2 0 0 0",
    "1 2 3 3 2 2 4 1 2 5 0 0",
    "0 3 3 3 2 3 4 2 2 5 1 3",
    "1 2 3 3 2 4 4 1 2 5 1 0",
)
SHROUT_FLEISS = by_rater("9 6 8 7 10 6", "2 1 4 1 5 2", "5 3 6 2 6 4", "8 2 8 6 9 7")
ABSTRACTORS = from_cross_table(np.array([[13, 0, 0], [0, 20, 7], [0, 4, 56]]))


@pytest.mark.parametrize(
    ("ratings", "statistic", "weights", "value"),
    [
        (KRIPPENDORFF, "Krippendorff", "nominal", 0.743),
        (KRIPPENDORFF, "Krippendorff", "ordinal", 0.815),
        (KRIPPENDORFF, "Krippendorff", "interval", 0.849),
        (KRIPPENDORFF, "Fleiss", "unweighted", 0.761),
        (KRIPPENDORFF, "Fleiss", "quadratic", 0.865),
        (KRIPPENDORFF, "AC1", "unweighted", 0.775),
        (KRIPPENDORFF, "AC2", "quadratic", 0.914),
        (KRIPPENDORFF, "Percent", "unweighted", 0.818),
        (SHROUT_FLEISS, "ICC(1,1)", "", 0.166),
        (SHROUT_FLEISS, "ICC(2,1)", "", 0.290),
        (SHROUT_FLEISS, "ICC(3,1)", "", 0.715),
        (SHROUT_FLEISS, "ICC(2,4)", "", 0.620),
        (ABSTRACTORS, "Cohen", "unweighted", 0.796),
        (ABSTRACTORS, "Cohen", "quadratic", 0.892),
    ],
)
def test_small_published_tables(ratings, statistic, weights, value):
    assert statistic_of(*with_counts(ratings), statistic, weights) == pytest.approx(value, abs=6e-4)


def test_every_statistic_that_we_offer_matches_its_published_value(shared):
    with (shared / "agreement/expected_values.csv").open() as file:
        rows = [
            r
            for r in csv.DictReader(file)
            if not r["statistic"].startswith(NOT_OFFERED) and r["weights"] != "ratio"
        ]
    assert len(rows) == 36
    for row in rows:
        digits = len(row["value"].partition(".")[2])
        found = compute(shared, row["dataset"], row["statistic"], row["weights"])
        assert found == pytest.approx(float(row["value"]), abs=0.6 * 10**-digits), row


def test_dawid_and_skenes_labels(shared):
    photo, rater, value = np.loadtxt(
        shared / "agreement/dawid_skene1979_anaesthetists.csv", int, delimiter=",", skiprows=1
    ).T
    labels = " ".join(map(str, dawid_skene(photo - 1, rater - 1, value, 45, 4).types))
    assert labels in (shared / "agreement/SOURCE.md").read_text()


def simulate(rng, photos, raters=3, per_subject=1):
    truth = np.repeat(rng.normal(3.5, 1.1, photos // per_subject), per_subject)[:, None]
    return np.rint(truth + rng.normal(0, 0.6, (photos, raters))).clip(1, 6).astype(np.int8)


@pytest.mark.parametrize("ratings", [[], [[1, 0], [0, 2]], [[3, 3], [3, 3]], [[-1, -1]], [[1, 6]]])
def test_too_little_data_is_a_reason_and_never_nan(ratings):
    ratings = np.array(ratings, np.int8).reshape(-1, 2)
    for estimate in coefficients(tables_of(ratings)).values():
        assert estimate.reason
        assert estimate.value is None or np.isfinite(estimate.value)
    assert np.isfinite(fit(*entries(ratings), 6).confidence).all()


def test_unused_types_keep_their_place():
    first, second = np.array([1, 1, 2, 6, 6]), np.array([1, 2, 2, 6, 2])
    squared = (first - second) ** 2
    expected = 1 - squared.mean() / (np.subtract.outer(first, second) ** 2).mean()
    assert agreement.cohen_kappa(first, second, 6).point().value == pytest.approx(expected)


def test_gaps_do_not_bias_the_icc():
    rng = np.random.default_rng(0)
    full = simulate(rng, 4000, 8) + (np.arange(8) % 2).astype(np.int8)
    sparse = np.where(rng.random(full.shape) < 0.4, full, 0)
    assert agreement.icc(*entries(sparse)).point().value == pytest.approx(
        agreement.icc(*entries(full)).point().value, abs=0.02
    )


def test_intervals_cover_the_truth_and_widen_with_repeated_subjects():
    rng = np.random.default_rng(0)

    def alpha(ratings):
        return agreement.krippendorff_alpha(count_types(ratings, 6), "ordinal")

    truth, bootstrap = alpha(simulate(rng, 200_000)).point().value, Bootstrap(np.arange(150))
    estimates = [bootstrap.estimate(alpha(simulate(rng, 150))) for _ in range(200)]
    assert 0.9 <= np.mean([e.low <= truth <= e.high for e in estimates]) <= 0.99

    copies = alpha(np.repeat(simulate(rng, 100), 9, 0))
    by_photo, by_subject = (Bootstrap(np.arange(900) // size).estimate(copies) for size in (1, 9))
    assert by_subject.high - by_subject.low == pytest.approx(
        3 * (by_photo.high - by_photo.low), rel=0.2
    )
    assert by_subject == Bootstrap(np.arange(900) // 9).estimate(copies)


@pytest.mark.parametrize("within", [0, 1])
def test_the_contest_equals_a_count_of_every_pair(within):
    rng = np.random.default_rng(1)
    ratings, machine = rng.integers(-1, 7, (60, 4)), rng.integers(0, 7, 60)
    expected, data = np.zeros(4), tables_of(ratings)
    for row, automated in zip(ratings, machine, strict=True):
        for a, b in np.argwhere(~np.eye(4, dtype=bool)):
            if min(row[a], row[b], automated) > 0:
                expected += [
                    1,
                    *(
                        abs(answer - row[b]) <= within
                        for answer in (row[a], automated, commonest(data))
                    ),
                ]
    found = contest(data, machine, None, within)
    assert [share.value for share in found[:3]] == pytest.approx(expected[1:] / expected[0])


@pytest.mark.parametrize("k", [6, 10])
def test_fitting_finds_planted_cuts(k):
    rng = np.random.default_rng(0)
    angles, planted = rng.uniform(-80, 80, 4000), np.linspace(55, -45, k - 1).tolist()
    assert cuts.fit_cuts(
        angles, cuts.apply_cuts(angles + rng.normal(0, 3, 4000), planted), k
    ) == pytest.approx(planted, abs=2)
    assert (np.diff(cuts.fit_cuts(angles, np.full(4000, 3), k)) < 0).all()


def test_cross_validation_never_sees_the_subject_that_it_types():
    subjects = np.repeat(np.arange(6), 10)
    angles, types = 50.0 - 20 * subjects, subjects + 1
    assert (cuts.apply_cuts(angles, cuts.fit_cuts(angles, types, 6)) == types).all()
    assert (
        cuts.cross_validated_types(angles, types, subjects, 6, types * 0 + 1) == types
    ).mean() < 0.5


def test_raters_needed():
    assert [agreement.raters_needed(single, 0.9) for single in (0.75, 0.74, 0.95, 0)] == [
        3,
        4,
        1,
        None,
    ]


def test_dawid_skene_never_gives_a_type_far_from_every_vote():
    for seed in range(20):
        rng = np.random.default_rng(seed)
        ratings = np.rint(rng.integers(4, 7, (200, 1)) + rng.normal(0, 0.6, (200, 3))).clip(1, 6)
        types = fit(*entries(ratings.astype(np.int8)), 6).types
        assert (np.abs(ratings - types[:, None]).min(1) <= 1).all()
