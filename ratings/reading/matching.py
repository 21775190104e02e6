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
    left = [name for name in names if name not in matched]
    return Matches(
        matched, [n for n in left if n in ambiguous], [n for n in left if n not in ambiguous]
    )
