"""Making and changing studies."""

from django.contrib.auth.models import User
from django.db import transaction

from ratings.models import Role, Study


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
    if study.consent_text != Study.objects.get(pk=study.pk).consent_text:
        study.consent_version += 1
    study.save()
    study.log(actor, "study changed", consent_version=study.consent_version)
