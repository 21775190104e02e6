"""A round's photos, each with its ratings, consensus and automated result."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import QuerySet

from annotator.results import consensus
from automation.analysis import runs
from automation.models import Analysis, Run, restore
from automation.vision.result import Result
from ratings.batching import batched
from ratings.desk import standing
from ratings.models import Item, Rater, Rating, Round
from ratings.stats.bootstrap import Array
from ratings.stats.fusion import Consensus


@dataclass(frozen=True)
class Machine:
    state: str  # a result's status; else pending, failed or no_file
    result: Result | None = None
    error: str = ""


@dataclass(frozen=True)
class Row:
    photo: int
    name: str
    checksum: str
    metadata: dict[str, str]
    photo_flags: str
    shown_corrected: bool | None  # None if it has no rendition
    withheld: str
    votes: dict[int, int]  # by rater, with the excluded left out
    consensus: Consensus
    is_complete: bool
    machine: Machine


def machines(run: Run | None, photos: Sequence[int]) -> dict[int, Machine]:
    if run is None:
        return {}
    settings, ranges = run.settings, run.ranges
    found = {}
    for photo, state, error, figures in run.analyses.filter(photo__in=photos).values_list(
        "photo", "state", "error", "figures"
    ):
        if figures:
            found[photo] = Machine(figures["status"], restore(figures, settings, ranges))
        else:
            found[photo] = Machine(
                "failed" if state == Analysis.State.FAILED else "pending", None, error
            )
    return found


class Results:
    """Read in batches, so a round of any size streams in little memory."""

    def __init__(self, round: Round, run: Run | None = None) -> None:
        standing.catch_up(round)
        self.round = round
        self.run = run or runs.current_run(round.image_set)
        everyone, withdrawn = (
            round.seats.select_related("rater"),
            consensus.withdrawn(round.study_id),
        )
        self.seats = seats = [seat for seat in everyone if seat.rater_id not in withdrawn]
        self.withdrawals = len(everyone) - len(seats)
        self.raters: list[Rater] = [seat.rater for seat in seats if not seat.rater.exclusion]
        self.excluded: list[Rater] = [seat.rater for seat in seats if seat.rater.exclusion]
        self._expected = [] if round.ratings_per_photo else consensus.expected_seats(round)

    def items(self) -> list[int]:
        """In the order that the photos were uploaded."""
        return list(self.round.items.to_rate().order_by("photo").values_list("pk", flat=True))

    def __iter__(self) -> Iterator[Row]:
        for batch in batched(self.items()):
            yield from self.rows(batch)

    def rows(self, items: Sequence[int]) -> Iterator[Row]:
        votes, some = consensus.votes_on(items), Item.objects.filter(pk__in=items)
        complete = set(self._complete(some).values_list("pk", flat=True))
        found = list(
            some.order_by("photo").values_list(
                "pk",
                "photo",
                "photo__name",
                "photo__checksum",
                "photo__metadata",
                "photo__flags",
                "rendition__is_corrected",
                "withheld",
            )
        )
        rated = machines(self.run, [row[1] for row in found])
        for pk, photo, name, checksum, metadata, flags, corrected, withheld in found:
            yield Row(
                photo=photo,
                name=name,
                checksum=checksum,
                metadata=metadata,
                photo_flags=flags,
                shown_corrected=corrected,
                withheld=withheld,
                votes=votes[pk],
                consensus=consensus.of_votes(votes[pk]),
                is_complete=pk in complete,
                machine=rated.get(photo) or Machine("pending" if checksum else "no_file"),
            )

    @cached_property
    def matrix(self) -> tuple[Array, Array]:
        """The photos' ids, rising; and (photos, raters) of types, with 0 for no rating."""
        items = self.round.items.to_rate().order_by("photo")
        photos = np.fromiter(items.values_list("photo", flat=True).iterator(), np.int64)
        fused = Rating.objects.in_round(self.round).fused()
        rows = fused.values_list("trial__item__photo", "trial__seat__rater", "value")
        votes = np.fromiter(rows.iterator(), "i8,i8,i1")
        ids = np.array([rater.pk for rater in self.raters], np.int64)
        # A photo or rater added while this is read is left for the next time.
        votes = votes[np.isin(votes["f0"], photos) & np.isin(votes["f1"], ids)]
        order, ratings = ids.argsort(), np.zeros((len(photos), len(ids)), np.int8)
        columns = order[np.searchsorted(ids[order], votes["f1"])]
        ratings[np.searchsorted(photos, votes["f0"]), columns] = votes["f2"]
        return photos, ratings

    def complete_count(self) -> int:
        return self._complete(self.round.items.to_rate()).count()

    def _complete(self, items: QuerySet[Item]) -> QuerySet[Item]:
        return consensus.complete(items, self.round, self._expected)
