from datetime import timedelta

import pytest
from django.contrib.sessions.models import Session
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotator.services import accounts
from ratings.models import Invitation, Rater, Rating
from ratings.studies import invitations
from ratings.studies.editing import create_study
from tests.support import build

ACCOUNT = {"username": "rae", "password1": "grey-card-18", "password2": "grey-card-18"}


@pytest.fixture
def round(study):
    return build.opened(build.bulk_set(study, 2))


def join(link):
    return reverse("join", args=[link.token])


def deal(client, rater):
    return client.post(
        reverse("api-exchange", args=[rater.seats.get().key]), [], "application/json"
    )


def send(client, rater, trials):
    answers = [{"id": "a", "trial": trial["token"], "value": 2} for trial in trials]
    return client.post(
        reverse("api-exchange", args=[rater.seats.get().key], query={"deal": "no"}),
        answers,
        "application/json",
    )


def test_the_first_account_needs_the_printed_link_which_works_once(db, client):
    orphan, url = (
        create_study("From a shell", None),
        reverse("setup", args=[accounts.setup_token()]),
    )
    client.post(reverse("setup", args=["guess"]), ACCOUNT)
    assert not orphan.members.exists()
    assert client.post(url, ACCOUNT).url == reverse("study", args=[orphan.pk])
    Client().post(url, ACCOUNT | {"username": "second"})
    assert list(type(orphan.members.get().user).objects.values_list("username", flat=True)) == [
        "rae"
    ]


def test_a_members_link_works_once(study, client):
    link = invitations.invite_member(study, "researcher", None)
    assert client.post(join(link), ACCOUNT, follow=True).status_code == 200
    assert study.members.get(user__username="rae").role == "researcher"
    assert Client().post(join(link), ACCOUNT | {"username": "other"}).status_code == 410


def test_the_last_admin_stays(study, as_admin):
    response = as_admin.post(reverse("remove-member", args=[study.members.get().pk]), follow=True)
    assert "A study needs an admin" in response.text


def test_sign_in_is_throttled_by_name(admin, client, django_user_model):
    django_user_model.objects.create_user("bo", password="grey-card-18")
    for _ in range(8):
        client.post("/sign-in/", {"username": "ada", "password": "wrong"})
    assert (
        client.post("/sign-in/", {"username": "ada", "password": "grey-card-18"}).status_code == 429
    )
    assert (
        client.post("/sign-in/", {"username": "bo", "password": "grey-card-18"}).status_code == 302
    )


def test_an_expired_link_shows_nothing_more_but_takes_answers(round, client):
    link = invitations.invite_rater(round, "Ana", None)
    client.get(join(link))
    trials = deal(client, link.rater).json()["trials"]
    Invitation.objects.update(expires_at=timezone.now() - timedelta(seconds=1))
    client.cookies.clear()
    client.get(join(link))
    assert deal(client, link.rater).json() == {
        "state": "expired",
        "trials": [],
        "receipts": [],
        "erasures": 0,
    }
    assert client.get(trials[0]["image"]).status_code == 404
    assert send(client, link.rater, trials).status_code == 200
    assert Rating.objects.count() == 2


def test_a_new_link_signs_the_old_one_out(round, client):
    link = invitations.invite_rater(round, "Ana", None)
    client.get(join(link))
    fresh = invitations.replace_link(link.rater, None)
    assert (deal(client, link.rater).status_code, client.get(join(link)).status_code) == (403, 410)
    client.get(join(fresh))
    assert deal(client, link.rater).status_code == 200


def test_an_open_link_with_prolific(round, client):
    link = invitations.create_open_link(
        round, None, completion_url="https://example.org/done?cc=X1"
    )
    url = join(link) + "?PROLIFIC_PID=5f3a"
    assert client.get(url).status_code == 200
    assert client.post(join(link) + "?PROLIFIC_PID={{%PROLIFIC_PID%}}").status_code == 410
    assert not Rater.objects.exists()
    assert "cc=X1" not in client.post(url, follow=True).text
    assert Client().post(url).status_code == 302
    rater = Rater.objects.get()
    hand = deal(client, rater).json()
    assert "ending" not in hand
    send(client, rater, hand["trials"])
    assert deal(client, rater).json()["ending"]["url"] == link.completion_url
    assert [(row["participant_id"], row["rated"]) for row in build.table(round, "raters")] == [
        ("5f3a", "2")
    ]


def test_consent_and_questions_come_before_any_face(round, study, client, as_admin):
    form = {
        "name": "S",
        "consent_text": "Version one",
        "questions": "Region? | North | South\nJob?",
    }
    as_admin.post(reverse("study-settings", args=[study.pk]), form)
    link = invitations.invite_rater(round, "Ana", None)
    key = link.rater.seats.get().key
    consent = reverse("desk-consent", args=[key])
    assert "Version one" in client.get(join(link), follow=True).text
    assert deal(client, link.rater).json() == {
        "state": "consent_or_questions",
        "trials": [],
        "receipts": [],
        "erasures": 0,
    }
    assert client.get(reverse("desk-exemplar", args=[key, 1])).status_code == 404

    assert (
        "You have declined"
        in client.post(consent, {"decision": "declined", "version": 1}, follow=True).text
    )
    assert "Region?" in client.post(consent, {"decision": "given", "version": 1}, follow=True).text
    client.post(reverse("desk-questions", args=[key]), {"q0": "South"})
    send(client, link.rater, deal(client, link.rater).json()["trials"])
    (row,) = build.table(round, "raters")
    assert [row[name] for name in ("Region?", "Job?", "consent", "rated")] == [
        "South",
        "",
        "given",
        "2",
    ]

    as_admin.post(
        reverse("study-settings", args=[study.pk]), form | {"consent_text": "Version two"}
    )
    client.post(consent, {"decision": "given", "version": 1})
    assert deal(client, link.rater).json()["state"] == "consent_or_questions"
    client.post(consent, {"decision": "withdrawn", "version": 2})
    assert {row["n"] for row in build.table(round)} == {"0"}
    assert list(link.rater.consents.values_list("decision", "version", "text")) == [
        ("declined", 1, "Version one"),
        ("given", 1, "Version one"),
        ("withdrawn", 2, "Version two"),
    ]
    assert (
        "only they"
        in as_admin.post(reverse("include-rater", args=[link.rater_id]), follow=True).text
    )


def test_a_rater_who_can_read_the_results_is_not_blind(round, as_admin):
    link = invitations.invite_rater(round, "Ana", None)
    assert "not blind" in as_admin.get(join(link)).text
    assert Rater.objects.get().is_blind
    as_admin.post(join(link))
    deal(as_admin, link.rater)
    as_admin.post(reverse("round-rate", args=[round.pk]))
    assert [row["blind"] for row in build.table(round, "raters")] == ["false", "false"]


def test_a_session_does_not_outlive_its_link_or_its_cookie(study, client, as_admin):
    round = build.opened(build.image_set(study, 2))
    link = invitations.invite_rater(round, "Ana", None)
    desk = client.get(reverse("join", args=[link.token])).url
    assert client.get(desk).status_code == 200
    Invitation.objects.update(revoked_at=timezone.now())
    assert client.get(desk).status_code == 403

    assert as_admin.get(reverse("studies")).status_code == 200
    Session.objects.all().delete()  # as another web process would, on signing out
    assert as_admin.get(reverse("studies")).status_code == 302
