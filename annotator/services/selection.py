"""Chooses a new round's photos, so that ratings are spent where they count."""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

from django.contrib.auth.models import User

from annotator.results import load
from automation.analysis import overview, runs
from automation.models import Job, Run
from ratings.errors import GreycardError
from ratings.models import ImageSet, Round
from ratings.models.scales import find_scale
from ratings.rounds import drafts
from ratings.rounds.items import choose_photos
from ratings.scales import FITZPATRICK, Scale
from ratings.writing import counted


@dataclass(frozen=True)
class Selection:
    """A photo must meet every condition that is given."""

    where: Sequence[str] = ()  # a metadata column, and its value
    automated_types: Sequence[int] = ()  # on the Fitzpatrick scale, which every set has cuts for
    flag: str = ""
    disputed_in: int | None = None  # a round
    sample: int | None = None
    stratified: bool = False  # the sample, by automated type
    picked: Sequence[int] = ()  # in the photo browser

    def photos(self, image_set: ImageSet, scale: Scale = FITZPATRICK) -> dict[int, float]:
        """Each chosen photo, with its chance of being drawn if that differs between them."""
        where = (self.where[0], self.where[1]) if self.where else None
        if where and where[0] not in image_set.columns:
            raise GreycardError(f"The set has no metadata column “{where[0]}”.")
        chosen = choose_photos(image_set, where)
        for allowed in self._conditions(image_set):
            chosen = [photo for photo in chosen if photo in allowed]
        if not chosen and self != Selection():
            raise GreycardError("No photo of the set meets all of those conditions.")
        if self.stratified and not self.sample:
            raise GreycardError("Give the size of the stratified sample.")
        if self.sample and self.sample > len(chosen):
            raise GreycardError(
                f"A sample of {self.sample} is more than the {counted(len(chosen), 'photo')}"
                f" to draw from."
            )
        if self.sample and self.stratified:
            return _stratified(chosen, _automated_types(image_set, scale), self.sample)
        return dict.fromkeys(
            sorted(random.sample(chosen, self.sample)) if self.sample else chosen, 1
        )

    def as_recorded(self, image_set: ImageSet) -> dict[str, Any]:
        """For `Round.chosen_by`. `after` has the rounds whose votes may have had a part in it."""
        after = [self.disputed_in] if self.disputed_in else []
        if self.picked:  # the photo browser shows every round's votes
            after = list(
                image_set.rounds.exclude(state=Round.State.DRAFT).values_list("pk", flat=True)
            )
        given = asdict(self) | {"picked": len(self.picked), "after": after}
        return {name: value for name, value in given.items() if value}

    def _conditions(self, image_set: ImageSet) -> list[set[int]]:
        found = [set(self.picked)] if self.picked else []
        if self.automated_types:
            types = _automated_types(image_set, FITZPATRICK)
            found.append({photo for photo, value in types.items() if value in self.automated_types})
        if self.flag:
            run = _finished_run(image_set)
            flagged = run.analyses.filter(overview.has_flag(run.ranges, self.flag))
            found.append(set(flagged.values_list("photo", flat=True)))
        if self.disputed_in is not None:
            found.append(_disputed(image_set, self.disputed_in))
        return found


def _finished_run(image_set: ImageSet) -> Run:
    run = runs.current_run(image_set)
    if run is None or run.analyses.filter(state__in=(Job.State.QUEUED, Job.State.RUNNING)).exists():
        raise GreycardError("Choosing by automated results needs the set's analysis to be done.")
    return run


def _automated_types(image_set: ImageSet, scale: Scale) -> dict[int, int]:
    """On Fitzpatrick, if the set has no cuts for the scale."""
    run = _finished_run(image_set)
    ranges = run.ranges_for(scale) or run.ranges_for(FITZPATRICK) or run.ranges
    angles = run.analyses.values_list("photo", "ita").iterator()
    return {photo: ranges.type_of(ita) for photo, ita in angles if ita is not None}


def _disputed(image_set: ImageSet, pk: int) -> set[int]:
    round = image_set.rounds.filter(pk=pk).first()
    if round is None:
        raise GreycardError(f"The set has no round {pk}.")
    labels, companions = load.tables(round, None).labels, load.companions(round)
    disputed = labels.index[labels.disputes != ""]
    return {*disputed.tolist(), *companions.photo[companions.lead.isin(disputed)].tolist()}


def _stratified(photos: list[int], types: dict[int, int], size: int) -> dict[int, float]:
    """Equal numbers of each type, as far as each has them. Photos with no type are a group too."""
    groups = defaultdict(list)
    for photo in photos:
        groups[types.get(photo)].append(photo)
    if size < len(groups):
        raise GreycardError(
            f"The photos fall into {len(groups)} groups, and each needs at least one."
        )
    drawn: dict[int, float] = {}
    for done, group in enumerate(sorted(groups.values(), key=len)):
        count = min(len(group), (size - len(drawn)) // (len(groups) - done))
        drawn |= dict.fromkeys(random.sample(group, count), count / len(group))
    return dict(sorted(drawn.items()))


def begin_round(
    image_set: ImageSet, selection: Selection, actor: User | None, **settings: Any
) -> drafts.UnfilledRounds:
    return _begin(
        partial(drafts.begin_round, image_set, actor=actor), image_set, selection, settings
    )


def begin_paper_rounds(
    image_set: ImageSet, selection: Selection, actor: User | None, **settings: Any
) -> drafts.UnfilledRounds:
    return _begin(
        partial(drafts.begin_paper_rounds, image_set, actor), image_set, selection, settings
    )


def _begin(
    begin: Callable[..., drafts.UnfilledRounds],
    image_set: ImageSet,
    selection: Selection,
    settings: dict[str, Any],
) -> drafts.UnfilledRounds:
    if selection.sample and settings.get("unit") == Round.Unit.PERSON:
        raise GreycardError("A sample draws photos, so it cannot be taken for a round of people.")
    scale = find_scale(image_set.study_id, settings.get("scale", FITZPATRICK.key))
    chosen = selection.photos(image_set, scale)
    unfilled = begin(photos=list(chosen), chosen_by=selection.as_recorded(image_set), **settings)
    return replace(
        unfilled, chances=[chosen[pk] for pk in unfilled.photos] if selection.stratified else ()
    )
