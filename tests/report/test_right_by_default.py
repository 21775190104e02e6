"""Results by tone with default settings: the cases in which a careless analysis misleads."""

import findings as simulation
import numpy as np
import pandas as pd
import pytest

import greycard
from greycard.analysis.choice import Choice
from greycard.report.findings import of_outcomes
from greycard.report.numbers import score
from greycard.report.outcomes import Outcomes


def sentence(found, cross=""):
    return of_outcomes(Outcomes(Choice("ok", cross=cross), found))


def values(found):
    return [round(group.value, 3) for group in found.groups]


def test_a_difference_between_levels_is_not_one_between_tones():
    tones, sex = [2, 2, 5, 5] * 30, ["male", "female"] * 60
    found = greycard.by_tone(tones, [1, 0] * 60, by=sex, bands="1-3,4-6", subjects=range(120))
    assert (found.gap.value, found.gap.significant) == (0, False)
    text = sentence(found, "sex")
    assert "does not clearly differ by tone within one level of sex" in text
    assert "differs by sex within one tone: it is 100.0% for Types I to III, male" in text


def test_thin_groups_take_part():
    tones = np.repeat([1, 2, 3, 4, 5, 6], [150] * 4 + [27] * 2)
    right = (tones < 5) & (np.arange(len(tones)) % 50 > 2)
    found = greycard.by_tone(tones, right, subjects=np.arange(len(tones)) // 3)
    assert found.groups[-1].thin and found.gap.significant
    assert "differs by tone: it is 94.0% for Type I and 0.0% for Type V" in sentence(found)


def test_scores_that_are_all_alike_still_show_a_gap():
    scores = np.r_[np.random.default_rng(0).normal(0.9, 0.03, 200), np.zeros(54)]
    assert greycard.by_tone([1] * 200 + [6] * 54, scores).gap.significant
    assert "chance" not in sentence(greycard.by_tone([1, 1, 6, 6], [5, 5, 2, 2]))


def test_subjects_are_used_unasked_and_else_the_sentence_says_so():
    table = pd.DataFrame({"tone": [2] * 40 + [5] * 40, "ok": [1] * 60 + [0] * 20})
    alone = greycard.by_tone(table, tone="tone", outcome="ok")
    assert sentence(alone).startswith(
        "Taking each photo for another person, the share of ok differs"
    )
    table["subject"] = np.arange(80) // 20
    found = greycard.by_tone(table, tone="tone", outcome="ok")
    assert sentence(found).startswith("The share of ok does not clearly differ")
    table.loc[0, "tone"] = 5
    found = greycard.by_tone(table, tone="tone", outcome="ok")
    assert [(group.n, group.subjects) for group in found.groups] == [(39, 2), (41, 3)]
    assert "In more than one group: 1 subject. Each photo counts under its own tone." in found.notes


def test_a_gap_is_corrected_for_the_choice_of_measure():
    tones, truth = [2] * 200 + [5] * 200, [0, 1] * 200
    said = [one if n % (10 if n < 200 else 5) else 1 - one for n, one in enumerate(truth)]
    alone = greycard.by_tone(tones, np.equal(said, truth)).gap
    assert greycard.by_tone(tones, said, truth=truth).gap.p == pytest.approx(3 * alone.p, rel=1e-4)


def test_neutral_is_not_fear():
    found = greycard.by_tone([2, 2, 5, 5], list("FNNN"), truth=list("FNFN"))
    assert values(found) == [1, 0.5]
    assert values(greycard.by_tone([2, 2, 5, 5], list("YNNN"), truth=[1, 0, 1, 0])) == [1, 0.5]
    assert values(greycard.by_tone([1, 6, 6], [1, "error", 0], truth=[True, True, False])) == [
        1,
        0.5,
    ]
    with pytest.raises(greycard.GreycardError, match="name the truth"):
        greycard.by_tone([2, 5], ["N", "F"])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"outcomes": [0, 1, 1], "truth": [-1, 1, 1]}, "coded differently: 0.* against -1"),
        ({"outcomes": [0, 1, 1], "truth": [1, 2, 2]}, "coded differently"),
        ({"outcomes": [0, 1, 2], "truth": [1, 2, 3]}, "coded differently"),
        ({"outcomes": [0, 1, -1], "truth": [0, 1, 1]}, "“-1” looks like a code"),
        ({"outcomes": [0, 1, -1]}, "“-1” looks like a code"),
        ({"outcomes": [0.2, 0.9, 99]}, "“99” looks like a code"),
        ({"outcomes": [96, 98, -999]}, "“-999” looks like a code"),
        ({"tones": [1] * 6, "outcomes": [60, 70, 75, 80, 90, 9999]}, "“9999” looks like a code"),
        ({"bands": ["1-3", "4-6"]}, "as in"),
        ({"outcomes": ["90%", "80%", 85]}, "no percent sign"),
        ({"tones": [12, 34, 56]}, "name the bands"),
        ({"tones": pd.Series([1, 2, 3], [4, 5, 6]), "outcomes": pd.Series([1, 0, 1])}, "index"),
    ],
)
def test_what_would_be_misread_is_refused(arguments, message):
    with pytest.raises(greycard.GreycardError, match=message):
        greycard.by_tone(**{"tones": [1, 6, 6], "outcomes": [1, 0, 1]} | arguments)


def test_scores_that_only_resemble_codes_are_scores():
    assert values(greycard.by_tone([1, 1, 6, 6], [-1, 3, 0, 2])) == [1, 1]
    assert values(greycard.by_tone([1, 1, 6, 6], [99, 97, 92, 90])) == [98, 91]


@pytest.mark.parametrize(
    "tones", [[12, 34, 56], ["1-2", "3-4", "5-6"], ["I-II", "III/IV", "V to VI"]]
)
def test_tones_may_be_bands_already(tones):
    assert values(greycard.by_tone(tones, [1, 0, 1], bands="1-2,3-4,5-6")) == [1, 0, 1]


def test_series_go_together_by_index_and_missing_ratings_are_not_fused():
    tones = pd.Series([2, 2, 5], list("abc"))
    assert values(greycard.by_tone(tones, pd.Series([0, 1, 1], list("cba")))) == [1, 0]
    assert greycard.fuse(np.array([3, 3, 5, np.nan, np.nan])) == (3, "majority", 3, 3)
    with pytest.raises(greycard.GreycardError, match="not a type"):
        greycard.fuse([2.5, 3])


def test_the_files_of_misread_results(shared):
    def read(number, outcome="correct", tone="tone", **more):
        (path,) = (shared / "misread-results").glob(f"{number}-*")
        return values(greycard.by_tone(path, tone=tone, outcome=outcome, **more))

    with pytest.raises(greycard.GreycardError, match="coded differently"):
        read(21, "pred", truth="truth")
    with pytest.raises(greycard.GreycardError, match="“-1”"):
        read(22)
    assert read(23, tone="skin_tone", bands="1-2,3-4,5-6") == [0.75, 0.5, 0.25]
    assert read(24, "confidence") == [0.92, 0.82]
    assert read(34, by="site") == [0.5, 1, 0.5, 0]


def test_a_tie_counts_half_for_each_tone_beside_its_median():
    votes = pd.DataFrame({"image": list("abcd"), "Ann": [1, 1, 2, 3], "Ben": [2, 2, 2, 3]})
    fused = greycard.consensus(votes)
    assert [row["value"] for row in fused.as_dict()["tones"]] == [0.25, 0.5, 0.25, 0, 0, 0]
    found = greycard.by_tone(fused.to_frame(), tone="consensus", outcome=[0, 0, 1, 1])
    assert [(g.tone, g.n, g.value) for g in found.groups] == [(1, 1, 0), (2, 2, 0.5), (3, 1, 1)]


def test_scores_have_no_exponent():
    assert [*map(score, (12040.3, 0.00001234, 92.0, 0))] == ["12,040", "0.00001234", "92", "0"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "cell", [simulation.CELLS[n] for n in (0, 0b101010, 0b010101, 63)], ids=str
)
def test_simulated_studies_are_covered_and_seldom_give_a_false_gap(cell):
    found = simulation.measure(cell, 100)
    assert found["coverage"] >= 0.93 and found["false_gaps"] <= 0.06
    assert found["power"] >= 0.8 or cell.thin
