import pytest
from django.utils import timezone

from ratings.models import Seat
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
