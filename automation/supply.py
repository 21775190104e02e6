"""Gives rounds the renditions that need an analysis: corrected, cropped, or with covered eyes."""

from __future__ import annotations

from collections.abc import Iterable

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction

from automation import runs
from automation.models import Analysis, RoundSource, Run
from automation.vision import geometry
from automation.vision.result import Result
from ratings import rounds
from ratings.batching import batched
from ratings.errors import GreycardError
from ratings.models import Exemplar, Item, Panel, Photo, Round
from ratings.photos import panels, renditions
from ratings.reading.recipes import Recipe
from ratings.storage import files

# In the aligned crop's unit square.
_EYE_BAR = np.array([(0.2, 0.385), (0.8, 0.385), (0.8, 0.52), (0.2, 0.52)])
_FACE_FRAME = np.array([(0.13, 0.03), (0.87, 0.03), (0.87, 0.97), (0.13, 0.97)])


def recipe_for(
    photo: Photo, result: Result, *, corrected: bool, crop: bool = False, cover: bool = False
) -> Recipe:
    recipe: Recipe = {"gains": list(result.gains)} if corrected and result.corrected else {}
    if result.landmarks is None:
        return recipe
    transform = geometry.align(np.array(result.landmarks))
    to_photo = np.linalg.inv(transform)
    if cover:
        recipe["cover"] = geometry.apply(to_photo, _EYE_BAR).round(1).tolist()
    if crop:
        corners = geometry.apply(to_photo, _FACE_FRAME).clip(0, (photo.width, photo.height))
        recipe["crop"] = np.concatenate([corners.min(0), corners.max(0)]).round().tolist()
    if "turned" in result.flags:
        recipe["turn"] = 90 * round(geometry.roll_of(transform) / 90)
    return recipe


def offer_photo(panel: Panel, value: int, photo: Photo) -> Exemplar:
    """Offer a study's photo as an exemplar: its face, as a corrected round would show it."""
    analysis = photo.analyses.filter(run__is_current=True).first()
    if analysis is None or analysis.result is None:
        raise GreycardError(f"{photo} has not been analysed yet.")
    recipe = recipe_for(photo, analysis.result, corrected=True, crop=True)
    origin = f"{photo} in {photo.image_set}, {'corrected' if 'gains' in recipe else 'as uploaded'}"
    return panels.offer(panel, value, files.load(photo.file), origin, recipe, photo)


def open_round(round: Round, actor: User | None) -> None:
    """Open a round on the set's current run, which it keeps whatever is run later."""
    with transaction.atomic():
        rounds.open_round(round, actor)
        if round.needs_analysis:
            run = runs.current_run(round.image_set)
            if run is None:
                raise GreycardError("This set has no photo files, so there is nothing to show.")
            source, _ = RoundSource.objects.get_or_create(round=round, defaults={"run": run})
            runs.enqueue(source.run)
    supply_rounds(RoundSource.objects.filter(round=round))
    round.refresh_from_db()


@transaction.atomic
def redraft(round: Round, actor: User | None) -> None:
    rounds.redraft(round, actor)
    RoundSource.objects.filter(round=round).delete()


def run_shown(round: Round) -> Run | None:
    """The run that gives the round its pictures, or that would if it opened now."""
    source = RoundSource.objects.filter(round=round).first()
    return source.run if source else runs.current_run(round.image_set)


def add_photos(round: Round, photos: Iterable[int], actor: User | None) -> int:
    added = rounds.add_photos(round, photos, actor)
    supply_rounds(RoundSource.objects.filter(round=round))
    return added


def supply_rounds(sources: Iterable[RoundSource], photo: int | None = None) -> None:
    """Pin renditions for pending items whose analysis is done: all of them, or one photo's.

    Both a worker and the opening of a round call this after their own commit, so whichever
    comes second sees the other's work.
    """
    for source in sources:
        done = Analysis.objects.filter(run=source.run_id, state=Analysis.State.DONE)
        unpinned = Item.objects.filter(round=source.round_id, rendition=None)
        pending = unpinned.filter(withheld__in=("", Item.Withheld.FAILED))
        if photo is not None:
            done, pending = done.filter(photo=photo), pending.filter(photo=photo)
        else:
            # Raters must not wait for these. A retry that succeeds still pins them.
            failed = Analysis.objects.filter(run=source.run_id, state=Analysis.State.FAILED)
            if (stuck := unpinned.filter(withheld="", photo__in=failed.values("photo"))).exists():
                stuck.update(withheld=Item.Withheld.FAILED)
        ready = pending.filter(photo__in=done.values("photo")).values_list("photo", flat=True)
        for batch in batched(list(ready)):
            analyses = done.filter(photo__in=batch).select_related("photo", "run")
            by_photo = {a.photo_id: a for a in analyses.defer("skin_mask", "backdrop_mask")}
            with Round.locked(source.round_id) as round:
                if not RoundSource.objects.filter(pk=source.pk).exists():  # a draft again
                    break
                _pin(
                    round,
                    {item: by_photo[item.photo_id] for item in pending.filter(photo__in=batch)},
                )


def _pin(round: Round, analyses: dict[Item, Analysis]) -> None:
    recipes: dict[Item, Recipe] = {}
    for item, analysis in analyses.items():
        result = analysis.result
        assert result is not None
        was, item.withheld = item.withheld, ""
        if round.cover_eyes and result.landmarks is None:
            item.withheld = Item.Withheld.NO_FACE
        elif round.cover_eyes and "several_faces" in result.flags:
            item.withheld = Item.Withheld.SEVERAL_FACES
        if item.withheld != was:
            item.save(update_fields=["withheld"])
        if item.withheld:
            continue
        recipes[item] = recipe_for(
            analysis.photo,
            result,
            corrected=round.colours == Round.Colours.CORRECTED,
            crop=round.crop_to_face,
            cover=round.cover_eyes,
        )
    renditions.pin(recipes)
