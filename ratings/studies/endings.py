"""How a rater's visit ends, and what their open link says then.

A link is for its round, with the rest of that round's series. A platform such as Prolific has a
completion code for each way that this can end, so the link can have a URL or a message for each.
"""

from __future__ import annotations

from dataclasses import dataclass

from django.db.models import Q, QuerySet

from ratings.models import Consent, Invitation, Rating, Round, Seat, Trial

LABELS = {
    "complete": "They finished",
    "full": "There were no photos left for them",
    "failed_practice": "They failed the practice",
    "no_consent": "They declined or withdrew consent",
    "closed": "The round had closed, or the link had ended",
    "stopped": "You removed them, or left them out",
}


@dataclass(frozen=True)
class Ending:
    name: str  # a key of LABELS
    url: str = ""
    message: str = ""


def is_url(text: str) -> bool:
    return text.lower().startswith(("https://", "http://"))


def of_link(link: Invitation | None, name: str) -> Ending:
    if link is None:
        return Ending(name)
    text = link.endings.get(name, "")
    if name == "complete":
        return Ending(name, link.completion_url, text)
    return Ending(name, url=text) if is_url(text) else Ending(name, message=text)


def together_with(round: Round) -> Q:
    """For seats: in this round, or in another of its series."""
    return Q(round__series=round.series_id) if round.series_id else Q(round=round)


def link_of(seat: Seat) -> Invitation | None:
    """The open link that brought a rater to a seat. One copied from a cloned round did not."""
    link = seat.open_link
    if link and link.round and Seat.objects.filter(together_with(link.round), pk=seat.pk).exists():
        return link
    return None


def seats_beside(seat: Seat) -> QuerySet[Seat]:
    """The seat, and its rater's others in the same series."""
    return seat.rater.seats.filter(together_with(seat.round)).select_related("round", "rater")


def ending_of(seat: Seat) -> Ending | None:
    """None while the rater has work ahead of them, in this round or later in its series."""
    name = _name(seat, link := link_of(seat))
    return of_link(link, name) if name else None


def _name(seat: Seat, link: Invitation | None) -> str | None:
    if seat.rater.consent in (Consent.Decision.DECLINED, Consent.Decision.WITHDRAWN):
        return "no_consent"
    seats = list(seats_beside(seat))
    if any(one.practice == Seat.Practice.FAILED and one.pk == seat.pk for one in seats):
        return "failed_practice"
    unfinished = [one for one in seats if one.finished_at is None]
    if any(one.is_active and one.round.state != Round.State.CLOSED for one in unfinished):
        return None
    if any(one.practice == Seat.Practice.FAILED for one in seats):
        return "failed_practice"
    if not unfinished and _has_rated(seats, link):
        return "complete"
    if not all(one.is_active for one in seats):
        return "stopped"
    is_closed = unfinished or seat.round.state == Round.State.CLOSED
    return "closed" if is_closed else "full"


def _has_rated(seats: list[Seat], link: Invitation | None) -> bool:
    ratings = Rating.objects.filter(trial__seat__in=seats, trial__kind=Trial.Kind.MAIN, revision=1)
    admission = link and link.admissions.filter(rater=seats[0].rater_id).first()
    return (ratings.filter(stored_at__gte=admission.at) if admission else ratings).exists()
