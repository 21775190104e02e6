"""Where the skin, card and chart are in a set's photos: marks in the metadata, and masks."""

from __future__ import annotations

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from io import BytesIO
from pathlib import PurePosixPath

from django.contrib.auth.models import User

from automation.analysis import runs
from automation.models import Analysis, SkinMask
from automation.vision import places
from automation.vision.locating import Shot
from automation.vision.places import Places
from automation.vision.settings import Settings
from ratings.batching import paced
from ratings.errors import GreycardError
from ratings.models import ImageSet, Photo
from ratings.photos import metadata
from ratings.reading.matching import as_path, match_names
from ratings.reading.sources import Source
from ratings.reading.tables import is_missing
from ratings.storage import files
from ratings.storage.write_lock import write_transaction

_MASK_SUFFIX = re.compile(r"([_ -](skin[_ -]?)?(mask|seg|segmentation))?\.\w+$", re.I)


def markable(settings: Settings) -> list[str]:
    """The kinds of place that some settings use."""
    kinds = [settings.correction] if settings.uses_card_or_chart else []
    return [*kinds, "skin"] if settings.skin == "patch" else kinds


def places_of(photo: Photo, settings: Settings) -> Places:
    if not settings.needs_places:
        # A card is still no backdrop; but such a set may use these column names for other things.
        with suppress(GreycardError):
            return places.from_row(photo.metadata)
        return Places()
    found = places.from_row(photo.metadata)
    if settings.skin != "patch":
        return found
    masks = SkinMask.objects.filter(photo__image_set=photo.image_set_id)
    mask = masks.filter(photo=photo).values_list("png", flat=True).first()
    if mask is None and (named := places.cell_of(photo.metadata, places.MASK)):
        raise GreycardError(f"Its mask, “{named}”, has not been added. Add it on the set's page.")
    expects_skin = places.gives_skin(photo.image_set.columns) or masks.exists()
    return replace(found, mask=bytes(mask) if mask else None, expects_skin=expects_skin)


def calibration_photo_of(photo: Photo) -> Photo | None:
    """The other photo of the set that this one's metadata names for its card or chart."""
    name = places.cell_of(photo.metadata, places.OTHER_PHOTO)
    if not name:
        return None
    photos = photo.image_set.photos.with_file()
    alike = photos.filter(name__icontains=PurePosixPath(as_path(name)).stem)
    found = match_names([name], dict(alike.values_list("pk", "name"))).photos
    return photos.exclude(pk=photo.pk).filter(pk=found[name]).first() if found else None


def calibration_shot(photo: Photo, settings: Settings) -> Shot | None:
    other = calibration_photo_of(photo) if settings.uses_card_or_chart else None
    return Shot(files.load(other.file), places.from_row(other.metadata)) if other else None


def sharing(photo: Photo, column: str | None) -> list[int]:
    """The photos with this one's value in a column; with no column, all of the set."""
    rows = photo.image_set.photos.with_file().order_by("pk").values_list("pk", "metadata")
    if column is None:
        return list(rows.values_list("pk", flat=True))
    if is_missing(value := photo.metadata.get(column, "")):
        raise GreycardError(f"{photo} has no value in “{column}”, so no others share it.")
    return [pk for pk, values in rows.iterator() if values.get(column) == value]


def mark(
    photo: Photo,
    kind: str,
    numbers: Sequence[float] | None,
    actor: User | None,
    alike: Sequence[int] = (),
) -> int:
    """Mark a place, or with None unmark it, in a photo and in those `alike` that are of its size.

    Returns how many were marked. They are measured again.
    """
    cells = [""] * len(places.COLUMNS[kind])
    if numbers is not None:
        places.check(kind, numbers)
        cells = [f"{number:g}" for number in numbers]
    same_size = photo.image_set.photos.filter(width=photo.width, height=photo.height)
    photos = sorted({photo.pk} | set(alike) & set(same_size.values_list("pk", flat=True)))
    _store(photo.image_set, photos, dict(zip(places.COLUMNS[kind], cells, strict=True)))
    photo.study.log(actor, "photos marked", photo=photo.pk, kind=kind, photos=len(photos))
    _measure_again(photo.image_set, [] if kind == "skin" else _borrowers(photo.image_set, photos))
    return len(photos)


def lend(photo: Photo, borrowers: Sequence[int], actor: User | None) -> int:
    """Have other photos corrected by this one's card or chart, unless they have their own."""
    if photo.image_set.photos.filter(name=photo.name).count() > 1:
        raise GreycardError(f"Several photos are named “{photo}”, so others cannot name this one.")
    others = [pk for pk in borrowers if pk != photo.pk]
    _store(photo.image_set, others, {places.OTHER_PHOTO: photo.name})
    photo.study.log(actor, "calibration shared", photo=photo.pk, photos=len(others))
    _measure_again(photo.image_set, [])
    return len(others)


def _store(image_set: ImageSet, photos: Sequence[int], cells: dict[str, str]) -> None:
    spelt = places.columns_among(image_set.columns)
    cells = {spelt.get(name, name): cell for name, cell in cells.items()}
    for batch in paced(photos):
        with write_transaction():
            metadata.store(image_set, list(cells), dict.fromkeys(batch, cells))
            _forget(batch)


def _forget(photos: Sequence[int]) -> None:
    """Deleted, not queued again, so that a worker who is busy with the old place stores nothing."""
    Analysis.objects.filter(run__is_current=True, photo__in=photos).only("pk").delete()


def _measure_again(image_set: ImageSet, also: Sequence[int]) -> None:
    for batch in paced(also):
        with write_transaction():
            _forget(batch)
    if run := runs.current_run(image_set):
        runs.enqueue(run)


def _cells(image_set: ImageSet, name: str) -> dict[int, str]:
    """By photo, the filled cells of a column that gives places."""
    if name not in places.columns_among(image_set.columns):
        return {}
    rows = image_set.photos.values_list("pk", "metadata").iterator()
    return {pk: cell for pk, values in rows if (cell := places.cell_of(values, name))}


def _names(image_set: ImageSet) -> dict[int, str]:
    return dict(image_set.photos.with_file().values_list("pk", "name"))


def _borrowers(image_set: ImageSet, lenders: Sequence[int]) -> list[int]:
    cells, marked = _cells(image_set, places.OTHER_PHOTO), set(lenders)
    if not cells:
        return []
    named = match_names(cells.values(), _names(image_set)).photos
    return [pk for pk, cell in cells.items() if named.get(cell) in marked or cell not in named]


def set_mask(photo: Photo, data: bytes | None, actor: User | None) -> None:
    """Give a photo its skin mask, or with None take it away."""
    _store_mask(photo, data)
    photo.study.log(actor, "masks changed", image_set=photo.image_set_id, photos=1)
    _measure_again(photo.image_set, [])


def _store_mask(photo: Photo, data: bytes | None) -> None:
    png = BytesIO()
    if data is not None:
        places.read_mask(data, (photo.width, photo.height)).save(png, "PNG")
    with write_transaction():
        SkinMask.objects.filter(photo=photo).delete()
        if data is not None:
            SkinMask.objects.create(photo=photo, png=png.getvalue())
        _forget([photo.pk])


def add_masks(
    image_set: ImageSet, sources: Sequence[Source], actor: User | None
) -> tuple[int, list[str]]:
    """Give each file to the photos whose metadata names it, else to the photo of its own name.

    Returns how many photos got a mask, and why any file was not used.
    """
    cells = _cells(image_set, places.MASK)
    file_of = match_names(cells.values(), {n: one.name for n, one in enumerate(sources)}).photos
    owners: dict[int, list[int]] = {}
    for pk, cell in cells.items():
        owners.setdefault(file_of.get(cell, -1), []).append(pk)
    stems = [_MASK_SUFFIX.sub("", source.name.rpartition("/")[2]) for source in sources]
    paths = [_MASK_SUFFIX.sub("", source.name) for source in sources]
    # Folders count only where they tell two masks apart: a folder of masks has its own name.
    keys = stems if len(set(stems)) == len(stems) else paths
    namesakes = match_names(keys, _names(image_set)).photos
    added, problems = set[int](), []
    for number, (source, key) in enumerate(zip(sources, keys, strict=True)):
        try:
            if number not in owners and (key not in namesakes or namesakes[key] in added):
                raise GreycardError("No single photo has its name, and no metadata names it.")
            data = source.read()
            for photo in image_set.photos.filter(pk__in=owners.get(number) or [namesakes[key]]):
                _store_mask(photo, data)
                added.add(photo.pk)
        except GreycardError as error:
            problems.append(f"{source.name}: {error}")
    image_set.study.log(actor, "masks changed", image_set=image_set.pk, photos=len(added))
    _measure_again(image_set, [])
    return len(added), problems
