import re

from django.core.management import call_command
from django.test import Client
from django.urls import reverse

from annotator.models import ApiToken
from annotator.services import accounts
from ratings.studies import invitations
from ratings.studies.editing import create_study
from tests.support.services import greycard


def test_a_token_is_stored_hashed_and_can_be_revoked(study, as_admin):
    token = re.search(r"gc_[\w-]+", as_admin.post(reverse("account"), {"name": "script"}).text)[0]
    assert token not in str(list(ApiToken.objects.values())) + as_admin.get(reverse("account")).text
    script = Client(enforce_csrf_checks=True, headers={"Authorization": f"Bearer {token}"})
    assert script.post(reverse("api-studies"), {"name": "Second"}).status_code == 201
    assert script.get(reverse("api-studies")).json()["count"] == 2
    assert script.get(reverse("account")).status_code == 302
    as_admin.post(reverse("account"), {"revoke": ApiToken.objects.get().pk})
    assert script.get(reverse("api-studies")).status_code == 401


def test_an_admin_resets_a_password_but_not_of_someone_in_another_study(
    study, as_admin, django_user_model
):
    member = study.members.create(
        user=django_user_model.objects.create_user("rae"), role="researcher"
    )
    url = reverse("member-password", args=[member.pk])
    link = re.search(r"/reset/[\w/-]+", as_admin.post(url, follow=True).text)[0]
    rae = Client()
    rae.post(rae.get(link).url, {"new_password1": "grey-card-19", "new_password2": "grey-card-19"})
    assert rae.get(reverse("study", args=[study.pk])).status_code == 200
    assert "has been used" in Client().get(link, follow=True).text

    as_admin.post(reverse("switch-role", args=[member.pk]))
    assert study.role_of(member.user) == "admin"
    create_study("Her own", member.user)
    assert "also in a study" in as_admin.post(url, follow=True).text


def test_pages_allow_nothing_from_elsewhere(study, as_admin):
    for url in (reverse("study", args=[study.pk]), reverse("api-docs")):
        response = as_admin.get(url)
        assert response["Content-Security-Policy"].startswith(
            "default-src 'none'; script-src 'self';"
        )
        assert not re.search(
            r"unsafe|https?://", response["Content-Security-Policy"] + response.text
        )


def test_admins_are_told_when_no_worker_is_alive(study, as_admin):
    assert "No worker is alive" in as_admin.get(reverse("queue", args=[study.pk])).text


def test_the_deployment_check_is_clean():
    done = greycard(
        "check", "--deploy", "--fail-level=WARNING", GREYCARD_URL="https://tones.example.org"
    )
    assert "no issues (0 silenced)" in done.stdout


def test_someone_who_leaves_is_shut_out(study, admin, as_admin, client, django_user_model):
    leaver = study.members.create(user=django_user_model.objects.create_user("lee"), role="admin")
    kept = invitations.invite_member(study, "admin", leaver.user)
    token = {"Authorization": f"Bearer {accounts.create_token(leaver.user, 't')}"}
    client.force_login(leaver.user, "django.contrib.auth.backends.ModelBackend")
    as_admin.post(reverse("remove-member", args=[leaver.pk]))
    assert client.post(reverse("join", args=[kept.token])).status_code == 410
    call_command("disable_account", "lee")
    assert client.get(reverse("studies")).status_code == 302
    assert client.get("/api/v1/studies/", headers=token).status_code == 401
    call_command("disable_account", "lee", "--undo")
    assert client.get(reverse("studies")).status_code == 200
