"""The first account. There is no default password: a link that `serve` prints makes it."""

from django.contrib.auth.models import User
from django.utils.crypto import constant_time_compare, salted_hmac


def setup_token() -> str | None:
    """None once any account exists."""
    if User.objects.exists():
        return None
    return salted_hmac("greycard.first-account", "", algorithm="sha256").hexdigest()[:32]


def is_setup_token(token: str) -> bool:
    expected = setup_token()
    return expected is not None and constant_time_compare(token, expected)
