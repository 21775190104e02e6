"""A round's photos, each with its ratings, consensus and automated result."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from django.db.models import Count, QuerySet

from annotator.results import consensus
from annotator.results.consensus import Label
from automation.analysis import runs
from automation.models import Analysis, Run, restore
from automation.vision.ranges import Ranges
from automation.vision.result import Result
from ratings.batching import batched
from ratings.desk import standing
from ratings.models import Decision, Item, Rater, Rating, Round
from ratings.stats.bootstrap import Array
from ratings.stats.fusion import Consensus
from ratings.stats.sparse import SparseRatings


@dataclass(frozen=True)
class Machine:
    state: str  # a result's status; else pending, failed or no_file
    result: Result | None = None
    error: str = ""


@dataclass(frozen=True)
class Tally:
    """What people have said of one item."""

    item: int
    photo: int
    votes: dict[int, int]  # by rater, with the excluded left out
    consensus: Consensus
    is_complete: bool
    final: Label
    to_review: list[str]  # why it waits for a decision, if it does


@dataclass(frozen=True)
class Row(Tally):
    name: str
    checksum: str
    metadata: dict[str, str]
    photo_flags: str
    shown_corrected: bool | None  # None if it has no rendition
    withheld: str
    chance: float
    shown_with: list[str]  # the person's other photos, in a round of people
    machine: Machine
    auto_type: int | None  # on the round's scale


def machines(
    run: Run | None, photos: Sequence[int], ranges: Ranges | None = None
) -> dict[int, Machine]:
    if run is None:
        return {}
    settings, ranges = run.settings, ranges or run.ranges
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
        self.ranges = self.run.ranges_for(round.rating_scale) if self.run else None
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

    def all_tallies(self) -> Iterator[Tally]:
        """Many times quicker than the rows."""
        for batch in batched(self.items()):
            yield from self.tallies(batch)

    def tallies(self, items: Sequence[int]) -> Iterator[Tally]:
        round, some = self.round, Item.objects.filter(pk__in=items)
        votes, photos = (
            consensus.votes_on(items),
            dict(some.order_by("photo").values_list("pk", "photo")),
        )
        complete = set(self._complete(some).values_list("pk", flat=True))
        decisions = consensus.standing_decisions(Decision.objects.filter(item__in=items))
        asked = dict(some.exclude(review_asked_at=None).values_list("pk", "review_asked_at"))
        gap = round.review_machine_gap
        automated = self.automated_types(list(photos.values())) if gap else {}
        for item, photo in photos.items():
            values = list(votes[item].values())
            fused, final = (
                consensus.of_votes(votes[item]),
                consensus.final_label(values, decisions.get(item)),
            )
            reasons = ["votes_changed"] if final.is_outdated else []
            # While more votes are on their way, they may yet settle it.
            if not final.decision and (item in complete or round.state == Round.State.CLOSED):
                reasons = consensus.disputes(values, round.rating_scale)
                if (
                    gap
                    and fused.value
                    and abs(automated.get(photo, fused.value) - fused.value) >= gap
                ):
                    reasons.append("far_from_machine")
            if (at := asked.get(item)) and not (final.decision and final.decision.at > at):
                reasons.append("asked")
            yield Tally(item, photo, votes[item], fused, item in complete, final, reasons)

    def automated_types(self, photos: Sequence[int]) -> dict[int, int]:
        if self.run is None or self.ranges is None:
            return {}
        angles = self.run.analyses.filter(photo__in=photos).values_list("photo", "ita")
        return {photo: self.ranges.type_of(ita) for photo, ita in angles if ita is not None}

    def rows(self, items: Sequence[int]) -> Iterator[Row]:
        fields = ("photo__name", "photo__checksum", "photo__metadata", "photo__flags")
        found = Item.objects.filter(pk__in=items).values_list(
            "pk", *fields, "rendition__is_corrected", "withheld", "chance"
        )
        details = {row[0]: row[1:] for row in found}
        tallies = [tally for tally in self.tallies(items) if tally.item in details]
        rated = machines(self.run, [tally.photo for tally in tallies], self.ranges)
        shown_with = defaultdict(list)
        if self.round.unit == Round.Unit.PERSON:
            companions = Item.objects.ready().filter(lead__in=items).order_by("pk")
            for lead, name in companions.values_list("lead", "photo__name"):
                shown_with[lead].append(name)
        for tally in tallies:
            name, checksum, metadata, flags, corrected, withheld, chance = details[tally.item]
            machine = rated.get(tally.photo) or Machine("pending" if checksum else "no_file")
            yield Row(
                **vars(tally),
                name=name,
                checksum=checksum,
                metadata=metadata,
                photo_flags=flags,
                shown_corrected=corrected,
                withheld=withheld,
                chance=chance,
                shown_with=shown_with[tally.item],
                machine=machine,
                # A type on one scale must not stand beside a consensus on another.
                auto_type=machine.result.type if machine.result and self.ranges else None,
            )

    @cached_property
    def is_weighted(self) -> bool:
        return self.round.items.filter(chance__lt=1).exists()

    @cached_property
    def decided(self) -> dict[int, Label]:
        """By photo, for those that an expert has decided."""
        items = self.round.items.to_rate().exclude(decisions=None).values_list("pk", flat=True)
        tallies = (tally for batch in batched(list(items)) for tally in self.tallies(batch))
        return {tally.photo: tally.final for tally in tallies if tally.final.decision}

    @cached_property
    def first_ratings(self) -> SparseRatings:
        """`ratings`, without those that were asked for because earlier ones disagreed.

        Stopping on agreement flatters it, so agreement is measured on these.
        """
        ratings, usual = self.ratings, self.round.ratings_per_photo
        if not usual or not self.round.asks_again:
            return ratings
        counted = Rating.objects.in_round(self.round).fused().values("trial")
        in_order = Rating.objects.filter(trial__in=counted, revision=1).order_by("pk")
        seen, later = Counter[int](), set()
        for pair in in_order.values_list("trial__item__photo", "trial__seat__rater").iterator():
            seen[pair[0]] += 1
            if seen[pair[0]] > usual:
                later.add(pair)
        raters = (self.raters[place].pk for place in ratings.rater.tolist())
        pairs = zip(self.photos[ratings.photo].tolist(), raters, strict=True)
        return ratings.where(np.array([pair not in later for pair in pairs], bool))

    def ratings_saved(self) -> int:
        """By asking again only where raters disagreed, against asking `most_ratings` of all."""
        most, done = self.round.most_ratings or 0, self._complete(self.round.items.to_rate())
        votes = Rating.objects.fused().filter(trial__item__in=done).values_list("trial__item")
        return sum(max(0, most - n) for _, n in votes.annotate(Count("pk"))) if most else 0

    @cached_property
    def photos(self) -> Array:
        """Their ids, rising."""
        items = self.round.items.to_rate().order_by("photo")
        return np.fromiter(items.values_list("photo", flat=True).iterator(), np.int64)

    @cached_property
    def ratings(self) -> SparseRatings:
        """Those that are fused, by their places in `photos` and `raters`."""
        photos, fused = self.photos, Rating.objects.in_round(self.round).fused()
        rows = fused.values_list("trial__item__photo", "trial__seat__rater", "value")
        votes = np.fromiter(rows.iterator(), "i8,i8,i1")
        ids = np.array([rater.pk for rater in self.raters], np.int64)
        # A photo or rater added while this is read is left for the next time.
        votes = votes[np.isin(votes["f0"], photos) & np.isin(votes["f1"], ids)]
        order = ids.argsort()
        photo = np.searchsorted(photos, votes["f0"])
        rater = order[np.searchsorted(ids[order], votes["f1"])]
        found = SparseRatings(photo, rater, votes["f2"], len(photos), len(ids))
        return found.where(np.lexsort((rater, photo)))  # so that sums are the same on any database

    @property
    def matrix(self) -> tuple[Array, Array]:
        """For scripts: `photos`, and (photos, raters) of types with 0 for no rating."""
        return self.photos, self.ratings.matrix()

    def complete_count(self) -> int:
        return self._complete(self.round.items.to_rate()).count()

    def incomplete_count(self) -> int:
        shown = self.round.items.to_show()
        return shown.count() - self._complete(shown).count()

    def _complete(self, items: QuerySet[Item]) -> QuerySet[Item]:
        return consensus.complete(items, self.round, self._expected)
