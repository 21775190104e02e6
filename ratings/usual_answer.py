"""The short way to store a first answer that is well within its lease, as nearly all are.

The lease already holds the answer's place, so nothing needs counting. `ratings.answers` has the
rules for every other case, and must store the same rows for this one.
"""

from datetime import timedelta
from typing import Any

from django.db import connection
from django.utils import timezone

from ratings.models import Seat
from ratings.turns import atomic_in_turn

MARGIN = timedelta(minutes=1)  # so that the lease cannot end before the commit

_ANSWER = """
UPDATE ratings_trial SET state = 'counted'
WHERE seat_id = %(seat)s AND token = %(trial)s AND state = 'open' AND kind <> 'practice'
    AND expires_at > %(safe)s
    AND EXISTS (
        SELECT 1 FROM ratings_round WHERE id = %(round)s AND state = 'open' AND NOT break_ties {}
    )
"""
_RATE = """
INSERT INTO ratings_rating
    (trial_id, revision, value, is_current, answer_id, milliseconds, stored_at, session_id)
SELECT id, 1, %(value)s, true, %(id)s, %(milliseconds)s, %(now)s,
    (SELECT id FROM ratings_ratingsession WHERE seat_id = %(seat)s AND key = %(session)s)
FROM {}
"""
# One round trip. Its shared lock waits for `Round.locked`, but not for other answers.
_POSTGRESQL = f"WITH done AS ({_ANSWER.format('FOR SHARE')} RETURNING id) {_RATE.format('done')}"
_SQLITE = (_ANSWER.format(""), _RATE.format("ratings_trial WHERE token = %(trial)s"))


def store_usual_answer(seat: Seat, **answer: Any) -> bool:
    """Takes the fields of an `Answer`. If this is not that case, it changes nothing."""
    now, adapt = timezone.now(), connection.ops.adapt_datetimefield_value
    values = answer | {"seat": seat.pk, "round": seat.round_id}
    values |= {"now": adapt(now), "safe": adapt(now + MARGIN)}
    with connection.cursor() as cursor:
        if connection.vendor == "postgresql":
            cursor.execute(_POSTGRESQL, values)
            return bool(cursor.rowcount)
        with atomic_in_turn():
            cursor.execute(_SQLITE[0], values)
            if is_usual := bool(cursor.rowcount):
                cursor.execute(_SQLITE[1], values)
        return is_usual
