"""The short way to a picture that is already drawn, for a rater who came by a link.

It finds one only where `dealing.barrier` has no objection; a new rule there belongs here too.
"""

import json

from django.db import DEFAULT_DB_ALIAS, connections
from django.utils import timezone

from ratings.studies import consent

# An open trial means that dealing has begun, after which no earlier round is waited for.
_FACE = """
SELECT rendition.file, study.questions, rater.answers
FROM ratings_trial trial
    JOIN ratings_item item ON item.id = trial.item_id
    JOIN ratings_rendition rendition ON rendition.id = item.rendition_id
    JOIN ratings_seat seat ON seat.id = trial.seat_id
    JOIN ratings_round round ON round.id = seat.round_id
    JOIN ratings_rater rater ON rater.id = seat.rater_id
    JOIN ratings_study study ON study.id = rater.study_id
    JOIN ratings_invitation link ON link.rater_id = rater.id
WHERE trial.token = %(trial)s AND trial.state = 'open' AND seat.key = %(seat)s
    AND link.id = %(link)s AND link.revoked_at IS NULL AND link.expires_at > %(now)s
    AND round.state = 'open'
    AND NOT seat.is_removed AND seat.practice <> 'failed' AND rater.exclusion = ''
    AND (study.consent_text = '' OR (
        SELECT decision = 'given' AND version = study.consent_version
        FROM ratings_consent WHERE rater_id = rater.id ORDER BY id DESC LIMIT 1
    ))
"""


def file_of_usual_face(link: int, seat_key: str, token: str) -> str:
    """The stored file's name; empty if this is not that case."""
    connection = connections[DEFAULT_DB_ALIAS]
    now = connection.ops.adapt_datetimefield_value(timezone.now())
    with connection.cursor() as cursor:
        cursor.execute(_FACE, {"link": link, "seat": seat_key, "trial": token, "now": now})
        file, questions, answers = cursor.fetchone() or ("", "[]", "{}")
    return "" if consent.lacks_answers(json.loads(questions), json.loads(answers)) else file
