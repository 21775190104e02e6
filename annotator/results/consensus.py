"""Which ratings are fused, when a photo is complete, and what its consensus is.

The pages, the API, the report and the exports all ask here.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

import numpy as np
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce
from django.utils import timezone

from ratings.desk import standing
from ratings.models import Consent, Item, Rating, Round
from ratings.models.trials import RatingQuerySet
from ratings.scales import CANNOT_TELL, Scale
from ratings.stats.bootstrap import Array
from ratings.stats.fusion import Consensus, fuse

AWAY = timedelta(hours=1)  # after which a visitor who has not finished is taken to have left

Votes = dict[int, int]  # by rater: a type, or "cannot tell"


def withdrawn(study: int) -> set[int]:
    """The raters who have declined or withdrawn consent. Nothing that they gave may be shown."""
    decisions = Consent.objects.filter(rater__study=study).exclude(rater__exclusion="")
    latest = dict(decisions.values_list("rater", "decision"))
    return {rater for rater, decision in latest.items() if decision != Consent.Decision.GIVEN}


def ratings_of(round: Round) -> RatingQuerySet:
    """Every revision of every answer that may be shown, with its standing up to date."""
    standing.catch_up(round)
    return Rating.objects.in_round(round).exclude(trial__seat__rater__in=withdrawn(round.study_id))


def with_fused(ratings: RatingQuerySet) -> QuerySet[Any]:
    """Adds `fused`: whether a rating is a type that goes into its photo's consensus."""
    typed = Rating.objects.fused().exclude(value=CANNOT_TELL)
    return ratings.annotate(fused=Exists(typed.filter(pk=OuterRef("pk"))))


def votes_on(items: Iterable[int]) -> dict[int, Votes]:
    """For each item, in the order of the round's roster."""
    votes: dict[int, Votes] = defaultdict(dict)
    ratings = Rating.objects.fused().filter(trial__item__in=items).order_by("trial__seat")
    for item, rater, value in ratings.values_list("trial__item", "trial__seat__rater", "value"):
        votes[item][rater] = value
    return votes


def of_votes(votes: Votes) -> Consensus:
    return fuse(votes.values())


def of_counts(counts: Array, scale: Scale) -> Array:
    """From (photos, types) of counts, each photo's consensus; 0 where there is none."""
    patterns, pattern_of = np.unique(counts, axis=0, return_inverse=True)
    votes = (np.repeat(scale.values, pattern).tolist() for pattern in patterns)
    return np.array([fuse(some).value or 0 for some in votes], int)[pattern_of.ravel()]


def expected_seats(round: Round) -> list[int]:
    """Whom a round waits for, when everyone rates everything.

    Someone who was invited is waited for until they are removed. Anyone can follow an open link
    and wander off, so a visitor is waited for only while they are at work, or once they finish.
    """
    seats = round.seats.active()
    is_expected = Q(open_link=None) | Q(finished_at__isnull=False)
    if round.state == Round.State.OPEN:
        lately = Rating.objects.filter(
            trial__seat=OuterRef("pk"), stored_at__gt=timezone.now() - AWAY
        )
        is_expected |= Q(Exists(lately))
    return list(seats.filter(is_expected).values_list("pk", flat=True))


def complete(items: QuerySet[Item], round: Round, expected: list[int]) -> QuerySet[Item]:
    """Those of a round's items that have all the ratings that they want."""
    votes = Rating.objects.fused().filter(trial__item=OuterRef("pk"))
    if round.ratings_per_photo:
        return items.alias(votes=_count(votes)).filter(votes__gte=F("wanted"))
    from_expected = _count(votes.filter(trial__seat__in=expected))
    return items.filter(Exists(votes)).alias(votes=from_expected).filter(votes=len(expected))


def _count(votes: RatingQuerySet) -> Coalesce:
    return Coalesce(Subquery(votes.values("trial__item").annotate(n=Count("pk")).values("n")), 0)
