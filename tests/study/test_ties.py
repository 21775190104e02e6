"""A new round with an even number of ratings a photo asks for one more after a tie."""

import pytest
from django.urls import reverse

from annotator.queries import guidance
from ratings.models import Round
from ratings.rounds.settings import update_round
from tests.support import build

FIELDS = {"name": "R", "scale": "fitzpatrick", "direction": "light_first", "reference": "none"}
FIELDS |= {"colours": "original", "repeat_percent": 0, "pass_mark": 0, "tolerance": 1}


@pytest.fixture
def photos(study):
    return build.bulk_set(study, 1)


def test_the_default_follows_the_number(photos):
    made = [build.draft(photos, ratings_per_photo=each) for each in (None, 1, 2, 3, 4)]
    assert [round.break_ties for round in made] == [False, False, True, False, True]
    assert not build.clone(build.draft(photos, ratings_per_photo=2, break_ties=False)).break_ties


@pytest.mark.parametrize("as_json", [True, False])
@pytest.mark.parametrize(("given", "stored"), [({}, True), ({"break_ties": False}, False)])
def test_in_the_api(photos, as_admin, given, stored, as_json):
    fields = FIELDS | {"ratings_per_photo": 2} | given
    options = {"content_type": "application/json"} if as_json else {}
    made = as_admin.post(reverse("api-rounds", args=[photos.pk]), fields, **options).json()
    assert (made["break_ties"], made["check_mark"]) == (stored, 60)


@pytest.mark.parametrize(
    ("each", "box", "stored"),
    [(2, "on", True), (2, "", False), (3, "on", False), ("", "on", False)],
)
def test_on_the_page(photos, as_admin, each, box, stored):
    url = reverse("new-round", args=[photos.pk])
    assert as_admin.get(url).context["form"]["break_ties"].value()
    as_admin.post(url, FIELDS | {"ratings_per_photo": each, "break_ties": box})
    assert list(Round.objects.values_list("break_ties", "check_mark")) == [(stored, 60)]


def test_having_everyone_rate_everything_turns_it_off(photos):
    update_round(round := build.draft(photos, ratings_per_photo=2), None, ratings_per_photo=None)
    assert not Round.objects.get(pk=round.pk).break_ties


def test_a_round_says_that_it_waits_for_a_tie_to_be_broken(photos):
    round = build.opened(photos, ratings_per_photo=2)
    build.vote(round, {"0.png": [2, 3]})
    (hint,) = guidance.obstacles(round)
    assert "waits for one more rating of 1 tied photo" in hint.text
    update_round(round, None, break_ties=False)
    assert [row["complete"] for row in build.table(round)] == ["true"]
    assert guidance.obstacles(round) == []
