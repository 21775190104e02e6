"""A rater who fails a round's hidden checks is left out of it, and of no other."""

import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext
from django.urls import reverse

from annotator.queries import guidance
from annotator.results import load
from ratings.batching import FIRST_BATCH
from ratings.desk import answers, assignment
from ratings.errors import GreycardError
from ratings.models import Rating, Round
from ratings.rounds import drafts, roster
from ratings.rounds.lifecycle import close_round
from ratings.rounds.settings import update_round
from ratings.studies import endings
from tests.support import build
from tests.support.build import answer, rate_all, seat, table

RIGHT, WRONG = 2, 6


def checked(study, photos=2, checks=3, **settings):
    round = build.draft(build.bulk_set(study, photos + checks), **settings)
    for photo in round.image_set.photos.order_by("pk")[:checks]:
        build.set_known_answer(round, photo, "check", RIGHT)
    build.open_round(round)
    return round


def rater(round, name, value):
    rate_all(one := seat(round, name), value)
    one.refresh_from_db()
    return one


def failed(round):
    return [one.rater.name for one in round.seats.filter(failed_checks=True)]


def fused(round):
    return {(row["consensus"], row["n"], row["complete"]) for row in table(round)}


@pytest.mark.parametrize(
    ("passed", "answered", "fails"),
    [(0, 2, False), (1, 3, True), (2, 3, False), (2, 4, True), (3, 5, False), (5, 10, True)],
)
def test_the_rule(passed, answered, fails):
    marks = [number < passed for number in range(answered)]
    assert Round().fails_checks(marks) == fails
    assert not Round(check_mark=0).fails_checks(marks)


def test_their_ratings_are_kept_and_marked_but_not_fused(study):
    round = checked(study)
    rater(round, "Ana", RIGHT), rater(round, "Bo", WRONG)
    assert fused(round) == {("2", "1", "true")}
    assert Rating.objects.fused().count() == 2
    rows = [row for row in table(round, "ratings") if row["rater"] == "Bo"]
    assert [(row["excluded"], row["fused"]) for row in rows] == [("true", "false")] * 5
    assert [(row["exclusion"], row["failed_checks"]) for row in table(round, "raters")] == [
        ("", "false"),
        ("failed the hidden checks", "true"),
    ]
    assert load.withdrawn(study.pk) == set()


@pytest.mark.parametrize("photos", [2, FIRST_BATCH + 1])
def test_their_photos_go_to_others(study, photos):
    round = checked(study, photos, ratings_per_photo=1)
    bo = seat(round, "Bo")
    while trials := build.deal(bo).trials:
        answers.store_answers(bo, [answers.Answer("a", one.token, WRONG) for one in trials])
        load.tables(round, None)  # as the sweeper would settle it
    assert fused(round) == {("", "0", "false")}
    assert "Too few raters" in guidance.obstacles(round)[0].text
    ana = seat(round, "Ana")
    while trials := build.deal(ana).trials:
        answers.store_answers(ana, [answers.Answer("a", one.token, RIGHT) for one in trials])
    assert fused(round) == {("2", "1", "true")}


def test_they_rate_on_to_the_usual_ending(study):
    round = checked(study, 40, 6, ratings_per_photo=1, quota=30)
    bo, outcomes = seat(round, "Bo"), []
    while trials := build.deal(bo).trials:
        outcomes.append(vars(answer(trials[0], WRONG, "a")))
    assert outcomes == [{"id": "a", "outcome": "saved", "message": "", "expected": None}] * 36
    bo.refresh_from_db()
    assert bo.failed_checks
    assert (build.deal(bo).state, endings.ending_of(bo).name) == ("done", "complete")


def test_it_holds_in_that_round_only(study):
    round = checked(study)
    bo = rater(round, "Bo", WRONG)
    build.open_round(clone := build.clone(round))
    rate_all(clone.seats.get(rater=bo.rater), RIGHT)
    assert (failed(round), failed(clone), fused(clone)) == (["Bo"], [], {("2", "1", "true")})


def test_a_waiver_or_a_mark_of_0_restores_every_number(study):
    round = checked(study, ratings_per_photo=2, check_mark=0)
    _, bo = rater(round, "Ana", RIGHT), rater(round, "Bo", WRONG)

    def numbers():
        return table(round), table(round, "ratings")

    counted = numbers()
    update_round(round, None, check_mark=60)
    assert (left_out := numbers()) != counted
    update_round(round, None, check_mark=0)
    assert numbers() == counted
    update_round(round, None, check_mark=60)
    roster.waive_checks(bo, None)
    update_round(round, None, check_mark=100)
    answer(bo.trials.filter(kind="check").first(), WRONG)
    assert (failed(round), table(round)) == ([], counted[0])
    roster.waive_checks(bo, None, is_waived=False)
    assert table(round) == left_out[0]
    with pytest.raises(GreycardError, match="up to 100"):
        update_round(round, None, check_mark=101)


def test_the_verdict_follows_changes_of_mind_but_not_late_ones(study):
    round = checked(study)
    first, second, _ = rater(round, "Bo", WRONG).trials.filter(kind="check")
    answer(first, RIGHT)
    close_round(round, None)
    answer(second, RIGHT)
    assert failed(round) == ["Bo"]
    build.open_round(round)
    assert failed(round) == []


def test_erasing_a_check_photo_takes_it_out_of_the_verdict(study):
    round = checked(study)
    rater(round, "Bo", WRONG)
    build.erase(study, [round.items.checks().first().photo_id])
    assert fused(round) == {("6", "1", "true")}


def test_the_mark_costs_a_round_without_checks_no_queries(study):
    used = []
    for photos, mark in ((40, 0), (41, 60)):
        ana = seat(build.opened(build.bulk_set(study, photos), check_mark=mark))
        given = [answers.Answer("a", one.token, 3) for one in build.deal(ana).trials[:2]]
        with CaptureQueriesContext(connection) as queries:
            assignment.exchange(ana, given)
        used.append(len(queries))
    assert used[0] == used[1]


def test_new_rounds_have_the_rule_and_clones_keep_their_source_s(study):
    photos = build.bulk_set(study, 2)
    made = [*drafts.create_paper_rounds(photos, None, counterbalanced=False), build.draft(photos)]
    assert {round.check_mark for round in made} == {60}
    assert build.clone(build.draft(photos, check_mark=0)).check_mark == 0


def test_an_admin_sees_it_and_can_undo_it(study, as_admin):
    round = checked(study)
    bo, page = rater(round, "Bo", WRONG), reverse("round", args=[round.pk])
    text = as_admin.get(page).text
    assert all(words in text for words in ("1 rater is left out", "under 60%", "0 of 3"))
    waive, apply = (reverse(f"seat-{do}-checks", args=[bo.pk]) for do in ("waive", "apply"))
    assert waive in text
    assert apply in as_admin.post(waive, follow=True).text
    assert failed(round) == []
    as_admin.post(apply)
    assert failed(round) == ["Bo"]
    as_admin.post(reverse("round-settings", args=[round.pk]), {"name": "R", "check_mark": 0})
    assert failed(round) == []


def test_a_round_without_checks_does_not_show_the_setting(study, as_admin):
    round = build.opened(build.bulk_set(study, 2))
    settings = reverse("round-settings", args=[round.pk])
    for url in (settings, reverse("new-round", args=[round.image_set_id])):
        assert "check_mark" not in as_admin.get(url).text
    as_admin.post(settings, {"name": "Renamed"})
    round.refresh_from_db()
    assert (round.name, round.check_mark) == ("Renamed", 60)
