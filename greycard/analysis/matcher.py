"""A face matcher's errors by skin tone, over the cohort that a sample of pairs was drawn from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any

import numpy as np

from greycard.analysis.tables import Tables
from greycard.frames import pd
from ratings.scales import Scale
from ratings.stats import pairs as stats
from ratings.stats.bootstrap import Array

REGIONS = ("centre", "tail")
MIN_COVERAGE = 0.95


@dataclass(frozen=True, eq=False)
class Cohort:
    title: str
    scores: str  # what kind they are
    is_arcface: bool
    plan: Mapping[str, Any]  # the fields of `sampling.Plan`, and `impostor_pairs`
    where: Mapping[str, str]  # the metadata that its photos share
    columns: list[str]  # of metadata that say which region a photo was drawn for
    photos: pd.DataFrame  # `person` (from 0), `metadata`, `ita` and `calibrated`
    # Each of these has the `one` and the `other` photo of some pairs.
    errors: pd.DataFrame  # and their `kind`
    drawn: pd.DataFrame  # and their `kind`, which is a region
    excluded: pd.DataFrame
    listed: pd.DataFrame | None  # those that have a score; None if all do

    def places(self, pairs: pd.DataFrame) -> Array:
        """(pairs, 2), in `photos`."""
        ends = [self.photos.index.get_indexer(pd.Index(pairs[end])) for end in ("one", "other")]
        return np.compress(np.minimum(*ends) >= 0, np.stack(ends, 1), 0)

    @property
    def drawn_photos(self) -> set[int]:
        return {*self.drawn.one, *self.drawn.other}

    def was_chosen_by_score(self, data: Tables) -> bool:
        """Whether a round has more of the drawn photos than a random part of the cohort would."""
        is_rated = self.photos.index.isin(data.units.index)
        if is_rated.mean() >= MIN_COVERAGE or not is_rated.any():
            return False
        is_drawn = self.photos.index.isin(self.drawn_photos)
        share = is_drawn.mean()
        slack = 2 * np.sqrt(share * (1 - share) / is_rated.sum())
        return bool(is_drawn[is_rated].all() or is_drawn[is_rated].mean() > share + slack)

    def regions(self, tones: Array, scale: Scale) -> tuple[stats.Regions, dict[str, Array]]:
        """The estimates on the drawn photos, and each region's pairs by their places among them."""
        drawn = {name: self.places(self.drawn[self.drawn.kind == name]) for name in REGIONS}
        involved = np.unique(np.concatenate(list(drawn.values())))
        people = self.photos.person.to_numpy()
        regions = stats.Regions(tones[involved], people[involved], scale.size)
        return regions, {name: np.searchsorted(involved, pairs) for name, pairs in drawn.items()}

    def rates(self, groups: Mapping[str, Array], *, genuine: bool) -> dict[str, stats.Rate]:
        """Of false matches, or of false non-matches, among each group of photos that has pairs."""
        errors = self.places(self.errors[(self.errors.kind == "false_non_match") == genuine])
        rate = partial(self._rates.rate, errors, genuine=genuine)
        found = {label: rate(chosen) for label, chosen in groups.items() if chosen.any()}
        return {label: rate for label, rate in found.items() if rate.pairs}

    @cached_property
    def _rates(self) -> stats.Rates:
        listed = None
        if self.listed is not None:
            marked = self.listed.merge(self.excluded, "left", indicator="is_in")
            listed = self.places(marked[marked.is_in == "left_only"])
        return stats.Rates(self.photos.person.to_numpy(), listed, self.places(self.excluded))
