"""Reads the log. It stores ids only, so that it never holds what has been erased."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from django.contrib.auth.models import User

from ratings.models import Event

_ACCOUNTS = ("user", "made_by")  # the details that are an account's id


class Entry(NamedTuple):
    event: Event
    actor: str
    accounts: dict[str, str]  # the names of those in its detail


def with_accounts_named(events: Iterable[Event]) -> Iterator[Entry]:
    """An account outlives its memberships, so a member who was removed still has a name."""
    names = dict(User.objects.values_list("pk", "username"))
    for event in events:
        named = {key: names.get(event.detail[key], "") for key in _ACCOUNTS if key in event.detail}
        yield Entry(event, names.get(event.actor_id or 0, ""), named)
