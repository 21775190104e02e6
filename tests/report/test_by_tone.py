"""Results by tone: the arithmetic, how often the intervals are right, and the command."""

import json
import math
from statistics import NormalDist

import numpy as np
import pytest
from scipy import stats

import greycard
from ratings.stats.bootstrap import Bootstrap
from tests.support.services import greycard as run


def clustered(seed, people, rates, photos=6, spread=2.0):
    """Each person has an error rate of their own, so errors cluster."""
    rng = np.random.default_rng(seed)
    tones = np.repeat(np.arange(1, len(rates) + 1), people)
    mean = np.array(rates)[tones - 1]
    own = rng.beta(mean * spread, (1 - mean) * spread)
    subject = np.repeat(np.arange(len(tones)), rng.integers(1, 2 * photos, len(tones)))
    return tones[subject], rng.random(len(subject)) < own[subject], subject


def test_it_equals_brute_force():
    tones, wrong, subject = clustered(1, 25, [0.1, 0.2, 0.2, 0.5])
    scores = wrong + np.random.default_rng(0).normal(size=len(wrong))
    shares = greycard.by_tone(tones, wrong, subjects=subject)
    means = greycard.by_tone(tones, scores, subjects=subject)
    times_drawn = Bootstrap(subject, resamples=4000).times_drawn.T.astype(int)
    for tone, share, mean in zip((1, 2, 3, 4), shares.groups, means.groups, strict=True):
        rows = [row for row in range(len(tones)) if tones[row] == tone]
        assert (share.tone, share.n, share.subjects) == (tone, len(rows), 25)
        assert share.value == pytest.approx(sum(wrong[row] for row in rows) / len(rows))
        resampled = [np.repeat(scores[rows], drawn[subject[rows]]).mean() for drawn in times_drawn]
        reach = stats.t.ppf(0.975, 24) * np.std(resampled) * math.sqrt(25 / 24)
        middle = scores[rows].mean()
        assert (middle - mean.low, mean.high - middle) == pytest.approx((reach, reach), rel=0.05)
    values = [group.value for group in shares.groups]
    assert shares.gap.value == pytest.approx(max(values) - min(values))


def test_independent_photos_get_wilsons_and_newcombes_intervals():
    """Newcombe's (1998) first example: 56 of 70 against 48 of 80."""
    found = greycard.by_tone([1] * 70 + [6] * 80, [1] * 56 + [0] * 14 + [1] * 48 + [0] * 32)
    wilson = stats.binomtest(56, 70).proportion_ci(method="wilson")
    assert (found.groups[0].low, found.groups[0].high) == pytest.approx(tuple(wilson))
    assert (found.gap.low, found.gap.high) == pytest.approx((0.0524, 0.3339), abs=1e-4)
    assert found.gap.significant and 0.001 < found.gap.p < 0.05


@pytest.mark.parametrize(("people", "rate"), [(12, 0.05), (30, 0.15), (5, 0.3)])
def test_intervals_cover_and_a_gap_that_is_not_there_is_seldom_found(people, rate):
    covered, found = [], []
    for seed in range(200):
        tones, wrong, subject = clustered(seed, people, [rate] * 6)
        result = greycard.by_tone(tones, wrong, subjects=subject)
        covered.append([group.low <= rate <= group.high for group in result.groups])
        found.append(result.gap.significant)
    assert np.mean(covered, 0).min() >= 0.9
    assert np.mean(found) <= 0.1


def test_a_real_gap_is_found_and_covered_and_scores_are_covered_too():
    found, covered, scores_covered = [], [], []
    for seed in range(200):
        tones, wrong, subject = clustered(seed, 60, [0.05, 0.3])
        gap = greycard.by_tone(tones, wrong, subjects=subject).gap
        found.append(gap.significant)
        covered.append(gap.low <= 0.25 <= gap.high)
        rng = np.random.default_rng(seed)
        scores = rng.normal(size=120)[subject] + rng.normal(size=len(subject))
        first = greycard.by_tone(tones, scores, subjects=subject).groups[0]
        scores_covered.append(first.low <= 0 <= first.high)
    assert min(np.mean(found), np.mean(covered), np.mean(scores_covered)) >= 0.9


def test_no_errors_give_a_bound_by_people_and_a_thin_group_does_not_make_the_gap():
    tones, subjects = [1] * 100 + [5] * 40 + [6], [n // 5 for n in range(100)] + [*range(50, 91)]
    found = greycard.by_tone(tones, [0] * 100 + [0, 1] * 20 + [1], subjects=subjects)
    z = NormalDist().inv_cdf(0.975)
    assert (found.groups[0].low, found.groups[0].high) == pytest.approx((0, z**2 / (20 + z**2)))
    assert [group.thin for group in found.groups] == [False, False, True]
    assert (found.gap.highest, found.gap.lowest, found.gap.value) == ("Type V", "Type I", 0.5)


def test_the_gap_is_tried_with_other_labels():
    tones, right = [1] * 40 + [6] * 40, [1] * 40 + [0, 1] * 20
    others = {"same": tones, "swapped": tones[::-1], "noise": [1, 1, 6, 6] * 20, "flat": [1] * 80}
    checks = greycard.by_tone(tones, right, other_tones=others).measures[0].checks
    assert [check.verdict for check in checks] == ["clear", "reversed", "gone", "a group is empty"]


def test_the_command_bands_crosses_and_gives_error_rates(tmp_path):
    rows = [
        f"{n}.jpg;s{n // 2};{tone};{'FM'[n % 2]};{truth};{said}"
        for n, (tone, truth, said) in enumerate(
            [("II", "Malignant", "malignant"), ("III", "benign", "benign")] * 4
            + [("V", "malignant", "benign"), ("6", "benign", "benign")] * 4
            + [("", "benign", "benign"), ("I", "benign", "NA")]
        )
    ]
    (path := tmp_path / "t.csv").write_text("\n".join(["image;subject;fst;sex;dx;model", *rows]))
    flags = [path, "--tone=fst", "--outcome=model", "--truth=dx", "--bands=1-3,4-6"]
    found = json.loads(run("by_tone", *flags, "--positive=malignant", "--json").stdout)
    assert [(g["tone"], g["n"], g["value"]) for g in found["groups"]] == [
        ("1-3", 8, 1),
        ("4-6", 8, 0.5),
    ]
    assert [g["value"] for g in found["false_negative_rate"]["groups"]] == [0, 1]
    assert [g["value"] for g in found["false_positive_rate"]["groups"]] == [0, 0]
    assert found["notes"] == [
        "Left out, with no tone: 1 photo.",
        "Left out, with no outcome: 1 photo.",
        "The subjects are from “subject”.",
    ]
    assert [group["subjects"] for group in found["groups"]] == [4, 4]
    crossed = run("by_tone", *flags, "--by=sex", "--subject=subject")
    assert "Types IV to VI, F" in crossed.stdout and "thin" in crossed.stdout
    assert "name the positive class" in crossed.stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"tones": [1, 2.5]}, "Position 1, column “tones”: “2.5” is not on the Fitzpatrick"),
        ({"outcomes": ["cat", "dog"]}, "name the truth too"),
        ({"outcomes": ["yes", 0.4]}, "stands among numbers"),
        ({"outcomes": ["1,234", "900"]}, "decimals or thousands"),
        ({"outcomes": [None, float("nan")]}, "no outcome"),
        ({"outcomes": [0.9, 0.2], "truth": [1, 0]}, "threshold"),
        ({"truth": ["a", "b"]}, "no class in common"),
        ({"truth": [1, 0], "positive": "sick"}, "No photo is of the class"),
        ({"bands": "1-3,3-6"}, "overlap"),
        ({"bands": "1-9"}, "not a band"),
        ({"subjects": [1]}, "not as long"),
    ],
)
def test_what_cannot_be_read_is_refused(arguments, message):
    with pytest.raises(greycard.GreycardError, match=message):
        greycard.by_tone(**{"tones": [1, 6], "outcomes": [1, 0]} | arguments)
