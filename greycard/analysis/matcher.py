"""A face matcher's errors by skin tone, over the cohort that a sample of pairs was drawn from."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from greycard.analysis import labels
from greycard.analysis.pair_rates import Rate, Rates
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
    excluded: pd.DataFrame  # before the draw or since. None of them is in the other frames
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

    def regions(
        self, tones: Array, scale: Scale, weights: Array
    ) -> tuple[stats.Regions, dict[str, Array]]:
        """The estimates on the drawn photos, and each region's pairs by their places among them."""
        drawn = {name: self.places(self.drawn[self.drawn.kind == name]) for name in REGIONS}
        involved = np.unique(np.concatenate(list(drawn.values())))
        people = self.photos.person.to_numpy()
        regions = stats.Regions(tones[involved], people[involved], scale.size, weights[involved])
        return regions, {name: np.searchsorted(involved, pairs) for name, pairs in drawn.items()}

    def typed_people(self, data: Tables) -> tuple[Array, Array]:
        """Each person's tone, fused from their photos' with ties as halves; and their weight.

        Keeping only the pairs whose photos got one type would drop those that are lit least
        alike, which are the ones that a matcher fails on.
        """
        person = self.photos.person.to_numpy()
        everyone = pd.RangeIndex(person.max(initial=-1) + 1)
        tones = pd.Series(labels.with_ties(data.labels, "consensus"), data.units.index)
        rated = tones.reindex(self.photos.index, fill_value=0).to_numpy()
        halves = np.r_[np.floor(rated), np.ceil(rated)].astype(int)
        votes = pd.DataFrame({"unit": np.tile(person, 2), "value": halves})[halves > 0]
        fused = labels.with_ties(labels.of_units(everyone, votes, {}, data.scale))
        if not data.sample.is_weighted:
            return fused, np.ones(len(everyone))
        weights = labels.weights_of_people(data, self.photos.person)
        return fused, weights.reindex(everyone, fill_value=0).to_numpy()

    def rates(self, groups: Mapping[str, tuple[Array, Array]], *, genuine: bool) -> dict[str, Rate]:
        """Of false matches or non-matches, for each group that has pairs: see `Rates.rate`."""
        errors = self.places(self.errors[(self.errors.kind == "false_non_match") == genuine])
        scored = self._listed, self.places(self.excluded)
        rates = Rates(self.photos.person.to_numpy(), errors, *scored, genuine=genuine)
        found = {label: rates.rate(*group) for label, group in groups.items()}
        return {label: rate for label, rate in found.items() if rate.pairs}

    @cached_property
    def _listed(self) -> Array | None:
        return None if self.listed is None else self.places(self.listed)
