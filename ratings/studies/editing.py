"""Making and changing studies."""

from django.contrib.auth.models import User
from django.db import transaction

from ratings.models import Role, Round, Study, Trial


@transaction.atomic
def create_study(name: str, admin: User | None, description: str = "") -> Study:
    study = Study.objects.create(name=name, description=description)
    if admin:
        study.members.create(user=admin, role=Role.ADMIN)
    study.log(admin, "study created")
    return study


@transaction.atomic
def update_study(study: Study, actor: User) -> None:
    """Save a study's edited fields. New consent text is a new version, which raters must accept."""
    before = Study.objects.select_for_update(no_key=True).get(pk=study.pk)
    if study.consent_text != before.consent_text:
        study.consent_version += 1
    study.erasures = before.erasures
    study.save()
    if (study.consent_text, study.questions) != (before.consent_text, before.questions):
        with Round.all_locked(study.pk):  # raters must answer before they see another face
            Trial.objects.filter(seat__round__study=study).end_leases()
    study.log(actor, "study changed", consent_version=study.consent_version)
