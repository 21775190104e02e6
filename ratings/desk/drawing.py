"""Finds the photos that a rater could be given next.

Searching a large round takes too long to do at every exchange, or under the round's lock. So a
search draws some items at random into `Seat.plan`, and each is checked again as it is dealt.
"""

from __future__ import annotations

import math
import random
from dataclasses import dataclass, field, fields

from django.db.models import Count, Exists, F, OuterRef, Subquery
from django.db.models.functions import Coalesce

from ratings.models import Seat, Trial
from ratings.models.rounds import ItemQuerySet

AHEAD = 16  # the most leases that a rater holds
DRAW = 400  # the most items drawn at once

_random = random.SystemRandom()


@dataclass
class Plan:
    """The last search's findings. Losing them loses nothing but time."""

    upcoming: list[int] = field(default_factory=list)  # items, shuffled
    hand: int = AHEAD  # leases that this rater may hold
    expected: int = 0  # about how many photos this rater will rate
    reach: int = 0  # the most that they could

    @classmethod
    def of(cls, seat: Seat) -> Plan:
        return cls(
            **{one.name: seat.plan[one.name] for one in fields(cls) if one.name in seat.plan}
        )


def with_room(items: ItemQuerySet, seat: Seat) -> ItemQuerySet:
    """Those of some items that have a place for this rater's answer."""
    items = items.ready()
    if seat.round.ratings_per_photo is None:
        return items
    others = Trial.objects.holding_a_place().filter(item=OuterRef("pk")).exclude(seat=seat)
    taken = Subquery(others.values("item").annotate(n=Count("pk")).values("n"))
    return items.alias(room=F("wanted") - Coalesce(taken, 0)).filter(room__gt=0)


def available(seat: Seat) -> ItemQuerySet:
    """The photos that want a rating, and that this rater has not answered. They may hold some."""
    answered = Trial.objects.filter(item=OuterRef("pk"), seat=seat).exclude(state=Trial.State.OPEN)
    return with_room(seat.round.items.to_rate().filter(~Exists(answered)), seat)


def draw(seat: Seat) -> Plan:
    """Search the whole round. It needs no lock."""
    round, own = seat.round, seat.trials.filter(kind=Trial.Kind.MAIN)
    if round.ratings_per_photo is None:
        items = list(available(seat).values_list("pk", flat=True))
        share = len(items)
    else:
        room = dict(available(seat).annotate(left=F("room")).values_list("pk", "left"))
        items, share = list(room), min(len(room), _fair_share(seat, sum(room.values())))
    unanswered = set(own.filter(state=Trial.State.OPEN).values_list("item", flat=True))
    answered = own.count() - len(unanswered)
    new = [item for item in items if item not in unanswered]
    most = round.quota or answered + len(items)
    # Half of the share at a time, so that it is worked out again as the pool runs low.
    size = min(DRAW, max(AHEAD, share // 2), len(new))
    return Plan(
        upcoming=_random.sample(new, size),
        hand=max(1, min(AHEAD, share)),
        expected=max(1, min(most, answered + (len(items) if round.quota else share))),
        reach=min(most, answered + len(items)),
    )


def _fair_share(seat: Seat, free_places: int) -> int:
    """An equal part of the pool's remaining work, among the raters who have yet to finish."""
    others = seat.round.seats.active().filter(finished_at=None).exclude(pk=seat.pk)
    held = Trial.objects.leased().filter(seat__in=others, kind=Trial.Kind.MAIN).count()
    return math.ceil((free_places + held) / (others.count() + 1))
