"""The queue of photos and people that need an expert's decision, and storing those decisions."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.utils import timezone

from annotator.results import Results, consensus
from annotator.results.people import Person, people_of
from annotator.results.rows import Tally
from ratings.batching import batched, paced
from ratings.errors import GreycardError
from ratings.models import Decision, Item, ReviewLink, Round
from ratings.models.decisions import UNUSABLE
from ratings.photos.subjects import subjects_by_photo
from ratings.rounds.people import MOST_PHOTOS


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
    decision: Decision | None

    @classmethod
    def of_tally(cls, tally: Tally) -> Case:
        return cls(
            [tally.item], "", sorted(tally.votes.values()), tally.to_review, tally.final.decision
        )

    @classmethod
    def of_person(cls, person: Person) -> Case:
        # The lightest and the darkest of their photos are what the dispute is about.
        usable = [tally for tally in person.tallies if tally.final.value] or person.tallies
        shown = sorted(usable, key=lambda tally: tally.final.value or 0)
        if len(shown) > MOST_PHOTOS:
            shown = shown[: MOST_PHOTOS // 2] + shown[-MOST_PHOTOS // 2 :]
        items = sorted(tally.item for tally in shown)
        return cls(
            items, person.subject, sorted(person.votes), person.to_review, person.final.decision
        )


def queue(results: Results) -> Iterator[Case]:
    """Photos in the order of upload, then people. A photo with no file cannot be looked at."""
    round, tallies = results.round, []
    without_file = set(round.items.filter(photo__file="").values_list("pk", flat=True))
    for tally in results.all_tallies():
        tallies.append(tally)
        if tally.to_review and tally.item not in without_file:
            yield Case.of_tally(tally)
    if round.review_people and round.unit == Round.Unit.PHOTO:
        for person in people_of(results, tallies):
            if person.to_review and without_file.isdisjoint((case := Case.of_person(person)).items):
                yield case


def case_of_item(results: Results, item: int) -> Case:
    if not results.round.items.to_rate().filter(pk=item).exists():
        raise GreycardError("The photo is not among those that the round rates.")
    return Case.of_tally(next(results.tallies([item])))


def case_of_photo(results: Results, photo: int) -> Case:
    """In a round of people, any of a person's photos stands for them."""
    item = results.round.items.filter(photo=photo).first()
    return case_of_item(results, (item.lead_id or item.pk) if item else 0)


def case_of_subject(results: Results, subject: str) -> Case:
    subjects = subjects_by_photo(results.round.image_set)
    items = results.round.items.to_rate().filter(
        photo__in=[pk for pk in subjects if subjects[pk] == subject]
    )
    people = people_of(results, results.tallies(list(items.values_list("pk", flat=True))))
    if not people:
        raise GreycardError(f"The round has no photo of the subject “{subject}”.")
    is_of_people = results.round.unit == Round.Unit.PERSON
    return Case.of_tally(people[0].tallies[0]) if is_of_people else Case.of_person(people[0])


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


def standing(round: Round) -> list[Decision]:
    """The decisions that hold, latest first."""
    shown = round.decisions.exclude(item__photo__is_hidden=True)
    found = consensus.standing_decisions(shown.select_related("item__photo", "user", "link"))
    return sorted(found.values(), key=lambda decision: -decision.pk)


def invite_expert(round: Round, name: str, days: int, actor: User | None) -> ReviewLink:
    link = round.review_links.create(name=name, expires_at=timezone.now() + timedelta(days))
    round.study.log(actor, "expert invited", round=round.pk, link=link.pk)
    return link


def revoke(link: ReviewLink, actor: User | None) -> None:
    if ReviewLink.objects.filter(pk=link.pk, revoked_at=None).update(revoked_at=timezone.now()):
        link.study.log(actor, "expert's link revoked", link=link.pk)
