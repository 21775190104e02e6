"""A study's home: its next step, and its warnings about rounds that cannot finish."""

import pytest
from django.urls import reverse
from django.utils import timezone

from annotator.queries import guidance
from annotator.queries.home import Home
from ratings.errors import GreycardError
from ratings.photos import panels
from ratings.rounds import roster
from ratings.rounds.drafts import create_paper_rounds
from ratings.rounds.settings import update_round
from ratings.studies import invitations
from tests.support import build


def said(round):
    round.refresh_from_db()
    return " ".join(hint.text for hint in guidance.obstacles(round))


def test_the_next_step_leads_from_nothing_to_the_labels(study, as_admin):
    def step():
        hint = Home(study).next_step
        assert hint.label in as_admin.get(reverse("study", args=[study.pk])).text
        return hint.route, hint.anchor

    assert step() == ("new-set", "")
    photos = build.image_set(study, 0)
    assert step() == ("upload", "")
    build.upload(photos, {"a.jpg": build.face(), "b.jpg": build.face(1)})
    assert step() == ("new-round", "")
    round = build.draft(photos)
    assert step() == ("round", "")
    build.open_round(round)
    assert step() == ("round", "invite")
    build.vote(round, {"a.jpg": [2, 2], "b.jpg": [3, 4]})
    assert step() == ("round-review", "")
    build.decide(round, "b.jpg", 4)
    assert step() == ("set-labels", "")
    assert Home(study).sets[0].tones.counts == {1: 0, 2: 1, 3: 0, 4: 1, 5: 0, 6: 0}


def test_too_few_raters_counts_the_votes_of_those_who_have_left(study):
    round = build.opened(build.bulk_set(study, 4), ratings_per_photo=2)
    build.seat(round, "Ana")
    assert "4 photos cannot be fully rated by 1 rater," in said(round)
    build.rate_all(bo := build.seat(round, "Bo"), most=3)
    assert said(round) == ""
    roster.remove_rater(bo, None)
    assert "1 photo cannot" in said(round)
    invitations.create_open_link(round, None)
    assert said(round) == ""


def test_a_small_quota_says_how_short_the_round_will_end(study):
    round = build.draft(build.bulk_set(study, 5), ratings_per_photo=2, quota=3)
    seats = [build.seat(round, name) for name in ("Ana", "Bo", "Cy")]
    assert "1 rating short" in said(round)
    build.open_round(round)
    for seat in seats:
        build.rate_all(seat)
    assert "1 rating short" in said(round) and "Ask" not in said(round)
    update_round(round, None, quota=5)
    assert "short" not in said(round) and "to open their link again" in said(round)


@pytest.mark.parametrize("workload", [None, 2])
def test_finished_raters_are_named_until_they_return(study, workload):
    photos = list((image_set := build.bulk_set(study, 3)).photos.values_list("pk", flat=True))
    round = build.opened(image_set, photos=photos[:2], ratings_per_photo=workload)
    ana, bo = build.seat(round, "Ana"), build.seat(round, "Bo")
    build.rate_all(ana), build.rate_all(bo)
    assert said(round) == ""
    build.add_photos(round, photos)
    assert "Ask Ana, Bo to open" in said(round)
    build.rate_all(ana)
    assert "Ask Bo to open" in said(round)
    build.rate_all(bo)
    assert said(round) == ""


def test_nobody_is_asked_back_while_others_can_do_the_work(study):
    round = build.opened(build.bulk_set(study, 2), ratings_per_photo=1)
    build.rate_all(build.seat(round, "Ana"))
    build.rate_all(build.seat(round, "Bo"))
    update_round(round, None, ratings_per_photo=2)
    assert "Ask Bo to open" in said(round)
    build.seat(round, "Cy")
    assert said(round) == ""


def test_a_rater_behind_a_draft_and_one_without_a_link(study):
    first, second, _ = create_paper_rounds(build.bulk_set(study, 2), None, counterbalanced=True)
    build.seat(first, "Ana"), build.seat(first, "Bo")
    build.open_round(first)
    assert f"Bo must take “{second}” first" in said(first) and "Ana" not in said(first)
    study.invitations.filter(rater__name="Ana").update(expires_at=timezone.now())
    assert "no link that works: Ana." in said(first)


def test_practice_on_exemplars_is_warned_of_and_cannot_open(study, as_admin):
    photos, panel = build.image_set(study, 8), study.panels.create(name="Ours")
    for value in range(1, 7):
        panels.choose(panels.offer(panel, value, build.face(value), "a test"), None)
    round = build.draft(photos, panel=panel, pass_mark=50)
    build.set_known_answer(round, photos.photos.get(name="p1.jpg"), "practice", 1)
    assert "also exemplars: p1.jpg" in said(round) and "every rater would fail" in said(round)
    for route, pk in (("study", study.pk), ("round", round.pk), ("round-photos", round.pk)):
        assert "also exemplars" in as_admin.get(reverse(route, args=[pk])).text
    with pytest.raises(GreycardError, match="no rater could pass"):
        build.open_round(round)
    build.set_known_answer(round, photos.photos.get(name="p0.jpg"), "practice", 1)
    build.open_round(round)
    assert "p1.jpg" in said(round) and "would fail" not in said(round)
