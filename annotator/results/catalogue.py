"""What is known of each of a set's or a round's photos, as columns to filter and sort by.

Each column is read when it is first used, so a question pays only for what it asks about.
"""

from __future__ import annotations

import json
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import Any

import numpy as np
from django.db.models import Q, QuerySet, TextField
from django.db.models.functions import Cast

from annotator.results import consensus
from annotator.results.rows import Results
from automation.models import Analysis, Run
from automation.vision.ranges import Ranges
from ratings.models import ImageSet, Item, Photo, Round
from ratings.models.decisions import UNUSABLE
from ratings.photos.subjects import subject_of
from ratings.scales import CANNOT_TELL
from ratings.stats.bootstrap import Array
from ratings.stats.fusion import fuse
from ratings.storage.joined import integers


class Catalogue:
    """Every column has one entry for each of `photos`."""

    def __init__(
        self, image_set: ImageSet, run: Run | None, results: Results | None, *, of_round: bool
    ) -> None:
        self.image_set, self.run, self.results, self.is_of_round = image_set, run, results, of_round
        self.round: Round | None = results.round if results else None
        of_set = run.ranges if run else None
        self.ranges: Ranges | None = results.ranges if results and of_round else of_set

    @classmethod
    def of_set(cls, image_set: ImageSet, run: Run | None, round: Round | None) -> Catalogue:
        """All of its photos, with one round's votes beside them."""
        return cls(image_set, run, Results(round, run) if round else None, of_round=False)

    @classmethod
    def of_round(cls, results: Results) -> Catalogue:
        return cls(results.round.image_set, results.run, results, of_round=True)

    @property
    def can_compare(self) -> bool:
        """Whether the labels and the automated types are on one scale."""
        return bool(self.round and self.ranges and self.ranges.scale == self.round.rating_scale)

    @cached_property
    def photos(self) -> Array:
        """Their ids, in the order of their names."""
        photos = _ids(self.image_set.photos.order_by("name", "pk").values_list("pk", flat=True))
        if self.is_of_round:
            rated = Item.objects.filter(round=self.round, role=Item.Role.MAIN)
            return photos[np.isin(photos, integers(rated, "photo"))]
        return photos

    def analyses_where(self, condition: Q) -> Array:
        return np.isin(self.photos, integers(self._analyses.filter(condition), "photo"))

    @cached_property
    def names(self) -> Array:
        return self._column(self._all_photos.values_list("pk", "name"), "")

    @cached_property
    def paths(self) -> Array:
        """The names, after any folder that was uploaded."""
        folders = self._all_photos.exclude(folder="").values_list("pk", "folder")
        in_folder = self._column(((pk, f"{folder}/") for pk, folder in folders), "")
        return np.add(in_folder, self.names)

    @cached_property
    def metadata(self) -> Array:
        rows = list(self._all_photos.values_list("pk", Cast("metadata", TextField())))
        # Decoding once is several times quicker than decoding each row.
        decoded = json.loads(f"[{','.join(text for _, text in rows)}]")
        return self._column(zip((pk for pk, _ in rows), decoded, strict=True), {})

    def cells(self, column: str) -> list[str]:
        return [values.get(column, "") for values in self.metadata]

    @cached_property
    def subjects(self) -> list[str]:
        image_set = self.image_set
        if image_set.subject_column:
            return [subject_of(image_set, values) or "" for values in self.metadata]
        return [subject_of(image_set, {}, name) or "" for name in self.names]

    @cached_property
    def ita(self) -> Array:
        """NaN where there is none."""
        rows = self._analyses.exclude(ita=None).order_by("photo").values_list("photo", "ita")
        measured = np.fromiter(rows, "i8,f8")
        return np.append(measured["f1"], np.nan)[_places(measured["f0"], self.photos)]

    def analysed(self, field: str) -> Array:
        """A text field of each analysis."""
        return self._column(self._analyses.values_list("photo", field), "")

    @cached_property
    def automated(self) -> Array:
        """0 where there is none."""
        return self.ranges.types_of(self.ita) if self.ranges else np.zeros(len(self.photos), int)

    def of_votes(self, rule: Callable[[list[int]], int | bool]) -> Array:
        """A rule's answer for each photo's votes."""
        votes, place_of = self._votes
        return np.array([rule(some) for some in votes], int)[place_of]

    @cached_property
    def decisions(self) -> Array:
        """An expert's type, UNUSABLE, or 0 for none."""
        decided = self.results.decided if self.results else {}
        photos = sorted(decided)
        values = np.array([decided[photo].value or UNUSABLE for photo in photos] + [0])
        return values[_places(_ids(photos), self.rated_as)]

    @cached_property
    def final(self) -> Array:
        """A type, UNUSABLE, or 0 for none."""
        fused = self.of_votes(lambda votes: fuse(votes).value or 0)
        return np.where(self.decisions != 0, self.decisions, fused)

    @cached_property
    def disputed(self) -> Array:
        round = self.round
        return (
            self.of_votes(
                lambda votes: bool(round and consensus.disputes(votes, round.rating_scale))
            )
            > 0
        )

    @cached_property
    def distance(self) -> Array:
        """Steps between the final label and the automated type; -1 unless it has both."""
        has_both = (self.final > 0) & (self.automated > 0) & self.can_compare
        return np.where(has_both, abs(self.final - self.automated), -1)

    @cached_property
    def rated_as(self) -> Array:
        """The photo that holds its votes: itself or, in a round of people, its person's first."""
        if self.round is None or self.round.unit == Round.Unit.PHOTO:
            return self.photos
        leads = dict(self.round.items.exclude(lead=None).values_list("photo", "lead__photo"))
        return _ids(leads.get(photo, photo) for photo in self.photos.tolist())

    @cached_property
    def _votes(self) -> tuple[list[list[int]], Array]:
        if self.round is None:
            return [[]], np.zeros(len(self.photos), int)
        values = [CANNOT_TELL, *self.round.rating_scale.values]
        photos, counts = consensus.vote_counts(self.round)
        places = _places(photos, self.rated_as)
        return consensus.patterns(np.vstack([counts, [0] * len(values)])[places], values)

    @property
    def _all_photos(self) -> QuerySet[Photo]:
        return Photo.with_hidden.filter(image_set=self.image_set)

    @property
    def _analyses(self) -> QuerySet[Analysis]:
        return self.run.analyses.all() if self.run else Analysis.objects.none()

    def _column(self, rows: Iterable[tuple[int, Any]], missing: Any) -> Array:
        """From pairs of a photo and its value."""
        values = dict(rows)
        return np.fromiter((values.get(photo, missing) for photo in self.photos.tolist()), object)


def _ids(ids: Iterable[int]) -> Array:
    return np.fromiter(ids, np.int64)


def _places(rising: Array, wanted: Array) -> Array:
    """Where each of `wanted` is in `rising`; else -1, which takes a value that is put last."""
    return np.where(np.isin(wanted, rising), np.searchsorted(rising, wanted), -1)
