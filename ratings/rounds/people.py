"""Rounds that rate a person from several photos at once.

One of the person's items is their lead. It has the trials, so the desk treats a person exactly as
it does a photo. The others are its companions, which only add their pictures.
"""

from __future__ import annotations

import random
from collections import defaultdict
from collections.abc import Sequence

from django.db.models import QuerySet

from ratings.errors import GreycardError
from ratings.models import ImageSet, Item, Round
from ratings.photos.subjects import subjects_by_photo

MOST_PHOTOS = 4


def choose(round: Round, photos: Sequence[int]) -> list[int]:
    """Up to four photos, at random, of each subject who is not in the round yet."""
    subjects = subjects_by_photo(round.image_set)
    if photos and subjects.keys().isdisjoint(photos):
        raise GreycardError(
            "A round of people needs metadata with a subject column, to say who is who."
        )
    in_round = round.items.values_list("photo", flat=True) if round.pk else ()
    present = {subjects.get(pk) for pk in in_round}
    chosen = []
    for group in groups(round.image_set, photos):
        if group[0] not in subjects or subjects[group[0]] not in present:
            chosen += sorted(random.sample(group, min(MOST_PHOTOS, len(group))))
    return chosen


def groups(image_set: ImageSet, photos: Sequence[int]) -> list[list[int]]:
    """Some photos by subject. One with no subject stands for a person by itself."""
    subjects = subjects_by_photo(image_set)
    found: dict[str | int, list[int]] = defaultdict(list)
    for photo in photos:
        found[subjects.get(photo, photo)].append(photo)
    return list(found.values())


def join(round: Round, some: Sequence[list[int]]) -> None:
    """Make each group's items one person. Call it in the transaction that adds them."""
    photos = [photo for group in some for photo in group]
    items = {item.photo_id: item for item in round.items.filter(photo__in=photos)}
    companions = []
    for group in some:
        own = [items[photo] for photo in group if photo in items]
        # A practice or check answer, as a clone has, stays with the lead.
        own.sort(key=lambda item: item.role == Item.Role.MAIN)
        for item in own[1:]:
            item.role, item.lead, item.expected = Item.Role.COMPANION, own[0], None
            companions.append(item)
    Item.objects.bulk_create(
        companions,
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=["role", "lead", "expected"],
    )


def lead_for(round: Round, photo: int) -> Item | None:
    """The item that stands for the person in a photo, if the round has them."""
    subjects = subjects_by_photo(round.image_set)
    own = [pk for pk, name in subjects.items() if name == subjects.get(photo)] or [photo]
    item = round.items.filter(photo__in=own).first()
    return item and (item.lead or item)


def replace_leads(leads: QuerySet[Item]) -> None:
    """Swap each lead's photo for a companion's, so that the person outlasts a photo that is
    withheld or erased. Call it under their rounds' locks."""
    stand_ins = Item.objects.filter(lead__in=leads, withheld="", photo__is_hidden=False)
    for stand_in in {item.lead_id: item for item in stand_ins.order_by("-pk")}.values():
        lead = Item.objects.get(pk=stand_in.lead_id or 0)
        stand_in.delete()  # first, as a round has each photo once
        for name in ("photo_id", "rendition_id", "withheld"):
            ours, theirs = getattr(lead, name), getattr(stand_in, name)
            setattr(lead, name, theirs)
            setattr(stand_in, name, ours)
        lead.save()
        stand_in.save()


def replace_withheld_leads(round: Round) -> None:
    if round.unit == Round.Unit.PERSON:
        replace_leads(round.items.exclude(withheld=""))
