from datetime import datetime, timedelta

import pytest
from django.utils import timezone

from ratings import prepared
from ratings.models import Item, Seat, Trial
from ratings.prepared import Prepared
from tests.support import build


def test_a_prepared_query_gives_fresh_rows_like_the_plain_one(study, django_assert_num_queries):
    @Prepared
    def seats(round: int, name: str):
        return Seat.objects.select_related("rater").filter(round=round, rater__name=name)

    round = build.opened(build.bulk_set(study, 1))
    ana, bo = build.seat(round), build.seat(round, "Bo")
    assert [seats(round.pk, name) for name in ("Ana", "Bo", "' OR 1=1")] == [[ana], [bo], []]
    Seat.objects.update(plan={"dealt": 1}, finished_at=(now := timezone.now()))
    with django_assert_num_queries(1):
        found = seats.first(round.pk, "Bo")
        assert (found.plan, found.finished_at, found.rater.name) == ({"dealt": 1}, now, "Bo")


def test_an_argument_that_would_be_frozen_into_the_query_is_refused(db):
    @Prepared
    def seats(key: str):
        return Seat.objects.filter(key__startswith=key)

    with pytest.raises(AssertionError):
        seats("a")


@pytest.mark.parametrize("count", [0, 1, prepared.MOST_KEYS, prepared.MOST_KEYS + 1])
def test_a_list_of_keys_may_have_any_length(study, count):
    @Prepared
    def items(keys: list[int], round: int):
        return Item.objects.filter(pk__in=keys, round=round).values_list("pk", flat=True)

    round = build.opened(build.bulk_set(study, prepared.MOST_KEYS + 2))
    keys = sorted(round.items.values_list("pk", flat=True))
    assert items(keys[-1:], round.pk) == keys[-1:]
    assert sorted(items(keys[:count], round.pk)) == keys[:count]


def test_a_time_is_compared_to_the_microsecond(study):
    @Prepared
    def finished(before: datetime):
        return Seat.objects.filter(finished_at__lt=before)

    seat = build.seat(build.opened(build.bulk_set(study, 1)))
    Seat.objects.update(finished_at=(now := timezone.now()))
    assert [finished(now), finished(now + timedelta(microseconds=1))] == [[], [seat]]


def test_inserted_rows_get_their_own_keys_and_an_update_stores_only_what_it_names(study):
    round = build.opened(build.bulk_set(study, 5))
    ana, bo, now = build.seat(round), build.seat(round, "Bo"), timezone.now()
    trials = [Trial(item=i, seat=ana, number=i.pk, expires_at=now) for i in round.items.all()]
    prepared.insert(trials)
    assert set(Trial.objects.values_list("pk", "token", "item", "expires_at")) == {
        (trial.pk, trial.token, trial.item_id, now) for trial in trials
    }
    ana.plan, ana.finished_at, ana.is_removed = {"upcoming": [1]}, now, True
    prepared.update(ana, "plan", "finished_at")
    assert list(Seat.objects.values_list("pk", "plan", "finished_at", "is_removed")) == [
        (ana.pk, {"upcoming": [1]}, now, False),
        (bo.pk, {}, None, False),
    ]
