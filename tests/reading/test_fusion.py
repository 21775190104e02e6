from collections import Counter
from fractions import Fraction
from itertools import combinations_with_replacement, product
from statistics import median

import pytest

from ratings.stats.fusion import fuse


def test_all_216_triples():
    rules = Counter()
    for triple in product(range(1, 7), repeat=3):
        commonest, times = Counter(triple).most_common(1)[0]
        rule = {3: "unanimous", 2: "majority", 1: "median"}[times]
        assert fuse(triple)[:3] == (commonest if times > 1 else sorted(triple)[1], rule, 3)
        rules[rule] += 1
    assert rules == {"unanimous": 6, "majority": 90, "median": 120}


@pytest.mark.parametrize(
    ("votes", "expected"),
    [
        ((2, 4), (3, "median", 2, 3)),
        ((1, 4), (None, "tie", 2, 2.5)),
        ((3, 3), (3, "unanimous", 2, 3)),
        ((2, 2, 3, 3), (None, "tie", 4, 2.5)),
        ((1, 2, 3, 6), (3, "median", 4, 2.5)),
        ((1, 4, 5, 5), (4, "median", 4, 4.5)),
        ((1, 3, 3, 6), (3, "median", 4, 3)),
        ((2, 2, 2, 6), (2, "majority", 4, 2)),
        ((5,), (5, "single", 1, 5)),
        ((-1, 5, -1), (5, "single", 1, 5)),
        ((-1,), (None, "none", 0, None)),
    ],
)
def test_worked_cases(votes, expected):
    assert fuse(votes) == expected


@pytest.mark.parametrize("count", [2, 4, 6])
def test_even_counts_give_the_type_nearest_the_median_then_the_mean(count):
    for votes in combinations_with_replacement(range(1, 7), count):
        mean = Fraction(sum(votes), count)
        ranked = sorted((abs(t - median(votes)), abs(t - mean), t) for t in range(1, 7))
        expected = None if ranked[0][:2] == ranked[1][:2] else ranked[0][2]
        assert fuse(votes).value == expected
        assert fuse(7 - vote for vote in votes).value == (expected and 7 - expected)
