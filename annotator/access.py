"""Who may see what. Every page and API route gets its object from here."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from django.conf import settings
from django.contrib.auth.models import User
from django.core.exceptions import PermissionDenied
from django.db.models import Model, QuerySet
from django.http import Http404, HttpRequest
from django.shortcuts import get_object_or_404

from ratings import dealing
from ratings.models import Invitation, Role, Seat, Study
from ratings.prepared import Prepared

M = TypeVar("M", bound=Model)

_LINKS = "rater_links"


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
    request.session[_LINKS] = request.session.get(_LINKS, {}) | {str(link.study_id): link.pk}


@Prepared
def _unrevoked_link(pk: int) -> QuerySet[Invitation]:
    return Invitation.objects.filter(pk=pk, revoked_at=None).order_by()


@Prepared
def _seat(key: str) -> QuerySet[Seat]:
    return Seat.objects.select_related("round", "rater__study").defer("plan").filter(key=key)


def held_link(request: HttpRequest, study: int) -> Invitation | None:
    held = request.session.get(_LINKS, {}).get(str(study))
    return _unrevoked_link.first(held) if held else None


@dataclass(frozen=True)
class Sitter:
    seat: Seat
    link: Invitation | None  # None for a member who rates under their own account

    @property
    def may_see_faces(self) -> bool:
        """An expired link shows nothing more, but still delivers the answers already given."""
        return self.link is None or not self.link.has_expired

    @property
    def may_look_now(self) -> bool:
        return self.may_see_faces and dealing.barrier(self.seat, self.seat.round) is None


def load_seat(request: HttpRequest, key: str) -> Sitter:
    """The seat at a desk's URL, if this browser is its rater's."""
    seat = _seat.first(key)
    if seat is not None:
        rater = seat.rater
        if rater.user_id and rater.user_id == request.user.pk and rater.study.role_of(request.user):
            return Sitter(seat, None)
        if (link := held_link(request, rater.study_id)) and link.rater_id == rater.pk:
            return Sitter(seat, link)
    raise PermissionDenied("You are not signed in as this rater. Open your invitation link again.")


def note_blindness(request: HttpRequest, seat: Seat) -> None:
    """A rater whose browser can also read the study's results is not blind."""
    if seat.rater.is_blind and seat.rater.study.role_of(request.user):
        seat.rater.is_blind = False
        seat.rater.save(update_fields=["is_blind"])
