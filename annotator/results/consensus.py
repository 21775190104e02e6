"""Which ratings are fused, when a photo is complete, and what its consensus and final label are.

The pages, the API, the report and the exports all ask here.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable, Sequence
from datetime import timedelta
from typing import Any, NamedTuple

import numpy as np
from django.db.models import Count, Exists, F, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Coalesce, Greatest
from django.utils import timezone

from ratings.desk import standing
from ratings.models import Consent, Decision, Item, Rating, Round
from ratings.models.decisions import UNUSABLE
from ratings.models.trials import RatingQuerySet
from ratings.scales import CANNOT_TELL, Scale
from ratings.stats.bootstrap import Array
from ratings.stats.fusion import Consensus, fuse
from ratings.storage.joined import integers

AWAY = timedelta(hours=1)  # after which a visitor who has not finished is taken to have left

Votes = dict[int, int]  # by rater: a type, or "cannot tell"


class Label(NamedTuple):
    """The final word on a photo or a person."""

    value: int | None
    decided_by: str  # consensus; expert; or empty, if there is no label
    decision: Decision | None = None
    is_outdated: bool = False  # the votes have changed since the decision

    @property
    def is_unusable(self) -> bool:
        return self.decided_by == "expert" and self.value is None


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


def vote_counts(round: Round) -> tuple[Array, Array]:
    """The photos that have votes, rising; and their counts of "cannot tell", then of each type."""
    ratings, width = (
        Rating.objects.fused().filter(trial__seat__round=round),
        round.rating_scale.size + 1,
    )
    votes = integers(ratings, F("trial__item__photo_id") * width + Greatest("value", 0))
    photos, place_of = np.unique(votes // width, return_inverse=True)
    cells = place_of * width + votes % width
    return photos, np.bincount(cells, minlength=len(photos) * width).reshape(-1, width)


def of_votes(votes: Votes) -> Consensus:
    return fuse(votes.values())


def standing_decisions(decisions: QuerySet[Decision]) -> dict[int | str, Decision]:
    """The latest on each item and on each subject, unless it takes a decision back."""
    latest = {one.item_id or one.subject: one for one in decisions.order_by("pk")}
    return {about: one for about, one in latest.items() if one.value is not None}


def final_label(votes: Collection[int], decision: Decision | None) -> Label:
    """From a photo's votes; or, for a person, from the final labels of their photos."""
    if decision:
        value = None if decision.value == UNUSABLE else decision.value
        return Label(value, "expert", decision, decision.votes != sorted(votes))
    value = fuse(votes).value
    return Label(value, "consensus" if value else "")


REASONS = {  # for which something waits for an expert
    "tie": "Tied",
    "no_majority": "No majority",
    "wide_spread": "Wide spread",
    "cannot_tell": "Cannot tell",
    "far_from_machine": "Far from the machine",
    "votes_changed": "Votes changed since",
    "asked": "Sent by an admin",
}


def disputes(votes: Collection[int], scale: Scale) -> list[str]:
    """Why some votes need an expert's decision, if they do."""
    typed, rule = [vote for vote in votes if vote != CANNOT_TELL], fuse(votes).rule
    found = {
        "tie": rule == "tie",
        "no_majority": rule == "median",
        # More than one type apart on Fitzpatrick, which is what the paper counts as disagreeing.
        "wide_spread": bool(typed) and max(typed) - min(typed) > max(1, scale.size // 4),
        "cannot_tell": len(typed) < len(votes),
    }
    return [name for name, applies in found.items() if applies]


def patterns(counts: Array, values: Sequence[int]) -> tuple[list[list[int]], Array]:
    """From (photos, values) of counts: the distinct lists of votes, and which each photo has.

    There are few, so a rule can be applied to each list and not to each photo.
    """
    places: dict[tuple[int, ...], int] = {}
    place_of = [places.setdefault(row, len(places)) for row in zip(*counts.T.tolist(), strict=True)]
    return [np.repeat(values, row).tolist() for row in places], np.array(place_of, int)


def of_counts(counts: Array, scale: Scale) -> Array:
    """From (photos, types) of counts, each photo's consensus; 0 where there is none."""
    votes, place_of = patterns(counts, scale.values)
    return np.array([fuse(some).value or 0 for some in votes], int)[place_of]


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
