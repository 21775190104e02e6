"""A round's photos, each with its ratings, consensus and automated result."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from automation import runs
from automation.models import Analysis, Run, restore
from automation.vision.result import Result
from ratings.batching import batched
from ratings.models import Item, Rater, Rating, Round
from ratings.stats.fusion import Consensus, fuse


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
        self.round = round
        self.run = run or runs.current_run(round.image_set)
        seats = list(round.seats.select_related("rater"))
        self.raters: list[Rater] = [seat.rater for seat in seats if not seat.rater.exclusion]
        self.excluded: list[Rater] = [seat.rater for seat in seats if seat.rater.exclusion]
        self._expected = {seat.rater_id for seat in seats if seat.is_active}

    def items(self) -> list[int]:
        """In the order that the photos were uploaded."""
        return list(self.round.items.to_rate().order_by("photo").values_list("pk", flat=True))

    def __iter__(self) -> Iterator[Row]:
        for batch in batched(self.items()):
            yield from self.rows(batch)

    def votes(self, items: Sequence[int]) -> dict[int, dict[int, int]]:
        votes: dict[int, dict[int, int]] = defaultdict(dict)
        ratings = Rating.objects.fused().filter(trial__item__in=items)
        for item, rater, value in ratings.values_list("trial__item", "trial__seat__rater", "value"):
            votes[item][rater] = value
        return votes

    def is_complete(self, votes: dict[int, int], wanted: int | None) -> bool:
        return len(votes) >= wanted if wanted else bool(votes) and self._expected <= votes.keys()

    def rows(self, items: Sequence[int]) -> Iterator[Row]:
        votes = self.votes(items)
        fields = ("photo", "photo__name", "photo__checksum", "photo__metadata", "photo__flags")
        found = list(
            Item.objects.filter(pk__in=items)
            .order_by("photo")
            .values_list("pk", "wanted", *fields, "rendition__is_corrected", "withheld")
        )
        rated = machines(self.run, [row[2] for row in found])
        for pk, wanted, photo, name, checksum, metadata, flags, corrected, withheld in found:
            yield Row(
                *(photo, name, checksum, metadata, flags, corrected, withheld),
                votes=votes[pk],
                consensus=fuse(votes[pk].values()),
                is_complete=self.is_complete(votes[pk], wanted),
                machine=rated.get(photo) or Machine("pending" if checksum else "no_file"),
            )

    def complete_count(self) -> int:
        count = 0
        for batch in batched(list(self.round.items.to_rate().values_list("pk", "wanted"))):
            votes = self.votes([pk for pk, _ in batch])
            count += sum(self.is_complete(votes[pk], wanted) for pk, wanted in batch)
        return count
