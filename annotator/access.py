"""Who may see what. Every page and API route gets its object from here."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone

from ratings.desk import eligibility
from ratings.models import Invitation, Rendition, Role, Seat, Study, Trial
from ratings.models.hiding import is_hidden

RATER_LINKS = "rater_links"  # in the session: for each study, the link that this browser opened

M = TypeVar("M", bound=Model)


def user_of(request: HttpRequest) -> User:
    if not isinstance(request.user, User):
        raise PermissionDenied
    return request.user


def public_url(request: HttpRequest, path: str) -> str:
    return settings.PUBLIC_URL + path if settings.PUBLIC_URL else request.build_absolute_uri(path)


def study_of(thing: Any) -> Study:
    study: Study = thing if isinstance(thing, Study) else thing.study
    return study


def load(request: HttpRequest, model: type[M], pk: int, role: Role = Role.RESEARCHER) -> M:
    """An object of a study that the user has a role in. To an outsider it does not exist."""
    thing = get_object_or_404(model, pk=pk)
    held = study_of(thing).role_of(request.user)
    if held is None or is_hidden(thing):
        raise Http404
    if role == Role.ADMIN and held != Role.ADMIN:
        raise PermissionDenied("Only the study's admins can do that.")
    return thing


def admit_rater(request: HttpRequest, link: Invitation) -> None:
    """Sign this browser in as a link's rater, in place of any other rater of that study.

    This is apart from accounts: a rater needs none, and is never a signed-in user.
    """
    request.session.cycle_key()
    held = request.session.get(RATER_LINKS, {})
    request.session[RATER_LINKS] = held | {str(link.study_id): link.pk}


def _held_links(request: HttpRequest) -> QuerySet[Invitation]:
    held = request.session.get(RATER_LINKS, {}).values()
    return Invitation.objects.filter(pk__in=list(held), revoked_at=None)


def held_link(request: HttpRequest, study: int) -> Invitation | None:
    return _held_links(request).filter(study=study).first()


@dataclass(frozen=True)
class Visit:
    """A browser at its own seat."""

    seat: Seat
    link: Invitation | None = None  # None for a member who rates under their own account

    @property
    def has_expired(self) -> bool:
        """An expired link shows nothing more, but still delivers the answers already given."""
        return self.link is not None and self.link.has_expired

    @cached_property
    def may_rate(self) -> bool:
        return not self.has_expired and eligibility.barrier(self.seat) is None


def load_seat(request: HttpRequest, key: str) -> Visit:
    """The seat at a desk's URL, if this browser is its rater's."""
    if seat := Seat.objects.filter(key=key).select_related("rater").first():
        rater = seat.rater
        if rater.user_id and rater.user_id == request.user.pk and rater.study.role_of(request.user):
            return Visit(seat)
        if link := _held_links(request).filter(rater=rater).first():
            return Visit(seat, link)
    raise PermissionDenied("You are not signed in as this rater. Open your invitation link again.")


def leased_picture(request: HttpRequest, key: str, token: str) -> Rendition:
    """The picture of a trial, if this browser's rater holds a lease on it.

    That is the whole permission, as whatever bars a rater ends their leases.
    """
    is_theirs = Q(
        seat__rater__in=_held_links(request).filter(expires_at__gt=timezone.now()).values("rater")
    )
    if request.user.is_authenticated:
        is_theirs |= Q(seat__rater__user=request.user)
    trials = Trial.objects.leased().filter(is_theirs, token=token, seat__key=key)
    found = Rendition.objects.filter(pk__in=trials.values("item__rendition"))
    for rendition in found:
        return rendition
    load_seat(request, key)  # so that the desk can tell a sign-in that has ended
    raise Http404


def note_blindness(request: HttpRequest, seat: Seat) -> None:
    """A rater whose browser can also read the study's results is not blind."""
    if (
        request.user.is_authenticated
        and seat.rater.is_blind
        and seat.rater.study.role_of(request.user)
    ):
        seat.rater.is_blind = False
        seat.rater.save(update_fields=["is_blind"])
