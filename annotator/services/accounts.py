"""Ways into an account: the first one's link, API tokens, and links to a new password."""

import hashlib
import secrets

from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.urls import reverse
from django.utils.crypto import constant_time_compare, salted_hmac
from django.utils.http import urlsafe_base64_encode

from ratings.errors import GreycardError
from ratings.models import Member, Role


def setup_token() -> str | None:
    """There is no default password: this makes the first account. None once one exists."""
    if User.objects.exists():
        return None
    return salted_hmac("greycard.first-account", "", algorithm="sha256").hexdigest()[:32]


def is_setup_token(token: str) -> bool:
    expected = setup_token()
    return expected is not None and constant_time_compare(token, expected)


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()


def create_token(user: User, name: str) -> str:
    """A new API token. It cannot be shown again."""
    token = "gc_" + secrets.token_urlsafe(32)
    user.api_tokens.create(name=name, digest=_digest(token))
    return token


def user_of_token(token: str) -> User | None:
    return User.objects.filter(api_tokens__digest=_digest(token), is_active=True).first()


def reset_path(member: Member, actor: User) -> str:
    """Where a member can choose a new password, once. Whoever has the link has the account."""
    administered = actor.memberships.filter(role=Role.ADMIN).values("study")
    if member.user.memberships.exclude(study__in=administered).exists():
        raise GreycardError(
            f"{member.user} is also in a study that you do not run. Whoever runs the server can use"
            f" greycard changepassword {member.user}."
        )
    member.study.log(actor, "password link made", user=member.user_id)
    user = urlsafe_base64_encode(str(member.user_id).encode())
    return reverse("reset-password", args=[user, default_token_generator.make_token(member.user)])
