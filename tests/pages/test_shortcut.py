"""The shortcut may only be faster. Each case runs with it and without, and must end the same."""

import json
from datetime import timedelta
from unittest.mock import patch

import pytest
from django.conf import settings
from django.db import connection, transaction
from django.test import Client, override_settings
from django.test.utils import CaptureQueriesContext
from django.urls import reverse
from django.utils import timezone

from ratings import rounds, studies
from ratings.desk import assignment
from ratings.models import Invitation, Item, Rater, Rating, Rendition, Round, Seat, Study, Trial
from ratings.photos import renditions
from ratings.rounds import roster
from ratings.studies import consent, invitations
from tests.support import build

SHORTCUT = "annotator.api.shortcut.Shortcut"
QUESTIONS = [{"text": "Your age", "choices": []}]


def decide(rater, decision):
    rater.consents.create(decision=decision, version=rater.study.consent_version)


def enrol(rater):
    decide(rater, "given")
    consent.store_answers(rater, {"Your age": "30"})


class Desk:
    """A rater who has consented and answered the questions, with a face that is drawn."""

    def __init__(self, study):
        study.consent_text, study.questions = "I agree.", QUESTIONS
        study.save()
        self.round = build.opened(build.bulk_set(study, 2))
        self.link = invitations.invite_rater(self.round, "Ana", None)
        self.rater, self.seat = self.link.rater, self.link.rater.seats.get()
        enrol(self.rater)
        self.trial = assignment.deal(self.seat).trials[0]
        self.jpeg = renditions.jpeg_of(self.trial.item.rendition)
        self.key, self.headers = self.seat.key, {"X-CSRFToken": "c" * 32}
        self.answer = {"id": "a", "trial": self.trial.token, "value": 3, "milliseconds": 812}
        self.answer["session"] = self.seat.sessions.create().key
        self.cookies = Client().cookies
        self.join(self.link)
        self.cookies[settings.CSRF_COOKIE_NAME] = "c" * 32

    def client(self):
        client = Client(enforce_csrf_checks=True, headers=self.headers)
        client.cookies = self.cookies
        return client

    def join(self, link):
        self.client().get(reverse("join", args=[link.token]))

    def look(self):
        return self.client().get(reverse("desk-face", args=[self.key, self.trial.token]))

    def send(self, body=None, type="application/json"):
        body = json.dumps([self.answer]) if body is None else body
        return self.client().generic("POST", reverse("api-answers", args=[self.key]), body, type)


@pytest.fixture
def desk(study):
    return Desk(study)


def outcome(request):
    """What a request gives and stores. It is then undone."""
    with transaction.atomic():
        response = request()
        fields = ("trial", "revision", "value", "is_current", "answer_id", "milliseconds")
        ratings = list(Rating.objects.order_by("pk").values_list(*fields, "session"))
        states = set(Trial.objects.values_list("pk", "state", "item__wanted"))
        transaction.set_rollback(True)
    is_picture = response["Content-Type"] == "image/jpeg"  # whose padding is random
    body = response.content[:-2].rstrip(b"\xff") if is_picture else response.json()
    headers = {k: v for k, v in response.items() if k not in ("Allow", "Content-Length")}
    return response.status_code, body, headers, ratings, states


def both_ways(request):
    short = outcome(request)
    with (
        override_settings(MIDDLEWARE=[m for m in settings.MIDDLEWARE if m != SHORTCUT]),
        patch("ratings.desk.answers.FEW", 0),  # or the view would use the same SQL
    ):
        assert outcome(request) == short
    return short[0]


def change(model, **fields):
    return lambda desk: model.objects.update(**fields)


def other_rater(desk):
    seat = build.seat(desk.round, "Bo")
    enrol(seat.rater)
    return seat


def link_of_other_study(desk):
    round = build.opened(build.bulk_set(studies.create_study("Other", None), 1))
    desk.join(invitations.invite_rater(round, "Ana", None))


def rated_by_another(desk, **workload):
    assert len(build.rate_all(other_rater(desk), 6)) == 2
    Round.objects.update(**workload)
    Item.objects.update(wanted=workload["ratings_per_photo"])


def place_taken(desk):
    build.expire_leases(desk.seat)
    rated_by_another(desk, ratings_per_photo=1)


PAST = timezone.now() - timedelta(seconds=1)
# What happens first, the status of the picture, and that of the answer.
CASES = {
    "nothing": (lambda desk: None, 200, 200),
    "link revoked": (lambda desk: invitations.revoke(desk.link, None), 403, 403),
    "link replaced": (lambda desk: invitations.replace_link(desk.rater, None), 403, 403),
    "link expired": (change(Invitation, expires_at=PAST), 404, 200),
    "no link": (lambda desk: desk.cookies.pop(settings.SESSION_COOKIE_NAME), 403, 403),
    "another's link": (
        lambda desk: desk.join(invitations.invite_rater(desk.round, "Bo", None)),
        403,
        403,
    ),
    "a second study's link": (link_of_other_study, 200, 200),
    "another's seat": (lambda desk: setattr(desk, "key", other_rater(desk).key), 403, 403),
    "another's trial": (lambda desk: Trial.objects.update(seat=other_rater(desk)), 404, 200),
    "unknown token": (lambda desk: desk.headers.update(Authorization="Bearer x"), 403, 403),
    "no CSRF token": (lambda desk: desk.headers.clear(), 200, 403),
    "foreign origin": (lambda desk: desk.headers.update(Origin="http://example.org"), 200, 403),
    "round closed": (lambda desk: rounds.close_round(desk.round, None), 404, 200),
    "round a draft": (change(Round, state="draft"), 404, 200),
    "a tie": (lambda desk: rated_by_another(desk, ratings_per_photo=2, break_ties=True), 200, 200),
    "rater removed": (lambda desk: roster.remove_rater(desk.seat, None), 404, 200),
    "rater excluded": (change(Rater, exclusion="careless"), 404, 200),
    "practice failed": (change(Seat, practice="failed"), 404, 200),
    "never consented": (lambda desk: desk.rater.consents.all().delete(), 404, 200),
    "consent withdrawn": (lambda desk: decide(desk.rater, "withdrawn"), 404, 200),
    "consent text changed": (change(Study, consent_version=9), 404, 200),
    "no consent text": (change(Study, consent_text="", consent_version=9), 200, 200),
    "questions unanswered": (change(Rater, answers={}), 404, 200),
    "answered already": (lambda desk: build.answer(desk.trial, 5), 404, 200),
    "sent already": (lambda desk: desk.send(), 404, 200),
    "lease over": (lambda desk: build.expire_leases(desk.seat), 200, 200),
    "lease over and place taken": (place_taken, 200, 200),
    "practice photo": (
        lambda desk: (Trial.objects.update(kind="practice"), Item.objects.update(expected=2)),
        200,
        200,
    ),
    "picture not drawn": (change(Rendition, file=""), 200, 200),
}


@pytest.mark.parametrize("case", CASES)
def test_the_same_is_shown_and_stored_in_every_state(desk, case):
    prepare, *statuses = CASES[case]
    prepare(desk)
    assert [both_ways(desk.look), both_ways(desk.send)] == statuses


ODD_FIELDS = {
    "value": [-1, 0, 6, 7, 10, 10**30, "3", 3.0, 3.5, True, None],
    "milliseconds": [0, -1, 86_400_000, 86_400_001, "5", 5.0, False, None],
    "id": ["", " a ", "a\n", "é", "\0", "a" * 64, "a" * 65, 5, None],
    "trial": ["", "unknown", "%s", []],
    "session": ["", " ", "unknown", 5, None],
    "unheard of": [1],
}


@pytest.mark.parametrize("field", ODD_FIELDS)
def test_an_odd_or_missing_field_gets_the_same_reply(desk, field):
    rest = {key: value for key, value in desk.answer.items() if key != field}
    statuses = set()
    for desk.answer in [rest, *(rest | {field: value} for value in ODD_FIELDS[field])]:
        statuses.add(both_ways(desk.send))
    assert statuses == ({200} if field == "unheard of" else {200, 400})


def test_an_odd_body_gets_the_same_reply(desk):
    one = json.dumps(desk.answer)
    bodies = [one, f"[{one}", "[" * 499, '["a long enough string"]', b"\xff" * 20]
    assert {both_ways(lambda body=body: desk.send(body)) for body in bodies} == {400}
    assert both_ways(lambda: desk.send(f"[{one}, {one}]")) == 200
    assert both_ways(lambda: desk.send(type="text/plain")) == 415


def test_the_scale_is_the_rounds_own(desk):
    Round.objects.update(scale="monk")
    desk.answer["value"] = 10
    assert both_ways(desk.send) == 200
    assert desk.send().json()[0]["outcome"] == "saved"


def test_the_usual_requests_need_one_trip_to_the_database(desk):
    desk.look()  # after which the session is remembered
    with CaptureQueriesContext(connection) as queries:
        assert desk.look().content.startswith(desk.jpeg[:-2])
        assert desk.send().json()[0]["outcome"] == "saved"
    asked = [query["sql"].split()[0] for query in queries if "SAVEPOINT" not in query["sql"]]
    assert asked == (["SELECT", "WITH"] if settings.ON_POSTGRES else ["SELECT", "UPDATE", "INSERT"])
