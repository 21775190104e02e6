"""Rounds that ask for more ratings only where raters disagree."""

from itertools import product

import numpy as np
import pytest
from django.urls import reverse

from greycard.report import methods
from ratings.errors import GreycardError
from ratings.models import Rating
from ratings.rounds.settings import update_round
from ratings.stats import agreement
from ratings.stats.fusion import fuse
from tests.support import build
from tests.support.reports import count_types, report_of


def replayed(study, table, **settings):
    photos = build.bulk_set(study, len(table))
    round = build.opened(photos, **{"ratings_per_photo": 2, "most_ratings": 3} | settings)
    build.vote(round, {f"{number}.png": votes for number, votes in enumerate(table)})
    return round


def alpha(ratings, level):
    counts = count_types(np.array(ratings), 6)
    return agreement.krippendorff_alpha(counts, level).point().value


@pytest.mark.slow
def test_two_ratings_and_a_third_give_the_papers_label_on_every_triple(study, as_admin):
    triples = list(product(range(1, 7), repeat=3))
    round = replayed(study, triples)
    rows = build.table(round)
    assert [int(row["final"]) for row in rows] == [fuse(votes).value for votes in triples]
    assert [int(row["n"]) for row in rows] == [2 + (a != b) for a, b, _ in triples]
    assert {row["complete"] for row in rows} == {"true"}
    assert as_admin.get(reverse("round", args=[round.pk])).context["saved"] == 36


@pytest.mark.slow
def test_replaying_three_experts_saves_ratings_and_does_not_flatter_them(study, shared):
    rows = build.read_csv((shared / "fitzpatrick17k/three_experts.csv").read_text())
    table = [[int(row[f"expert_{n}"]) for n in (1, 2, 3)] for row in rows]
    report = report_of(replayed(study, table))
    assert Rating.objects.count() / len(table) == pytest.approx(2.5, abs=0.1)
    (figure,) = (f for part in report.sections for f in part.figures if f.slug == "coefficients")
    for level, (_, reported) in zip(("ordinal", "nominal"), figure.texts, strict=False):
        assert float(reported.split()[0]) == pytest.approx(alpha(table, level), abs=0.03)
    every = np.stack([report.whole.column(rater) for rater in report.whole.active.index], 1)
    assert alpha(every, "nominal") > alpha(table, "nominal") + 0.05
    assert "first 2 ratings" in methods.write(report).text
    assert "got more where those disagreed" in methods.write(report).text


@pytest.mark.parametrize(
    ("votes", "asked"),
    [((3, 3, 1, 1, 1), 2), ((3, 4, 3, 1, 1), 3), ((3, 4, 5, 5, 5), 5), ((-1, 2, 2, 1, 1), 3)],
)
def test_it_asks_until_one_type_has_two_votes_and_more_than_half(study, votes, asked):
    replayed(study, [votes], most_ratings=5)
    assert Rating.objects.count() == asked


def test_tie_breaks_stay_out_of_agreement_even_once_they_are_switched_off(study):
    round = replayed(study, [(3, 4, 4), (2, 2, 6)], most_ratings=None, break_ties=True)
    update_round(round, None, break_ties=False)
    round.refresh_from_db()
    data = report_of(round).whole
    assert data.first.counts.sum(1).tolist() == [2, 2]


@pytest.mark.parametrize("usual", [None, 4])
def test_the_most_needs_a_usual_number_below_it(study, usual):
    with pytest.raises(GreycardError, match="no more than the most"):
        build.draft(build.bulk_set(study, 1), ratings_per_photo=usual, most_ratings=3)
