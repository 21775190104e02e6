"""The queue of photos and people that need an expert's decision, and storing those decisions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from annotator.results import load
from automation.analysis import runs
from greycard.analysis import labels
from greycard.analysis.tables import Tables
from greycard.frames import pd
from ratings.batching import batched, paced
from ratings.errors import GreycardError
from ratings.models import Decision, Item, ReviewLink, Round
from ratings.rounds.people import MOST_PHOTOS
from ratings.scales import UNUSABLE


@dataclass(frozen=True)
class Reviewer:
    round: Round
    user: User | None = None  # an admin
    link: ReviewLink | None = None  # or an outside expert


@dataclass(frozen=True)
class Case:
    """One thing to decide."""

    items: list[int]  # whose pictures show it
    subject: str  # empty if it is about the first item
    votes: list[int]  # sorted
    reasons: list[str]
    decided: int | None  # the value of the decision that holds


def tables_of(round: Round, among: Sequence[int] | None = None) -> Tables:
    """With what a `queue` of these photos needs."""
    columns = ["subject"] * (round.review_people or round.decisions.filter(item=None).exists())
    return load.tables(round, runs.current_run(round.image_set), "has_file", *columns, among=among)


def _cases(data: Tables, rows: pd.DataFrame, *, are_subjects: bool = False) -> Iterator[Case]:
    for about, votes, reasons in rows[["votes", "needs_review"]].itertuples():
        own = data.reviewed[data.units.subject == about] if are_subjects else None
        if own is not None:
            # The lightest and the darkest of their photos are what the dispute is about.
            own = own[own.final > 0].sort_values("final", kind="stable") if own.final.any() else own
            if len(own) > MOST_PHOTOS:
                own = pd.concat([own.head(MOST_PHOTOS // 2), own.tail(MOST_PHOTOS // 2)])
        items = [int(data.units["item"][about])] if own is None else sorted(own["item"].tolist())
        decided = data.decisions[about].value if about in data.decisions else None
        yield Case(items, about if are_subjects else "", votes, reasons.split(), decided)


def waiting(round: Round, data: Tables) -> tuple[pd.DataFrame, pd.DataFrame]:
    """The photos that wait for a decision, and the people. One with no file cannot be looked at."""
    units = data.reviewed
    photos = units[(units.needs_review != "") & units.has_file]
    if not round.review_people or data.is_of_people:
        return photos, photos[:0]
    people = data.people.drop(units.subject[~units.has_file], errors="ignore")
    return photos, people[~people.needs_review.isin(["", labels.PHOTOS_FIRST])]


def queue(round: Round, data: Tables) -> Iterator[Case]:
    """Photos in the order of upload, then people."""
    photos, people = waiting(round, data)
    yield from _cases(data, photos)
    yield from _cases(data, people, are_subjects=True)


def case_of_photo(round: Round, photo: int) -> Case:
    """In a round of people, any of a person's photos stands for them."""
    lead = round.items.filter(photo=photo).values_list("lead__photo", flat=True).first()
    if not len((data := tables_of(round, [lead or photo])).units):
        raise GreycardError("The photo is not among those that the round rates.")
    return next(_cases(data, data.reviewed))


def case_of_subject(round: Round, subject: str) -> Case:
    with load.moment(round.image_set_id):
        photos = load.photos(round.image_set, None, "subject")
        own = photos.index[photos.subject == subject].tolist()
        data = load.tables(round, None, "subject", among=own)
    if not subject or not len(data.units):
        raise GreycardError(f"The round has no photo of the subject “{subject}”.")
    rows = data.reviewed if data.is_of_people else data.people
    return next(_cases(data, rows, are_subjects=not data.is_of_people))


def decide(
    reviewer: Reviewer,
    case: Case,
    value: int | None,
    reason: str = "",
    *,
    key: str = "",
    saw_present_votes: bool = True,
    is_at_desk: bool = False,
) -> Decision:
    """Add a decision: a type, UNUSABLE, or None to take the last one back. Nothing is overwritten.

    One with a `key` that is stored already is not stored again.
    """
    with Round.locked(reviewer.round.pk) as round:
        if round.state == Round.State.DRAFT:
            raise GreycardError("A draft has no ratings to decide on.")
        if value not in (None, UNUSABLE, *round.rating_scale.values):
            raise GreycardError(f"{value} is not on the round's scale.")
        if Item.objects.to_rate().filter(pk__in=case.items).count() < len(case.items):
            raise GreycardError("The photo has been erased.")
        if key and (stored := round.decisions.filter(key=key).first()):
            return stored
        decision = Decision(
            round=round,
            item_id=None if case.subject else case.items[0],
            subject=case.subject,
            value=value,
            reason=reason,
            votes=case.votes if saw_present_votes else None,
            # A script has the results to hand.
            saw_votes=round.review_shows_votes or not is_at_desk,
            saw_machine=round.review_shows_machine or not is_at_desk,
            user=reviewer.user,
            link=reviewer.link,
        )
        decision.key = key or decision.key
        decision.save()
    return decision


def ask_for(round: Round, photos: Sequence[int], actor: User | None) -> int:
    """Put photos in the queue until their next decision. Gives how many the round could take."""
    if round.state == Round.State.DRAFT:
        raise GreycardError("A draft has no ratings to decide on.")
    items: set[int] = set()
    for some in batched(photos):
        own = round.items.filter(photo__in=some).exclude(photo__file="")
        items.update(lead or pk for pk, lead in own.values_list("pk", "lead"))
    count, now = 0, timezone.now()
    for batch in paced(sorted(items)):
        with Round.locked(round.pk):
            count += Item.objects.to_rate().filter(pk__in=batch).update(review_asked_at=now)
    if not count:
        raise GreycardError(f"“{round}” rates none of those photos.")
    round.study.log(actor, "sent to review", round=round.pk, photos=count)
    return count


def take_back_requests(round: Round, actor: User | None) -> None:
    with Round.locked(round.pk):
        round.items.exclude(review_asked_at=None).update(review_asked_at=None)
        round.study.log(actor, "taken back from review", round=round.pk)


def invite_expert(round: Round, name: str, days: int, actor: User | None) -> ReviewLink:
    link = round.review_links.create(name=name, expires_at=timezone.now() + timedelta(days))
    round.study.log(actor, "expert invited", round=round.pk, link=link.pk)
    return link


def revoke(link: ReviewLink, actor: User | None) -> None:
    if ReviewLink.objects.filter(pk=link.pk, revoked_at=None).update(revoked_at=timezone.now()):
        link.study.log(actor, "expert's link revoked", link=link.pk)
