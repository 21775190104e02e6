"""The accounts that run a study or read its results."""

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from ratings.errors import GreycardError
from ratings.models import Member, ReviewLink, Role, Seat, Study
from ratings.rounds import roster


def adopt_studies(user: User) -> None:
    """Give a user the studies that have no member: the demo, and any made from a shell."""
    for study in Study.objects.filter(members=None):
        study.members.create(user=user, role=Role.ADMIN)


@transaction.atomic
def change_member(member: Member, role: str | None, actor: User) -> None:
    """Give a member another role; or, with None, remove them."""
    study = Study.objects.select_for_update(no_key=True).get(pk=member.study_id)
    if (
        role != Role.ADMIN
        and not study.members.filter(role=Role.ADMIN).exclude(pk=member.pk).exists()
    ):
        raise GreycardError("A study needs an admin. Invite another first.")
    action = "role changed" if role else "member removed"
    study.log(actor, action, user=member.user_id, was=member.role, **{"role": role} if role else {})
    if member.role == Role.ADMIN and role != Role.ADMIN:
        distrust_links(study)
    if role:
        study.members.filter(pk=member.pk).update(role=role)
    else:
        member.delete()
        own_seats = Seat.objects.filter(round__study=study, rater__user=member.user_id)
        for seat in own_seats.filter(is_removed=False).order_by("round"):
            roster.remove_rater(seat, actor)


def distrust_links(study: Study) -> None:
    """An admin who goes has seen every link. Raters' are only marked, as they are in use."""
    unrevoked = study.invitations.filter(revoked_at=None)
    unrevoked.exclude(role=Role.RATER).update(revoked_at=timezone.now())
    ReviewLink.objects.filter(round__study=study, revoked_at=None).update(revoked_at=timezone.now())
    unrevoked.filter(role=Role.RATER).update(is_exposed=True)
