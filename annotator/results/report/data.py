"""A round as arrays, and its parts by metadata or by raters' answers."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from annotator.results import consensus
from annotator.results.rows import Results
from automation.analysis import repeatability
from automation.analysis.repeatability import Repeats
from automation.models import Run
from automation.vision.ranges import Ranges
from ratings.errors import GreycardError
from ratings.models import Photo, Rater, Round
from ratings.models.decisions import UNUSABLE
from ratings.photos.subjects import subject_of
from ratings.reading.groups import groups_of
from ratings.scales import Scale
from ratings.stats import dawid_skene
from ratings.stats.bootstrap import Array, Bootstrap, Estimate, Statistic
from ratings.stats.sparse import SparseRatings

FEWEST_RATERS = 5  # in a group, for a reader who may not know who gave which answer
OTHERS = "(other answers)"


@dataclass(frozen=True)
class Data:
    round: Round
    run: Run | None
    raters: list[Rater]
    photos: Array  # ids, rising
    ratings: SparseRatings
    decisions: Array  # an expert's type; UNUSABLE; or 0 for no decision
    ita: Array  # NaN where the machine has none
    calibrated: Array
    subjects: Array  # positions in `subject_names`; -1 where unknown
    subject_names: list[str]
    repeats: Callable[[], dict[str, Repeats]] = dict  # of the whole set, when first asked for
    ranges: Ranges | None = None  # the set's cuts for the round's scale
    first: SparseRatings | None = None  # without those asked for after a disagreement, if any were
    weights: Array | None = None  # in a stratified sample, in proportion to what a photo stands for
    hides_raters: bool = False  # whether no figure may show who is among them

    @classmethod
    def load(cls, results: Results, *, by_code: bool = False) -> Data:
        round, run, photos = results.round, results.run, results.photos
        ita, calibrated = np.full(len(photos), np.nan), np.zeros(len(photos), bool)
        if run:
            measured = run.analyses.filter(photo__items__round=round, ita__isnull=False)
            rows = measured.values_list("photo", "ita", "calibrated")
            found = np.fromiter(rows.iterator(), "i8,f8,?")
            found = found[np.isin(found["f0"], photos)]
            places = np.searchsorted(photos, found["f0"])
            ita[places], calibrated[places] = found["f1"], found["f2"]
        image_set, codes = round.image_set, dict[str, int]()
        subjects = np.full(len(photos), -1)
        for place, (name, values) in enumerate(_metadata(round, photos)):
            if subject := subject_of(image_set, values, name):
                subjects[place] = codes.setdefault(subject, len(codes))
        decided = {photo: label.value or UNUSABLE for photo, label in results.decided.items()}
        data = cls(
            round,
            run,
            results.raters,
            photos,
            results.ratings,
            np.array([decided.get(photo, 0) for photo in photos.tolist()], int),
            ita,
            calibrated,
            subjects,
            list(codes),
            repeats=cache(partial(repeatability.of_run, run, results.ranges)) if run else dict,
            ranges=results.ranges,
            first=results.first_ratings if round.asks_again else None,
            weights=_weights(round, photos) if results.is_weighted else None,
        )
        return data._by_code() if by_code else data

    def _by_code(self) -> Data:
        """In the order of the codes too, as the roster's order could give a rater away."""
        order = sorted(range(len(self.raters)), key=lambda place: self.raters[place].code)
        moved = np.argsort(order)
        data = self._with_ratings(lambda some: replace(some, rater=moved[some.rater]))
        return replace(data, raters=[coded(self.raters[place]) for place in order])

    def _with_ratings(self, change: Callable[[SparseRatings], SparseRatings]) -> Data:
        first = None if self.first is None else change(self.first)
        return replace(self, ratings=change(self.ratings), first=first)

    def of_photos(self, chosen: Array) -> Data:
        fields = ("photos", "decisions", "ita", "calibrated", "subjects", "weights")
        given = {name: value for name in fields if (value := getattr(self, name)) is not None}
        data = self._with_ratings(lambda some: some.of_photos(chosen))
        return replace(data, **{name: value[chosen] for name, value in given.items()})

    def of_raters(self, chosen: set[int]) -> Data:
        kept = np.array([rater.pk in chosen for rater in self.raters], bool)
        data = self._with_ratings(lambda some: some.of_raters(kept))
        return replace(data, raters=[rater for rater in self.raters if rater.pk in chosen])

    def aligned(self, other: Data) -> Data:
        """Another round's ratings of these photos."""
        _, ours, theirs = np.intersect1d(self.photos, other.photos, return_indices=True)
        places, decisions = np.full(len(other.photos), -1), np.zeros(len(self.photos), int)
        places[theirs], decisions[ours] = ours, other.decisions[theirs]
        moved = other._with_ratings(lambda some: some.moved(places, len(self.photos)))
        return replace(
            self,
            round=other.round,
            raters=other.raters,
            ratings=moved.ratings,
            first=moved.first,
            decisions=decisions,
            ranges=other.ranges,
        )

    @cached_property
    def for_agreement(self) -> Data:
        """With each photo's first ratings only. Stopping once raters agree flatters them."""
        return self if self.first is None else replace(self, ratings=self.first, first=None)

    @property
    def scale(self) -> Scale:
        return self.round.rating_scale

    @cached_property
    def active_raters(self) -> list[Rater]:
        """Those who have answered for any of these photos."""
        return [self.raters[place] for place in np.flatnonzero(self.ratings.per_rater())]

    @cached_property
    def counts(self) -> Array:
        return self.ratings.counts(self.scale.size)

    @cached_property
    def consensus(self) -> Array:
        """0 where there is none."""
        return consensus.of_counts(self.counts, self.scale)

    @cached_property
    def final(self) -> Array:
        """0 where there is none."""
        return np.where(self.decisions != 0, self.decisions.clip(0), self.consensus)

    @cached_property
    def second_consensus(self) -> dawid_skene.Fit:
        return dawid_skene.of_matrix(self.ratings, self.scale.size)

    @cached_property
    def automated(self) -> Array:
        """0 where there is none, and everywhere if the set has no cuts for the scale."""
        return self.ranges.types_of(self.ita) if self.ranges else np.zeros(len(self.photos), int)

    @property
    def clusters(self) -> Array:
        """Subjects; a photo with none is a cluster of its own."""
        return np.where(self.subjects >= 0, self.subjects, -1 - np.arange(len(self.photos)))

    @cached_property
    def bootstrap(self) -> Bootstrap:
        return Bootstrap(self.clusters)

    def estimate(self, statistic: Statistic) -> Estimate:
        return self.bootstrap.estimate(self._weighted(statistic))

    def point(self, statistic: Statistic) -> Estimate:
        return self._weighted(statistic).point()

    def _weighted(self, statistic: Statistic) -> Statistic:
        if self.weights is None or not len(self.weights):
            return statistic
        # With a mean of 1, so that corrections for a small sample see its true size.
        return statistic.weighted(self.weights / self.weights.mean())

    def metadata(self) -> list[dict[str, str]]:
        return [values for _, values in _metadata(self.round, self.photos)]

    def column(self, name: str) -> list[str]:
        """One metadata column."""
        return [values.get(name, "") for _, values in _metadata(self.round, self.photos)]

    def splits(self) -> dict[str, str]:
        """What the report can be split by: a key for the address, and a label."""
        questions = dict.fromkeys(text for rater in self.raters for text in rater.answers)
        by_column = {f"column:{name}": name for name in self.round.image_set.columns}
        return by_column | {f"question:{text}": f"Raters: {text}" for text in questions}

    def split(self, key: str, *, is_discreet: bool = False) -> dict[str, Data]:
        if key not in self.splits():
            raise GreycardError(f"There is nothing named “{key.partition(':')[2]}” to split by.")
        kind, _, name = key.partition(":")
        if kind == "column":
            groups = groups_of(
                self.column(name), name, are_ids=name == self.round.image_set.subject_column
            )
            return {label: self.of_photos(chosen) for label, chosen in groups.items()}
        answers = [rater.answers.get(name, "") for rater in self.raters]
        ids = np.array([rater.pk for rater in self.raters])
        alike = {label: set(ids[c].tolist()) for label, c in groups_of(answers, name).items()}
        if is_discreet:
            active = {rater.pk for rater in self.active_raters}
            alike = _merge_small({label: some & active for label, some in alike.items()})
        whole = replace(self, hides_raters=is_discreet)
        return {label: whole.of_raters(some) for label, some in alike.items()}


def coded(rater: Rater) -> Rater:
    """A copy that goes by the rater's random code, as in the archive for publishing."""
    unnamed = copy(rater)
    unnamed.name = rater.code
    return unnamed


def _merge_small(groups: dict[str, set[int]]) -> dict[str, set[int]]:
    """No group is left out instead, as its figures would be the whole's less the others'."""
    kept, others = dict(groups), set[int]()
    for label in sorted(groups, key=lambda label: len(groups[label])):
        if len(groups[label]) < FEWEST_RATERS or 0 < len(others) < FEWEST_RATERS:
            others |= kept.pop(label)
    kept |= {OTHERS: others} if others else {}
    if len(kept) < 2:
        raise GreycardError(
            "This split would give away raters' answers, which only an admin may read. It needs"
            f" two groups of at least {FEWEST_RATERS} raters."
        )
    return kept


def _weights(round: Round, photos: Array) -> Array:
    chances = dict(round.items.values_list("photo", "chance"))
    return np.array([1 / chances.get(photo, 1) for photo in photos.tolist()])


def _metadata(round: Round, photos: Array) -> Iterator[tuple[str, dict[str, str]]]:
    wanted = set(photos.tolist())
    rows = (
        Photo.objects.filter(items__round=round)
        .order_by("pk")
        .values_list("pk", "name", "metadata")
    )
    return ((name, values) for pk, name, values in rows.iterator() if pk in wanted)
