"""Stores answers: each exactly once, in the order given, and never dropped in silence."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from django.db.models import Exists, F, Max, OuterRef, QuerySet, Subquery
from django.utils import timezone

from ratings import prepared
from ratings.batching import batched
from ratings.models import Item, Rating, RatingSession, Round, Seat, Trial
from ratings.prepared import Prepared
from ratings.scales import CANNOT_TELL
from ratings.stats.fusion import fuse
from ratings.usual_answer import store_usual_answer

FEW = 4  # answers that are worth a commit each, to spare the round its lock

State = Trial.State


@dataclass(frozen=True)
class Answer:
    id: str
    trial: str  # its token
    value: int
    milliseconds: int | None = None
    session: str = ""  # a rating session's key


@dataclass(frozen=True)
class Receipt:
    id: str
    # "saved" covers surplus too: telling them apart would tell a rater about other raters.
    outcome: str  # saved; late (stored, not fused); or refused (not stored)
    message: str = ""
    expected: int | None = None  # for a practice photo, the admin's answer


@Prepared
def _trial(seat: int, token: str, session: str) -> QuerySet[Any]:
    """With the id of the rating session that has that key, which saves a query."""
    sitting = RatingSession.objects.filter(seat=seat, key=session).values("pk")
    trials = Trial.objects.select_related("item", "seat").defer("seat__plan")
    return trials.filter(seat=seat, token=token).annotate(sitting=Subquery(sitting))


def store_answers(seat: Seat, answers: Sequence[Answer]) -> list[Receipt]:
    """Store a rater's answers in order. Sending any of them again changes nothing."""
    few = answers if len(answers) <= FEW and not seat.round.break_ties else ()
    usual = takewhile(lambda answer: store_usual_answer(seat, **vars(answer)), few)
    receipts = [Receipt(answer.id, "saved") for answer in usual]
    if rest := answers[len(receipts) :]:
        with Round.locked(seat.round_id) as round:
            receipts += [_store(round, seat, answer) for answer in rest]
    return receipts


def _store(round: Round, seat: Seat, answer: Answer) -> Receipt:
    trial = _trial.first(seat.pk, answer.trial, answer.session)
    if trial is None:
        return Receipt(answer.id, "refused", "This face was not dealt to you in this round.")
    if answer.value != CANNOT_TELL and answer.value not in round.rating_scale.values:
        return Receipt(answer.id, "refused", f"{answer.value} is not on the round's scale.")

    earlier = [] if trial.state == State.OPEN else list(trial.ratings.order_by("revision"))
    rating = next((rating for rating in earlier if rating.answer_id == answer.id), None)
    if rating is None:
        is_late = round.state != Round.State.OPEN or trial.seat.is_removed
        # A change that arrives late is kept, but must not move a closed round's numbers.
        takes_over = not is_late or trial.state in (State.OPEN, State.LATE)
        if earlier and takes_over:
            trial.ratings.update(is_current=False)
        rating = Rating(
            trial=trial,
            revision=len(earlier) + 1,
            value=answer.value,
            is_current=takes_over,
            answer_id=answer.id,
            session_id=trial.sitting,
            milliseconds=answer.milliseconds,
        )
        prepared.insert([rating])
        if trial.state == State.OPEN:
            trial.state = State.LATE if is_late else _standing(trial)
            prepared.update(trial, "state")
        if round.break_ties and not is_late:
            _ask_again_on_ties(round, [trial.item_id])

    current = next((other for other in [rating, *earlier] if other.is_current), rating)
    if trial.state == State.LATE or rating.revision > current.revision:
        message = "The round had closed for you. The answer is stored, but does not count."
        return Receipt(answer.id, "late", message)
    expected = trial.item.expected if trial.kind == Trial.Kind.PRACTICE else None
    return Receipt(answer.id, "saved", expected=expected)


def _standing(trial: Trial) -> str:
    is_live = trial.expires_at is not None and trial.expires_at > timezone.now()
    return State.COUNTED if is_live or has_room(trial) else State.SURPLUS


def has_room(trial: Trial) -> bool:
    """Whether a trial that holds no lease can still have a place among its item's ratings."""
    if trial.kind != Trial.Kind.MAIN or trial.item.wanted is None:
        return True
    others = Trial.objects.holding_a_place().filter(item=trial.item_id).exclude(pk=trial.pk)
    return others.count() < trial.item.wanted


def give_way(seat: Seat) -> None:
    """When a rater is put back, the places that others have filled meanwhile stay theirs."""
    for trial in seat.trials.filter(state=State.COUNTED, kind=Trial.Kind.MAIN).select_related(
        "item"
    ):
        if not has_room(trial):
            Trial.objects.filter(pk=trial.pk).update(state=State.SURPLUS)


def reconsider(round: Round) -> None:
    """After an open round changes, count the stored answers that now have a place.

    Their raters cannot be dealt those photos again, so the places might otherwise never fill.
    """
    if round.state != Round.State.OPEN:
        return
    later = Rating.objects.filter(trial=OuterRef("trial"), revision__gt=OuterRef("revision"))
    changes = Rating.objects.in_round(round).filter(is_current=False, trial__seat__is_removed=False)
    for change in changes.filter(~Exists(later)):
        Rating.objects.filter(trial=change.trial_id).update(is_current=False)
        Rating.objects.filter(pk=change.pk).update(is_current=True)
    uncounted = Trial.objects.filter(
        seat__round=round, seat__is_removed=False, state__in=(State.SURPLUS, State.LATE)
    )
    in_order = uncounted.select_related("item").annotate(last=Max("ratings")).order_by("last")
    for trial in in_order:
        trial.state = State.COUNTED if has_room(trial) else State.SURPLUS
        trial.save(update_fields=["state"])
    if round.break_ties:
        for batch in batched(list(round.items.values_list("pk", flat=True))):
            _ask_again_on_ties(round, batch)


@Prepared
def _votes(items: list[int]) -> QuerySet[Rating, tuple[int, int]]:
    ratings = Rating.objects.fused().filter(trial__item__in=items).order_by("pk")
    return ratings.values_list("trial__item", "value")


@Prepared
def _wanting_more(items: list[int]) -> QuerySet[Item]:
    return Item.objects.filter(pk__in=items, wanted__gt=F("round__ratings_per_photo"))


def _ask_again_on_ties(round: Round, items: list[int]) -> None:
    wanted = round.ratings_per_photo or 0
    votes = defaultdict(list)
    for item, value in _votes(items):
        votes[item].append(value)
    tied = [pk for pk, v in votes.items() if len(v) >= wanted and fuse(v[:wanted]).rule == "tie"]
    if tied:
        Item.objects.filter(pk__in=tied).update(wanted=wanted + 1)
    # A change of mind can undo a tie, but not the extra trial that someone already holds.
    for untied in _wanting_more(list(set(items) - set(tied))):
        if untied.trials.holding_a_place().count() <= wanted:
            Item.objects.filter(pk=untied.pk).update(wanted=wanted)
