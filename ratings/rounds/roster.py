"""Who rates in a round, in what order of rounds, and whose ratings count."""

from itertools import permutations

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from ratings.desk import answers
from ratings.errors import GreycardError
from ratings.models import Rater, Round, Seat, Series, Trial


@transaction.atomic
def seat_rater(round: Round, rater: Rater, actor: User | None) -> Seat:
    """Add a rater to a round, and to the rest of its series; or bring a removed one back."""
    rounds, turn = [round], 0
    if round.series_id:
        series = Series.objects.select_for_update(no_key=True).get(pk=round.series_id)
        rounds = list(series.rounds.all())
        turn = round.seats.count() if series.is_counterbalanced else 0
    orders = _orders(len(rounds))
    for position, index in enumerate(orders[turn % len(orders)]):
        seat, is_new = rounds[index].seats.get_or_create(
            rater=rater, defaults={"position": position}
        )
        if is_new or (seat.is_removed and seat.round_id == round.pk):
            Seat.objects.filter(pk=seat.pk).update(is_removed=False)
            round.study.log(actor, "rater added", round=seat.round_id, rater=rater.pk)
    return round.seats.get(rater=rater)


def _orders(count: int) -> list[tuple[int, ...]]:
    """Every order of some rounds, rotations together, so each few raters form a Latin square."""
    starts = [(0, *rest) for rest in permutations(range(1, count))]
    return [start[shift:] + start[:shift] for start in starts for shift in range(count)]


def remove_rater(seat: Seat, actor: User | None) -> None:
    """Give a rater no more photos in a round. Their ratings stay, and count."""
    with Round.locked(seat.round_id) as round:
        Seat.objects.filter(pk=seat.pk).update(is_removed=True)
        seat.trials.filter(state=Trial.State.OPEN).update(expires_at=timezone.now())
        round.study.log(actor, "rater removed", round=round.pk, rater=seat.rater_id)


def waive_practice(seat: Seat, actor: User | None) -> None:
    with Round.locked(seat.round_id) as round:
        Seat.objects.filter(pk=seat.pk).update(practice=Seat.Practice.PASSED, finished_at=None)
        round.study.log(actor, "practice waived", round=round.pk, rater=seat.rater_id)


def exclude_rater(rater: Rater, reason: str, actor: User | None) -> None:
    """Leave a rater out of every consensus, and return their photos to the pool."""
    if not reason.strip():
        raise GreycardError("Give the reason for leaving this rater out. It goes in the exports.")
    _set_exclusion(rater, reason.strip())
    rater.study.log(actor, "rater excluded", rater=rater.pk)


def include_rater(rater: Rater, actor: User | None) -> None:
    latest = rater.consents.last()
    if latest and latest.decision != latest.Decision.GIVEN:
        raise GreycardError(f"{rater} has not consented, so only they can undo this.")
    _set_exclusion(rater, "")
    rater.study.log(actor, "rater included", rater=rater.pk)


def _set_exclusion(rater: Rater, reason: str) -> None:
    rater.exclusion = reason
    rater.save(update_fields=["exclusion"])
    for pk in rater.seats.values_list("round", flat=True):
        with Round.locked(pk) as round:
            if not reason and round.ratings_per_photo and not round.is_imported:
                answers.give_way(round.seats.get(rater=rater))
            answers.reconsider(round)


def waits_for_earlier_round(seat: Seat, round: Round) -> bool:
    """Whether a round that comes before this one, in the rater's series, is still to be done."""
    if round.series_id is None or seat.plan.get("dealt"):
        return False
    earlier = seat.rater.seats.filter(round__series=round.series_id, position__lt=seat.position)
    return (
        earlier.filter(finished_at=None, is_removed=False).exclude(round__state="closed").exists()
    )
