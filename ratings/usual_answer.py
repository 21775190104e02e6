"""The short way to store a first answer that is well within its lease, as nearly all are.

The lease already holds the answer's place, so nothing needs counting. `ratings.answers` has the
rules for every other case, and must store the same rows for this one.
"""

from datetime import timedelta
from functools import cache
from typing import Any

from django.db import DEFAULT_DB_ALIAS, connections
from django.utils import timezone

from ratings.models import Seat
from ratings.scales import CANNOT_TELL, SCALES
from ratings.storage.write_lock import write_transaction

MARGIN = timedelta(minutes=1)  # so that the lease cannot end before the commit

_IS_ON_SCALE = " OR ".join(
    f"round.scale = '{scale.key}' AND %(value)s IN {(CANNOT_TELL, *scale.values)}"
    for scale in SCALES.values()
)
_HOLDS_LINK = """EXISTS (
    SELECT 1 FROM ratings_invitation link
    WHERE link.id = %(link)s AND link.rater_id = seat.rater_id AND link.revoked_at IS NULL
)"""
_ANSWER = """
UPDATE ratings_trial SET state = 'counted'
WHERE token = %(trial)s AND state = 'open' AND kind <> 'practice' AND expires_at > %(safe)s
    AND EXISTS (
        SELECT 1 FROM ratings_seat seat JOIN ratings_round round ON round.id = seat.round_id
        WHERE seat.id = ratings_trial.seat_id AND seat.key = %(seat)s AND {may}
            AND round.state = 'open' AND NOT round.break_ties AND ({is_on_scale})
        {lock}
    )
"""
_RATE = """
INSERT INTO ratings_rating
    (trial_id, revision, value, is_current, answer_id, milliseconds, stored_at, session_id)
SELECT id, 1, %(value)s, true, %(id)s, %(milliseconds)s, %(now)s,
    (SELECT id FROM ratings_ratingsession WHERE seat_id = done.seat_id AND key = %(session)s)
FROM {}
"""


@cache
def _statements(vendor: str, may: str) -> tuple[str, ...]:
    if vendor == "postgresql":
        # One round trip. Its shared lock waits for `Round.locked`, but not for other answers.
        answer = _ANSWER.format(may=may, is_on_scale=_IS_ON_SCALE, lock="FOR SHARE OF round")
        return (f"WITH done AS ({answer} RETURNING id, seat_id) {_RATE.format('done')}",)
    answer = _ANSWER.format(may=may, is_on_scale=_IS_ON_SCALE, lock="")
    return answer, _RATE.format("ratings_trial done WHERE token = %(trial)s")


def store_usual_answer(seat: Seat, **answer: Any) -> bool:
    """Takes the fields of an `Answer`. If this is not that case, it changes nothing."""
    return _store("true", answer | {"seat": seat.key})


def store_usual_answer_by_link(link: int, seat_key: str, **answer: Any) -> bool:
    """The same, provided that the link is unrevoked, and is that of the seat's rater."""
    return _store(_HOLDS_LINK, answer | {"seat": seat_key, "link": link})


def _store(may: str, values: dict[str, Any]) -> bool:
    if abs(values["value"]) > 100:  # on no scale, and perhaps more than the database can bind
        return False
    connection = connections[DEFAULT_DB_ALIAS]
    now, adapt = timezone.now(), connection.ops.adapt_datetimefield_value
    values |= {"now": adapt(now), "safe": adapt(now + MARGIN)}
    first, *rest = _statements(connection.vendor, may)
    with connection.cursor() as cursor:
        if not rest:
            cursor.execute(first, values)
            return bool(cursor.rowcount)
        with write_transaction():
            cursor.execute(first, values)
            if is_usual := bool(cursor.rowcount):
                cursor.execute(rest[0], values)
        return is_usual
