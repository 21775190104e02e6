"""Deals each rater their next few trials, in a random order of their own."""

from __future__ import annotations

import random
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from itertools import chain
from typing import Literal

from django.db.models import Count, Exists, F, OuterRef, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from ratings import prepared
from ratings.desk.answers import has_room
from ratings.models import Item, Rater, Rating, Round, Seat, Trial
from ratings.models.rounds import ItemQuerySet
from ratings.prepared import Prepared
from ratings.rounds import roster
from ratings.studies import consent

AHEAD = 8  # leases per rater
LEASE = timedelta(minutes=5)  # the desk renews every minute
FRESH = timedelta(seconds=30)  # a lease this young is not worth renewing
DRAW = 400  # items drawn at once, so that the round is seldom searched
REPEAT_GAP = 20  # trials at least between a photo and its hidden repeat

Kind = Trial.Kind
State = Literal[
    "rating", "waiting", "done", "full", "not_open", "closed", "stopped", "formalities", "later"
]

_random = random.SystemRandom()


@dataclass
class Plan:
    """A seat's running counts, stored in `Seat.plan`."""

    upcoming: list[int] = field(default_factory=list)  # items, shuffled
    expected: int = 0  # about how many photos this rater will rate
    reach: int = 0  # the most that they could
    dealt: int = 0
    mains: int = 0
    repeats: int = 0
    checks: int = 0


@dataclass
class Hand:
    state: State
    trials: list[Trial] = field(default_factory=list)


def barrier(seat: Seat, round: Round) -> State | None:
    """Why a rater may see no face now, if they may not. `usual_face` has these rules in SQL."""
    if consent.lacks_consent(seat.rater) or consent.open_questions(seat.rater):
        return "formalities"
    if not seat.is_active:
        return "stopped"
    if round.state != Round.State.OPEN:
        return "closed" if round.state == Round.State.CLOSED else "not_open"
    return "later" if roster.waits_for_earlier_round(seat, round) else None


@Prepared
def _seat(pk: int) -> QuerySet[Seat]:
    return Seat.objects.select_related("rater__study").filter(pk=pk)


@Prepared
def _open_trials(seat: int) -> QuerySet[Trial]:
    return Trial.objects.filter(seat=seat, state=Trial.State.OPEN).order_by("number")


@Prepared
def _checks(round: int) -> QuerySet[Item]:
    # By role alone, so that the database uses that index and not the larger one.
    return Item.objects.filter(round=round, role=Item.Role.CHECK)


@Prepared
def _existing(items: list[int]) -> QuerySet[Item, int]:
    return Item.objects.filter(pk__in=items).values_list("pk", flat=True)


@Prepared
def _in_pool(items: list[int], seat: int, now: datetime) -> QuerySet[Item, int]:
    # Without the round, so that the database looks the items up and does not walk its index.
    seen = Trial.objects.filter(item=OuterRef("pk"), seat=seat)
    unseen = Item.objects.filter(~Exists(seen), pk__in=items).ready()
    return _with_room(unseen, now).values_list("pk", flat=True)


def deal(seat: Seat) -> Hand:
    """Renew a rater's leases, top them up, and return them all in order."""
    with Round.locked(seat.round_id) as round:
        if (fresh := _seat.first(seat.pk)) is None:
            return Hand("stopped")
        seat = fresh
        if state := barrier(seat, round):
            return Hand(state)
        dealer = _Dealer(seat, round)
        dealer.renew()
        dealer.top_up()
        hand = Hand("rating", dealer.trials)
        if seat.practice == Seat.Practice.FAILED:
            hand.state = "stopped"
        elif not dealer.trials:
            hand.state = (
                "waiting" if dealer.awaits_analysis() else "done" if dealer.plan.mains else "full"
            )
        finished = hand.state in ("done", "full", "stopped")
        seat.finished_at = (seat.finished_at or timezone.now()) if finished else None
        seat.plan = vars(dealer.plan)
        prepared.update(seat, "plan", "practice", "finished_at")
    return hand


def is_due(seat: Seat) -> bool:
    """Whether a round wants this rater: they have not finished, or work has come back since."""
    round = seat.round
    if round.state != Round.State.OPEN or not seat.is_active:
        return False
    has_quota_left = round.quota is None or seat.plan.get("mains", 0) < round.quota
    return seat.finished_at is None or (has_quota_left and available(seat, round).exists())


def next_seat(rater: Rater) -> Seat | None:
    """Where a rater should be: the first round that wants them, else the last that they sat in."""
    seats = list(rater.seats.select_related("round").order_by("round__series", "position", "round"))
    is_open = [
        seat for seat in seats if seat.round.state == Round.State.OPEN and not seat.is_removed
    ]
    return next(chain(filter(is_due, seats), reversed(is_open), seats), None)


def available(seat: Seat, round: Round) -> ItemQuerySet:
    """The photos that this rater has not been dealt, and that still want a rating."""
    items = _unseen(seat, round, Item.Role.MAIN).ready()
    return items if round.ratings_per_photo is None else _with_room(items, timezone.now())


def _with_room(items: ItemQuerySet, now: datetime) -> ItemQuerySet:
    holders = Trial.objects.holding_a_place(now).filter(item=OuterRef("pk"))
    taken = Subquery(holders.values("item").annotate(n=Count("pk")).values("n"))
    return items.alias(taken=Coalesce(taken, 0)).filter(taken__lt=F("wanted"))


def _unseen(seat: Seat, round: Round, role: str) -> ItemQuerySet:
    seen = Trial.objects.filter(item=OuterRef("pk"), seat=seat)
    return Item.objects.filter(~Exists(seen), round=round, role=role)


def progress(seat: Seat) -> tuple[int, int]:
    """Faces answered, and about how many there are. Repeats and checks count, to stay hidden."""
    round, plan = seat.round, Plan(**seat.plan)
    trials = seat.trials.exclude(kind=Kind.PRACTICE)
    done = trials.exclude(state=Trial.State.OPEN).count()
    pending = round.items.to_rate().pending().count()
    mains = plan.mains + available(seat, round).count() + pending
    mains = max(plan.mains, min(mains, round.quota or mains))
    checks = round.items.filter(role=Item.Role.CHECK, withheld="").count()
    return done, max(done, mains + mains * round.repeat_percent // 100 + checks)


class _Dealer:
    def __init__(self, seat: Seat, round: Round) -> None:
        self.seat, self.round, self.plan = seat, round, Plan(**seat.plan)
        self.trials: list[Trial] = []
        self.forfeited = 0
        self.checks: list[int] | None = None
        self.expiry = timezone.now() + LEASE

    def renew(self) -> None:
        now = timezone.now()
        for trial in _open_trials(self.seat.pk):
            is_live = trial.expires_at is not None and trial.expires_at > now
            if is_live or (
                len(self.trials) < AHEAD and has_room(trial) and self._fits_quota(trial)
            ):
                self.trials.append(trial)
            else:
                # The row stays, so that an answer still on its way can be stored as surplus.
                self.forfeited += 1
        if any(t.expires_at is None or t.expires_at < self.expiry - FRESH for t in self.trials):
            Trial.objects.filter(pk__in=[t.pk for t in self.trials]).update(expires_at=self.expiry)

    def top_up(self) -> None:
        held = len(self.trials)
        if self.seat.practice == Seat.Practice.DUE:
            self._practise()
        if self.seat.practice == Seat.Practice.PASSED:
            mains = self._draw(min(AHEAD - held, self._quota_left()))
            while len(self.trials) < AHEAD:
                if self._deal_hidden(at_end=not mains):
                    continue
                if not mains:
                    break
                self._add(mains.pop(), Kind.MAIN)
                self.plan.mains += 1
            self.plan.upcoming += mains
        prepared.insert(self.trials[held:])

    def awaits_analysis(self) -> bool:
        return self._quota_left() > 0 and self.round.items.pending().exists()

    def _fits_quota(self, lapsed: Trial) -> bool:
        """A lapsed trial may have been replaced by another in the meantime."""
        if self.round.quota is None or lapsed.kind != Kind.MAIN:
            return True
        used = self.seat.trials.filter(kind=Kind.MAIN).exclude(
            state=Trial.State.OPEN, expires_at__lte=timezone.now()
        )
        revived = sum(
            t.expires_at is not None and t.expires_at <= timezone.now() for t in self.trials
        )
        return used.count() + revived < self.round.quota

    def _quota_left(self) -> int:
        quota = self.round.quota
        return AHEAD if quota is None else quota - self.plan.mains + self.forfeited

    def _add(self, item: int, kind: str) -> None:
        self.plan.dealt += 1
        self.trials.append(
            Trial(
                item_id=item,
                seat=self.seat,
                kind=kind,
                number=self.plan.dealt,
                expires_at=self.expiry,
            )
        )

    def _practise(self) -> None:
        unseen = _unseen(self.seat, self.round, Item.Role.PRACTICE).filter(withheld="")
        for item in unseen.ready().order_by("?")[: max(0, AHEAD - len(self.trials))]:
            self._add(item.pk, Kind.PRACTICE)
        if self.trials or unseen.exists():
            return
        # First answers only: the desk shows the right one straight after.
        given = Rating.objects.filter(trial__seat=self.seat, trial__kind=Kind.PRACTICE, revision=1)
        marks = [
            self.round.passes(value, expected)
            for value, expected in given.values_list("value", "trial__item__expected")
        ]
        # If every practice photo was withheld, a pass mark lets nobody through unseen.
        passed = 100 * sum(marks) >= self.round.pass_mark * max(1, len(marks))
        self.seat.practice = Seat.Practice.PASSED if passed else Seat.Practice.FAILED

    def _draw(self, count: int) -> list[int]:
        """Up to `count` available items, from the shuffled draw; a new draw when it runs out."""
        plan, chosen = self.plan, list[int]()
        step = AHEAD if self.round.ratings_per_photo is None else prepared.MOST_KEYS
        while len(chosen) < count and plan.upcoming:
            plan.upcoming, batch = plan.upcoming[:-step], plan.upcoming[-step:]
            still_free = self._still_free(batch)
            chosen = [pk for pk in batch if pk in still_free] + chosen
        if len(chosen) < count:
            free = available(self.seat, self.round).exclude(pk__in=chosen)
            everything = list(free.values_list("pk", flat=True))
            at_most = plan.mains + len(chosen) + len(everything)
            plan.expected = self._expected(at_most)
            plan.reach = max(plan.reach, min(at_most, self.round.quota or at_most))
            chosen = _random.sample(everything, min(DRAW, len(everything))) + chosen
        split = max(0, len(chosen) - max(0, count))
        plan.upcoming += chosen[:split]
        return chosen[split:]

    def _still_free(self, items: list[int]) -> set[int]:
        if self.round.ratings_per_photo is None:  # nobody can take them: they need only exist
            return set(_existing(items))
        return set(_in_pool(items, self.seat.pk, timezone.now()))

    def _expected(self, at_most: int) -> int:
        round = self.round
        if round.ratings_per_photo and not round.quota:
            sharing = round.seats.filter(is_removed=False).count()
            return max(1, at_most * min(round.ratings_per_photo, sharing) // sharing)
        return max(1, min(at_most, round.quota or at_most))

    def _deal_hidden(self, *, at_end: bool) -> bool:
        """Deal a check or a repeat if one is due. A coin decides when, so there is no rhythm."""
        if not at_end and _random.random() < 0.5:
            return False
        return self._deal_check(at_end=at_end) or self._deal_repeat()

    def _deal_check(self, *, at_end: bool) -> bool:
        plan = self.plan
        if self.checks is None:
            self.checks = [item.pk for item in _checks(self.round.pk) if item.rendition_id]
        checks = self.checks
        is_time = plan.mains * len(checks) >= (plan.checks + 0.5) * plan.expected
        if not plan.mains or plan.checks >= len(checks):
            return False
        if not is_time and (not at_end or self.awaits_analysis()):
            return False
        dealt = Trial.objects.filter(seat=self.seat, item__in=checks).values_list("item", flat=True)
        unseen = set(checks) - set(dealt) - {trial.item_id for trial in self.trials}
        self._add(_random.choice(sorted(unseen)), Kind.CHECK)
        plan.checks += 1
        return True

    def _deal_repeat(self) -> bool:
        plan = self.plan
        if plan.repeats >= plan.mains * self.round.repeat_percent // 100:
            return False
        gap = max(2, min(REPEAT_GAP, plan.reach // 2))
        repeated = Trial.objects.filter(item=OuterRef("item"), seat=self.seat, kind=Kind.REPEAT)
        earlier = self.seat.trials.filter(
            ~Exists(repeated),
            state=Trial.State.COUNTED,
            kind=Kind.MAIN,
            number__lte=plan.dealt - gap,
        )
        recent = set(earlier.order_by("-number").values_list("item", flat=True)[:100])
        recent -= {trial.item_id for trial in self.trials}
        if recent:
            self._add(_random.choice(sorted(recent)), Kind.REPEAT)
            plan.repeats += 1
        return bool(recent)
