"""Who is in a photo."""

import re

from ratings.models import ImageSet
from ratings.reading.tables import SUBJECT_HEADERS, column_key, is_missing

_MORPH_NAME = re.compile(r"(?:^|/)(\d+)_\d+[MF]\d+\.\w+$", re.I)


def names_subjects(column: str) -> bool:
    return column_key(column) in SUBJECT_HEADERS


def subject_of(image_set: ImageSet, metadata: dict[str, str], name: str = "") -> str | None:
    """From the set's subject column; or, if it has none, from a MORPH-style name."""
    if not image_set.subject_column:
        found = _MORPH_NAME.search(name)
        return found[1] if found else None
    subject = metadata.get(image_set.subject_column, "")
    return None if is_missing(subject) else subject


def subjects_by_photo(image_set: ImageSet) -> dict[int, str]:
    """For the set's photos that have one, in the order of upload."""
    rows = image_set.photos.order_by("pk").values_list("pk", "name", "metadata").iterator()
    return {
        pk: subject for pk, name, data in rows if (subject := subject_of(image_set, data, name))
    }
