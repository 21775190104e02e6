"""Django's database sessions, with those of raters remembered for a few seconds."""

import time
from typing import Any

from django.contrib.sessions.backends import db

RATER_LINKS = "rater_links"
REMEMBER = 10  # seconds
MOST_REMEMBERED = 5000

_remembered: dict[str | None, tuple[float, dict[str, Any]]] = {}


class SessionStore(db.SessionStore):
    """A rater's session holds only the ids of links, and each request checks those afresh.

    So revoking a link or signing an account out takes effect at once.
    """

    def load(self) -> dict[str, Any]:
        until, links = _remembered.get(self.session_key, (0.0, {}))
        if until > time.monotonic():
            return {RATER_LINKS: dict(links)}
        data = super().load()
        if data.keys() == {RATER_LINKS}:
            if len(_remembered) >= MOST_REMEMBERED:
                _remembered.clear()
            _remembered[self.session_key] = (time.monotonic() + REMEMBER, dict(data[RATER_LINKS]))
        return data

    def save(self, must_create: bool = False) -> None:
        _remembered.pop(self.session_key, None)
        super().save(must_create)

    def delete(self, session_key: str | None = None) -> None:
        _remembered.pop(session_key or self.session_key, None)
        super().delete(session_key)
