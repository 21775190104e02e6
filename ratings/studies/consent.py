"""What a study asks of a rater before any face is shown."""

from typing import Any

from django.db import transaction
from django.db.models import QuerySet

from ratings.errors import GreycardError
from ratings.models import Consent, Rater
from ratings.prepared import Prepared
from ratings.rounds import roster

Decision = Consent.Decision

_REASONS = {Decision.DECLINED: "declined consent", Decision.WITHDRAWN: "withdrew consent"}


@Prepared
def _latest(rater: int) -> QuerySet[Consent]:
    return Consent.objects.filter(rater=rater).defer("text").order_by("-id")[:1]


def latest_decision(rater: Rater) -> str | None:
    """None if the rater has yet to answer the study's present text."""
    latest = _latest.first(rater.pk)
    if latest and (
        latest.decision != Decision.GIVEN or latest.version == rater.study.consent_version
    ):
        return latest.decision
    return None


def lacks_consent(rater: Rater) -> bool:
    return bool(rater.study.consent_text) and latest_decision(rater) != Decision.GIVEN


def open_questions(rater: Rater) -> bool:
    return lacks_answers(rater.study.questions, rater.answers)


def lacks_answers(questions: list[dict[str, Any]], answers: dict[str, str]) -> bool:
    return any(question["text"] not in answers for question in questions)


@transaction.atomic
def decide(rater: Rater, decision: Decision, version: int) -> None:
    """Store a decision with the text that it was about. Without consent, nothing is fused."""
    study = rater.study
    if decision == Decision.GIVEN and version != study.consent_version:
        raise GreycardError("The text has changed since this page opened. Please read it again.")
    rater.consents.create(decision=decision, version=study.consent_version, text=study.consent_text)
    if decision != Decision.GIVEN and not rater.exclusion:
        roster.exclude_rater(rater, _REASONS[decision], None)
    elif decision == Decision.GIVEN and rater.exclusion in _REASONS.values():
        roster.include_rater(rater, None)


def store_answers(rater: Rater, answers: dict[str, str]) -> None:
    rater.answers = rater.answers | answers
    rater.save(update_fields=["answers"])
