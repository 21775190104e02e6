"""Making an account: the first one, or by a member's invitation."""

from typing import Any

from django import forms
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import UserCreationForm
from django.contrib.auth.models import User
from django.contrib.auth.tokens import PasswordResetTokenGenerator
from django.contrib.auth.views import (
    INTERNAL_RESET_SESSION_TOKEN,
    LoginView,
    PasswordChangeView,
    PasswordResetConfirmView,
)
from django.contrib.messages.views import SuccessMessageMixin
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy

from annotator.access import user_of
from annotator.pages.base import errors_on, posted
from annotator.services import accounts
from ratings.models import Invitation
from ratings.studies import invitations
from ratings.studies.members import adopt_studies


class SignIn(LoginView):
    template_name = "accounts/sign_in.html"

    def get_context_data(self, **context: Any) -> dict[str, Any]:
        return super().get_context_data(**context, needs_setup=not User.objects.exists())


class ChangePassword(SuccessMessageMixin, PasswordChangeView):  # type: ignore[type-arg]
    template_name = "accounts/password.html"
    success_url = reverse_lazy("studies")
    success_message = "Your password is changed, and any API tokens have ended."


class _PasswordLinks(PasswordResetTokenGenerator):
    def check_token(self, user: Any, token: str | None) -> bool:
        return bool(token and accounts.password_link(user, token))


class ResetPassword(PasswordResetConfirmView):
    template_name, success_url = "accounts/reset.html", reverse_lazy("studies")
    post_reset_login, post_reset_login_backend = True, "django.contrib.auth.backends.ModelBackend"
    token_generator = _PasswordLinks()

    def form_valid(self, form: Any) -> HttpResponse:
        if link := accounts.password_link(
            form.user, self.request.session[INTERNAL_RESET_SESSION_TOKEN]
        ):
            link.study.log(
                form.user, "password link used", link=link.pk, made_by=link.maker.user_id
            )
        return super().form_valid(form)


class TokenForm(forms.Form):
    name = forms.CharField(label="What the new token is for", max_length=100)


def account(request: HttpRequest) -> HttpResponse:
    user, revoked = user_of(request), request.POST.get("revoke", "")
    if revoked.isdecimal():
        accounts.revoke_tokens(user, pk=revoked)
        return redirect("account")
    form = TokenForm(posted(request))
    # So that reloading the page, which sends the form again, makes no second token.
    if form.is_valid() and user.api_tokens.filter(name=form.cleaned_data["name"]).exists():
        form.add_error("name", "You have a token of this name. If it is lost, revoke it first.")
    token = accounts.create_token(user, form.cleaned_data["name"]) if form.is_valid() else None
    return render(
        request, "accounts/account.html", {"form": TokenForm() if token else form, "token": token}
    )


def _account_form(request: HttpRequest) -> "UserCreationForm[User]":
    form: UserCreationForm[User] = UserCreationForm(posted(request))
    form.fields["username"].help_text = form.fields["password2"].help_text = ""
    form.fields["password1"].help_text = "At least 8 characters."
    return form


def _sign_in(request: HttpRequest, user: User) -> None:
    login(request, user, "django.contrib.auth.backends.ModelBackend")


@login_not_required
def setup(request: HttpRequest, token: str) -> HttpResponse:
    if not accounts.is_setup_token(token):
        return redirect("studies")
    form = _account_form(request)
    if form.is_valid():
        with transaction.atomic():
            user = form.save()
            adopt_studies(user)
        _sign_in(request, user)
        only = list(user.memberships.all())
        return redirect("study", only[0].study_id) if len(only) == 1 else redirect("studies")
    return render(request, "accounts/setup.html", {"form": form})


def join_as_member(request: HttpRequest, link: Invitation) -> HttpResponse:
    user = request.user if isinstance(request.user, User) else None
    form = _account_form(request)
    if request.method == "POST" and (user or form.is_valid()):
        with errors_on(form):
            with transaction.atomic():
                user = user or form.save()
                invitations.accept_membership(link, user)
            _sign_in(request, user)
            return redirect("study", link.study_id)
    return render(request, "accounts/join.html", {"form": form, "link": link})
