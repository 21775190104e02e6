"""Matches the names in a table to the names of photos."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass

from ratings.reading.sources import name_key

_EXTENSION = re.compile(r"\.(jpe?g|jfif|png|tiff?|webp|avif|bmp|ppm|pgm|jp2|j2k|hei[cf])$", re.I)


def as_path(name: str) -> str:
    return name_key(name).strip().replace("\\", "/").removeprefix("./")


def _tail(parts: int, *, stem: bool = False) -> Callable[[str], str]:
    def key(name: str) -> str:
        tail = "/".join(as_path(name).casefold().split("/")[-parts:])
        return _EXTENSION.sub("", tail) if stem else tail

    return key


# From the most exact to the loosest.
_KEYS = (as_path, *map(_tail, (99, 3, 2, 1)), *(_tail(parts, stem=True) for parts in (3, 2, 1)))


@dataclass
class Matches:
    photos: dict[str, int]  # name in the table -> photo
    ambiguous: list[str]  # names that fit several photos, or share their fit with another name
    unknown: list[str]
    by_name_alone: list[str]  # joined, though the table and the photo are in different folders


def _folders(name: str) -> list[str]:
    return as_path(name).casefold().split("/")[-2::-1]  # innermost first


def _folders_differ(one: str, other: str) -> bool:
    return any(a != b for a, b in zip(_folders(one), _folders(other), strict=False))


def _folders_matter(table: list[str], photos: list[str]) -> bool:
    """Whether folders tell photos apart, as s1/01.jpg and s2/01.jpg, or are only where they lay."""
    in_table, in_set = (
        {tuple(_folders(name)[:1]) for name in side} - {()} for side in (table, photos)
    )
    stem = _tail(1, stem=True)
    repeats = any(len(set(map(stem, side))) < len(side) for side in (table, photos))
    return repeats or bool(in_table & in_set)


def match_names(names: Iterable[str], photos: Mapping[int, str]) -> Matches:
    """Join by path, else by name, else by stem; never where more than one reading fits."""
    names = list(dict.fromkeys(names))
    matched: dict[str, int] = {}
    ambiguous: set[str] = set()
    for key in _KEYS:
        if len(matched) + len(ambiguous) == len(names):
            break
        photos_by_key, names_by_key = defaultdict(list), defaultdict(list)
        for pk, name in photos.items():
            photos_by_key[key(name)].append(pk)
        for name in names:
            names_by_key[key(name)].append(name)
        taken = set(matched.values())
        for shared, rivals in names_by_key.items():
            fits = photos_by_key.get(shared, [])
            unsettled = [name for name in rivals if name not in matched and name not in ambiguous]
            if not unsettled or taken.issuperset(fits):
                continue
            if len(fits) == len(rivals) == 1:
                matched[rivals[0]] = fits[0]
            else:
                ambiguous.update(unsettled)
    crossed = [name for name, pk in matched.items() if _folders_differ(name, photos[pk])]
    if crossed and _folders_matter(names, list(photos.values())):
        matched = {
            name: pk for name, pk in matched.items() if not _folders_differ(name, photos[pk])
        }
        crossed = []
    left = [name for name in names if name not in matched]
    unclear = [name for name in left if name in ambiguous]
    return Matches(matched, unclear, [name for name in left if name not in ambiguous], crossed)
