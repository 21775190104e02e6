"""Any order of events at the desk and at the admin's, and what must hold after each."""

from collections import Counter

import pytest
from django.db import transaction
from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from annotator.results.exports import tables
from ratings import rounds, studies
from ratings.desk import answers, assignment, eligibility, standing
from ratings.models import Rating, Round, Seat, Trial
from ratings.models.studies import new_token
from ratings.rounds import roster
from tests.support import build

PHOTOS, RATERS = 3, 4
raters, picks = st.integers(0, RATERS - 1), st.integers(0, 11)
values = st.sampled_from([2, 3, 3, 2, 6, -1])
workloads = st.sampled_from(
    [
        {"ratings_per_photo": per_photo, "break_ties": break_ties, "quota": quota}
        for per_photo, break_ties, quota in [
            (2, True, None),
            (1, False, None),
            (2, False, None),
            (3, False, None),
            (2, True, 2),
            (1, False, 1),
            (None, False, None),
        ]
    ]
)


class Study(RuleBasedStateMachine):
    @initialize(workload=workloads)
    def open(self, workload):
        self.atomic = transaction.atomic()
        self.atomic.__enter__()
        self.study = studies.create_study("Machine", None)
        photos = build.bulk_set(self.study, PHOTOS)
        self.pk = build.opened(photos, reference="none", **workload).pk
        self.seats = [build.seat(self.round, f"r{n}").pk for n in range(RATERS)]
        self.held = [{} for _ in self.seats]  # what each browser has been dealt, by photo
        self.acknowledged = {}  # answer id -> (photo, seat, value)
        self.most = 0
        self.note_workload()
        for rater in range(2):
            self.deal(rater)

    def teardown(self):
        if hasattr(self, "atomic"):
            transaction.set_rollback(True)
            self.atomic.__exit__(None, None, None)

    @property
    def round(self):
        return Round.objects.get(pk=self.pk)

    def seat(self, rater):
        return Seat.objects.get(pk=self.seats[rater % len(self.seats)])

    def hand(self, rater):
        return self.held[rater % len(self.seats)]

    def note_workload(self):
        round = self.round
        self.most = max(self.most, (round.ratings_per_photo or RATERS) + round.break_ties)

    def votes(self):
        return set(Rating.objects.fused().values_list("trial__item", "trial"))

    def exports(self):
        return {name: build.table(self.round, name) for name in tables.ROUND_TABLES}

    # Raters.

    @rule(rater=raters)
    def deal(self, rater):
        for trial in assignment.deal(self.seat(rater)).trials:
            self.hand(rater)[trial.item.photo_id] = trial

    @rule(rater=raters, pick=picks, value=values)
    def answer(self, rater, pick, value):
        """A first answer or a change of mind, whatever has become of the lease."""
        if not self.hand(rater):
            self.deal(rater)
        if not (held := sorted(self.hand(rater).items())):
            return
        photo, trial = held[pick % len(held)]
        is_first = not trial.ratings.exists()
        wanted, before = type(trial.item).objects.get(pk=trial.item_id).wanted, self.votes()
        given = answers.Answer(new_token(), trial.token, value)
        receipts, _ = assignment.exchange(self.seat(rater), [given, given])
        assert receipts[0] == receipts[1]
        assert receipts[0].outcome in ("saved", "late")
        self.acknowledged[given.id] = (photo, trial.seat_id, value)
        if is_first:
            assert before <= self.votes(), "an answer that counted has lost its place"
            had = sum(item == trial.item_id for item, _ in before)
            if wanted is not None and had >= wanted:
                assert self.votes() == before, "a photo has more than it wants"

    @rule(rater=raters, value=values)
    def answer_everything(self, rater, value):
        self.deal(rater)
        for pick, (_, trial) in enumerate(sorted(self.hand(rater).items())):
            if not trial.ratings.exists():
                self.answer(rater, pick, value)

    @rule(rater=raters)
    def lapse(self, rater):
        build.expire_leases(self.seat(rater))

    # The admin. Each change can also be undone at once, which must leave no trace in the exports.

    def change(self, do, undo, is_undone):
        before = self.exports() if is_undone else None
        do()
        if is_undone:
            undo()
            assert self.exports() == before

    @rule(rater=raters, is_undone=st.booleans())
    def remove_or_restore(self, rater, is_undone):
        seat = self.seat(rater)

        def restore():
            roster.seat_rater(self.round, seat.rater, None)

        if seat.is_removed:
            restore()
        else:
            self.change(lambda: roster.remove_rater(seat, None), restore, is_undone)

    @rule(rater=raters, is_undone=st.booleans())
    def leave_out_or_put_back(self, rater, is_undone):
        rater = self.seat(rater).rater
        steps = [
            lambda: roster.exclude_rater(rater, "in doubt", None),
            lambda: roster.include_rater(rater, None),
        ]
        self.change(*(steps[::-1] if rater.exclusion else steps), is_undone)

    @rule(workload=workloads, is_undone=st.booleans())
    def change_workload(self, workload, is_undone):
        before = {name: getattr(self.round, name) for name in workload}
        self.change(
            lambda: rounds.update_round(self.round, None, **workload),
            lambda: rounds.update_round(self.round, None, **before),
            is_undone,
        )
        self.note_workload()

    @rule(is_undone=st.booleans())
    def close_or_reopen(self, is_undone):
        def reopen():
            build.open_round(self.round)

        if self.round.state == "closed":
            reopen()
        else:
            self.change(lambda: rounds.close_round(self.round, None), reopen, is_undone)

    @precondition(lambda self: self.round.items.count() > 2)
    @rule(pick=picks)
    def erase_photo(self, pick):
        photo = list(self.round.items.values_list("photo", flat=True).order_by("pk"))[pick % PHOTOS]
        build.erase(self.study, [photo])
        self.acknowledged = {id: of for id, of in self.acknowledged.items() if of[0] != photo}
        for hand in self.held:
            hand.pop(photo, None)

    @precondition(lambda self: len(self.seats) == RATERS)
    @rule(rater=raters)
    def erase_rater(self, rater):
        build.erase(self.study, rater=self.seat(rater).rater)
        seat, _ = self.seats.pop(rater), self.held.pop(rater)
        self.acknowledged = {id: of for id, of in self.acknowledged.items() if of[1] != seat}

    # What must always hold.

    @invariant()
    def no_answer_is_lost(self):
        rows = Rating.objects.values_list("answer_id", "trial__item__photo", "trial__seat", "value")
        assert {id: tuple(rest) for id, *rest in rows} == self.acknowledged
        answered = Trial.objects.filter(ratings__isnull=False).distinct()
        assert answered.count() == Rating.objects.current().count()
        assert not answered.filter(state="open").exists()

    @invariant()
    def no_photo_has_more_than_it_has_wanted(self):
        assert max(Counter(item for item, _ in self.votes()).values(), default=0) <= self.most

    @invariant()
    def settling_again_changes_nothing(self):
        def stored():
            fields = ("pk", "is_current", "trial__state", "trial__place", "trial__item__wanted")
            return set(Rating.objects.values_list(*fields))

        before, round = stored(), self.round
        standing.settle(round, list(round.items.values_list("pk", flat=True)))
        assert stored() == before

    @invariant()
    def only_raters_who_may_rate_hold_leases(self):
        for seat in Seat.objects.filter(trials__in=Trial.objects.leased()).distinct():
            assert eligibility.barrier(seat) is None

    @rule()
    def wanted_work_is_offered(self):
        """If all now rate what they are given, only photos that nobody may rate fall short."""
        round = self.round
        if round.state == "closed":
            return
        with transaction.atomic():
            seats = [seat for seat in round.seats.all() if seat.is_active]
            for seat in round.seats.all():
                build.expire_leases(seat)
            while due := [seat for seat in seats if eligibility.is_due(self.fresh(seat))]:
                build.rate_all(due[0])
            have = Counter(item for item, _ in self.votes())
            for seat in seats:
                answered = set(seat.trials.exclude(state="open").values_list("item", flat=True))
                assert not seat.trials.filter(state="late").exists()
                if round.quota is None or len(answered) < round.quota:
                    for item in round.items.exclude(pk__in=answered):
                        assert item.wanted is not None
                        assert have[item.pk] >= item.wanted
            transaction.set_rollback(True)

    def fresh(self, seat):
        return Seat.objects.get(pk=seat.pk)


@pytest.mark.parametrize("examples", [8, pytest.param(60, marks=pytest.mark.slow)])
def test_any_order_of_events(db, monkeypatch, examples):
    # Which photo comes first must be the same each time, or a failure could not be replayed.
    monkeypatch.setattr("ratings.desk.drawing._random.sample", lambda items, n: sorted(items)[:n])
    limits = {"max_examples": examples, "stateful_step_count": 30}
    run_state_machine_as_test(Study, settings=settings(**limits, suppress_health_check=HealthCheck))
