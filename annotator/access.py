"""Who may see what. Every page and API route gets its object from here."""

from __future__ import annotations

from dataclasses import dataclass
from datetime import datetime
from functools import cached_property
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import F, FilteredRelation, Model, Q, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404
from django.utils import timezone

from annotator.sessions import RATER_LINKS
from ratings.desk import assignment
from ratings.models import Invitation, Role, Seat, Study
from ratings.prepared import Prepared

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
    if held is None:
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


def _held_link_id(request: HttpRequest, study: int) -> int | None:
    held: int | None = request.session.get(RATER_LINKS, {}).get(str(study))
    return held


def held_link(request: HttpRequest, study: int) -> Invitation | None:
    held = _held_link_id(request, study)
    return Invitation.objects.filter(pk=held, revoked_at=None).first() if held else None


@Prepared
def _seat_with_links(key: str) -> QuerySet[Any]:
    """The seat, once for each of its rater's unrevoked links, or once if there is none."""
    links = FilteredRelation(
        "rater__invitations", condition=Q(rater__invitations__revoked_at__isnull=True)
    )
    seats = Seat.objects.filter(key=key).select_related("round", "rater__study").defer("plan")
    return seats.annotate(link=links, link_id=F("link__pk"), link_expiry=F("link__expires_at"))


@dataclass(frozen=True)
class Sitter:
    seat: Seat
    link_id: int | None = None  # None for a member who rates under their own account
    link_expiry: datetime | None = None

    @cached_property
    def link(self) -> Invitation | None:
        return Invitation.objects.get(pk=self.link_id) if self.link_id else None

    @property
    def may_see_faces(self) -> bool:
        """An expired link shows nothing more, but still delivers the answers already given."""
        return self.link_expiry is None or self.link_expiry > timezone.now()

    @property
    def may_look_now(self) -> bool:
        return self.may_see_faces and assignment.barrier(self.seat, self.seat.round) is None


def load_seat(request: HttpRequest, key: str) -> Sitter:
    """The seat at a desk's URL, if this browser is its rater's."""
    for seat in _seat_with_links(key):
        rater = seat.rater
        if rater.user_id and rater.user_id == request.user.pk and rater.study.role_of(request.user):
            return Sitter(seat)
        if seat.link_id and seat.link_id == _held_link_id(request, rater.study_id):
            return Sitter(seat, seat.link_id, seat.link_expiry)
    raise PermissionDenied("You are not signed in as this rater. Open your invitation link again.")


def note_blindness(request: HttpRequest, seat: Seat) -> None:
    """A rater whose browser can also read the study's results is not blind."""
    if seat.rater.is_blind and seat.rater.study.role_of(request.user):
        seat.rater.is_blind = False
        seat.rater.save(update_fields=["is_blind"])
