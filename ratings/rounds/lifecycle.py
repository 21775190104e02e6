"""A round's life: draft, open, closed; its photos; and how much rating it wants."""

from __future__ import annotations

import random
from collections.abc import Iterable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from ratings.batching import batched
from ratings.desk import answers
from ratings.errors import GreycardError
from ratings.models import ImageSet, Item, Panel, Photo, Round, Seat, Series
from ratings.photos import panels, renditions
from ratings.rounds import roster
from ratings.scales import FITZPATRICK

MAX_REPEAT_PERCENT = 50

_PAPER = (
    ("swatches", Round.Reference.SWATCHES, Round.Colours.ORIGINAL),
    ("exemplars", Round.Reference.EXEMPLARS, Round.Colours.ORIGINAL),
    ("exemplars, corrected", Round.Reference.EXEMPLARS, Round.Colours.CORRECTED),
)


def choose_photos(
    image_set: ImageSet, where: tuple[str, str] | None = None, sample: int | None = None
) -> list[int]:
    """A set's photos: all, or those with a value in a metadata column; or a sample of them."""
    rows = image_set.photos.with_file().order_by("pk").values_list("pk", "metadata")
    chosen = [pk for pk, data in rows.iterator() if not where or data.get(where[0], "") == where[1]]
    if sample and sample > len(chosen):
        raise GreycardError(
            f"A sample of {sample} is more than the {len(chosen)} photos there are."
        )
    return sorted(random.sample(chosen, sample)) if sample else chosen


@transaction.atomic
def create_round(
    image_set: ImageSet,
    name: str,
    actor: User | None,
    photos: Iterable[int] | None = None,
    **settings: Any,
) -> Round:
    """A draft over some photos, or all of the set's. `settings` are fields of Round."""
    round = Round(study=image_set.study, image_set=image_set, name=name, **settings)
    _validate(round)
    round.save()
    _add_items(round, choose_photos(image_set) if photos is None else photos)
    round.study.log(actor, "round created", round=round.pk)
    return round


@transaction.atomic
def create_paper_rounds(
    image_set: ImageSet,
    actor: User | None,
    *,
    counterbalanced: bool,
    photos: list[int] | None = None,
) -> list[Round]:
    series = Series.objects.create(study=image_set.study, is_counterbalanced=counterbalanced)
    return [
        create_round(
            image_set,
            f"{image_set.name[:150]}: {name}",
            actor,
            photos,
            series=series,
            reference=reference,
            colours=colours,
        )
        for name, reference, colours in _PAPER
    ]


@transaction.atomic
def clone_round(source: Round, actor: User | None) -> Round:
    """A new draft with the same protocol, photos and raters, and no ratings."""
    settings = {name: getattr(source, name) for name in (*Round.PROTOCOL, *Round.WORKLOAD)}
    items = source.items.exclude(photo__file="").order_by("pk")
    photos = items.values_list("photo", flat=True)
    round = create_round(source.image_set, f"{source.name[:190]} (copy)", actor, photos, **settings)
    for item in items.exclude(role=Item.Role.MAIN):
        set_known_answer(round, item.photo, item.role, item.expected, actor)
    for seat in source.seats.filter(rater__kind="person"):
        if seat.is_active:
            roster.seat_rater(round, seat.rater, actor)
    return round


def update_round(round: Round, actor: User | None, **changes: Any) -> None:
    """Change settings. The protocol is frozen once a round opens; the workload is not."""
    with Round.locked(round.pk) as round:
        changes = {name: new for name, new in changes.items() if new != getattr(round, name)}
        if round.state != Round.State.DRAFT and changes.keys() & set(Round.PROTOCOL):
            raise GreycardError("The protocol froze when the round opened. Clone it to change it.")
        if "scale" in changes and round.items.exclude(role=Item.Role.MAIN).exists():
            raise GreycardError(
                "The practice and check answers are on the old scale. Remove them first."
            )
        for name, value in changes.items():
            setattr(round, name, value)
        _validate(round)
        round.save()
        if changes.keys() & {"ratings_per_photo", "break_ties"}:
            round.items.update(wanted=round.ratings_per_photo)
            answers.reconsider(round)
        workload = {name: changes[name] for name in Round.WORKLOAD if name in changes}
        if workload:
            round.seats.update(finished_at=None)
        round.study.log(actor, "round changed", round=round.pk, fields=sorted(changes), **workload)


def _validate(round: Round) -> None:
    if round.reference != Round.Reference.EXEMPLARS:
        round.panel = None
    elif round.panel is None and round.scale == FITZPATRICK.key:
        round.panel = panels.default_panel(round.study)
    elif round.panel is None or round.panel.scale != round.scale:
        raise GreycardError(
            f"Exemplars on the {round.rating_scale.name} scale need a panel for that scale. Choose"
            " or make one, or use swatches."
        )
    if round.panel and round.panel.study_id != round.study_id:
        raise GreycardError("The panel belongs to another study.")
    if round.ratings_per_photo == 0 or round.quota == 0:
        raise GreycardError("Ratings per photo and the quota must be at least 1, or left empty.")
    if not round.ratings_per_photo and (round.quota or round.break_ties):
        raise GreycardError(
            "A quota, or an extra rating for ties, needs a number of ratings per photo."
        )
    if round.repeat_percent > MAX_REPEAT_PERCENT or round.pass_mark > 100:
        raise GreycardError(
            f"Repeats go up to {MAX_REPEAT_PERCENT}%, and the pass mark up to 100%."
        )


def add_photos(round: Round, photos: Iterable[int], actor: User | None) -> int:
    with Round.locked(round.pk) as round:
        if round.state == Round.State.CLOSED:
            raise GreycardError("The round is closed. Reopen it to add photos.")
        added = _add_items(round, photos)
        if added:
            round.study.log(actor, "photos added to round", round=round.pk, photos=added)
            round.seats.update(finished_at=None)
        if round.state == Round.State.OPEN:
            _prepare_items(round)
    return added


def _add_items(round: Round, photos: Iterable[int]) -> int:
    present = set(round.items.values_list("photo", flat=True))
    new = [pk for pk in dict.fromkeys(photos) if pk not in present]
    for batch in batched(new):
        if round.image_set.photos.filter(pk__in=batch).count() < len(batch):
            raise GreycardError("A round's photos must all belong to its image set.")
        Item.objects.bulk_create(
            Item(round=round, photo_id=pk, wanted=round.ratings_per_photo) for pk in batch
        )
    return len(new)


def set_known_answer(
    round: Round, photo: Photo, role: str, expected: int | None, actor: User | None
) -> None:
    """Make a photo a practice or check photo with the admin's answer, or an ordinary one again."""
    with Round.locked(round.pk) as round:
        if round.state != Round.State.DRAFT:
            raise GreycardError("Practice and check photos froze when the round opened.")
        if role != Item.Role.MAIN and expected not in round.rating_scale.values:
            raise GreycardError("A practice or check photo needs its answer.")
        _add_items(round, [photo.pk])
        round.items.filter(photo=photo).update(
            role=role, expected=None if role == Item.Role.MAIN else expected
        )
        round.study.log(actor, "photo's role set", round=round.pk, photo=photo.pk, role=role)


def open_round(round: Round, actor: User | None) -> None:
    """Open a draft, or reopen a closed round. Corrected renditions are pinned by `automation`."""
    with Round.locked(round.pk) as round:
        if round.state == Round.State.OPEN:
            return
        if round.is_imported:
            raise GreycardError("Imported ratings cannot be added to. Clone the round instead.")
        if not round.items.to_rate().exists():
            raise GreycardError("The round has no photos to rate. Add some first.")
        if round.pass_mark and not round.items.filter(role=Item.Role.PRACTICE).exists():
            raise GreycardError("The round has a pass mark but no practice photos.")
        if round.panel_id:
            panel = Panel.objects.select_for_update(no_key=True).get(pk=round.panel_id)
            if not panel.is_complete and panel.is_frozen:
                raise GreycardError(
                    f"One of the exemplars in “{panel}” was erased. Make a new panel, and use it in"
                    " a draft or a clone of this round."
                )
            if not panel.is_complete:
                raise GreycardError(f"The panel “{panel}” needs an exemplar for every type first.")
        round.state, round.closed_at = Round.State.OPEN, None
        round.opened_at = round.opened_at or timezone.now()
        round.save()
        _prepare_items(round)
        answers.reconsider(round)
        round.study.log(actor, "round opened", round=round.pk)


def _prepare_items(round: Round) -> None:
    if round.panel:
        shown = round.items.pending().filter(
            photo__checksum__in=round.panel.chosen().values("checksum")
        )
        shown.update(withheld=Item.Withheld.EXEMPLAR)
    if not round.needs_analysis:
        renditions.pin({item: {} for item in round.items.pending()})


def close_round(round: Round, actor: User | None) -> None:
    with Round.locked(round.pk) as round:
        if round.state == Round.State.OPEN:
            round.state, round.closed_at = Round.State.CLOSED, timezone.now()
            round.save()
            round.study.log(actor, "round closed", round=round.pk)


def redraft(round: Round, actor: User | None) -> None:
    """Undo an opening. Once a face has been dealt, its answer may be waiting in a browser."""
    with Round.locked(round.pk) as round:
        if round.has_begun:
            raise GreycardError(
                "A rater has begun this round, so its protocol stays. Close it and clone it."
            )
        round.state, round.opened_at, round.closed_at = Round.State.DRAFT, None, None
        round.save()
        round.items.update(rendition=None, withheld="")
        round.seats.update(plan={}, finished_at=None, practice=Seat.Practice.DUE)
        round.study.log(actor, "round back to draft", round=round.pk)


def delete_draft(round: Round, actor: User | None) -> None:
    with Round.locked(round.pk) as round:
        if round.state != Round.State.DRAFT:
            raise GreycardError("Only a draft can be deleted.")
        round.study.log(actor, "draft deleted", round=round.pk)
        round.delete()
