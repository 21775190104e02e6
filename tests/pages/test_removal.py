"""A member who is removed reaches nothing, and the log can say what happened."""

import re
from datetime import timedelta
from io import StringIO

import pytest
from axes.models import AccessAttempt
from django.core.management import call_command
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from annotator.models import ApiToken, PasswordLink
from annotator.services import accounts
from ratings.studies import invitations
from ratings.studies.editing import create_study
from tests.support import build

NEW = {"new_password1": "grey-card-19", "new_password2": "grey-card-19"}


def works(path):
    return "has been used" not in Client().get(path, follow=True).text


@pytest.mark.parametrize(
    "end", ["removed", "demoted", "disabled", "revoked", "joined elsewhere", "expired"]
)
def test_a_password_link_ends(study, as_admin, end):
    lee, rae = build.member(study, "lee", "admin").member, build.researcher(study).member
    path, people = accounts.reset_path(rae, lee.user), reverse("people", args=[study.pk])
    assert works(path)
    assert "A password link for rae, made by lee" in as_admin.get(people).text
    {
        "removed": lambda: as_admin.post(reverse("remove-member", args=[lee.pk])),
        "demoted": lambda: [as_admin.post(reverse("switch-role", args=[lee.pk])) for _ in range(2)],
        "disabled": lambda: call_command("disable_account", "lee"),
        "revoked": lambda: as_admin.post(
            reverse("revoke-password-link", args=[PasswordLink.objects.get().pk])
        ),
        "joined elsewhere": lambda: create_study("Her own", rae.user),
        "expired": lambda: PasswordLink.objects.update(expires_at=timezone.now()),
    }[end]()
    assert not works(path)
    assert "A password link for" not in as_admin.get(people).text


def test_the_links_that_a_removed_admin_saw_can_be_replaced(study, as_admin):
    round = build.opened(build.bulk_set(study, 1))
    seen = [invitations.invite_rater(round, "Ana", None), invitations.create_open_link(round, None)]
    lee = Client()
    desk = lee.get(reverse("join", args=[seen[0].token])).url
    leaver = build.member(study, "lee", "admin").member
    page = as_admin.post(reverse("remove-member", args=[leaver.pk]), follow=True)
    assert "could see 2 links" in page.text
    assert (
        "could see"
        not in as_admin.post(reverse("exposed-links", args=[study.pk]), follow=True).text
    )
    assert lee.get(desk).status_code == 403
    assert [lee.post(reverse("join", args=[link.token])).status_code for link in seen] == [410, 404]
    for link in study.invitations.filter(revoked_at=None):
        assert Client().post(reverse("join", args=[link.token])).status_code == 302


def test_the_log_names_accounts_and_records_roles_tokens_and_password_links(study, admin, as_admin):
    rae = build.researcher(study)
    rae.post(reverse("account"), {"name": "script"})
    browser = Client()
    browser.post(browser.get(accounts.reset_path(rae.member, admin)).url, NEW)
    for route in ("switch-role", "remove-member"):
        as_admin.post(reverse(route, args=[rae.member.pk]))
    page = " ".join(
        re.sub("<[^>]+>", " ", as_admin.get(reverse("study-log", args=[study.pk])).text).split()
    )
    for said in (
        "rae API token made",
        "rae API token revoked",
        "rae Password link used",
        "role admin",
    ):
        assert said in page
    assert re.search(r"ada Member removed[^A-Z]*\(rae\)", page)
    call_command("audit_log", stdout=(text := StringIO()))
    assert build.read_csv(text.getvalue())[-1]["user_name"] == "rae"


def test_giving_up_ones_own_admin_role_asks_first(study, as_admin):
    build.member(study, "lee", "admin")
    page = as_admin.get(reverse("people", args=[study.pk])).text
    asks = re.findall(r'/members/(\d+)/role/" data-confirm="Give up', page)
    assert asks == [str(study.members.first().pk)]


def test_a_reload_makes_no_second_token_and_a_new_password_ends_the_first(as_admin):
    pages = [as_admin.post(reverse("account"), {"name": "script"}).text for _ in range(2)]
    assert (["gc_" in page for page in pages], ApiToken.objects.count()) == ([True, False], 1)
    as_admin.post(reverse("password"), NEW | {"old_password": "grey-card-18"})
    assert not ApiToken.objects.exists()


def test_trying_again_does_not_prolong_a_lockout(admin, client):
    def sign_in(password):
        return client.post("/sign-in/", {"username": "ada", "password": password}).status_code

    for _ in range(8):
        sign_in("wrong")
    began = timezone.now() - timedelta(minutes=9)
    AccessAttempt.objects.update(attempt_time=began)
    assert [sign_in("wrong"), sign_in("grey-card-18")] == [429, 429]
    assert AccessAttempt.objects.get().attempt_time == began
    AccessAttempt.objects.update(attempt_time=began - timedelta(minutes=2))
    assert sign_in("grey-card-18") == 302


def test_the_api_reference_leads_to_sign_in(db, client):
    assert client.get(reverse("api-docs")).url == "/sign-in/?next=/api/v1/docs/"
