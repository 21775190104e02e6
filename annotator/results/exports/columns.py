"""What the exports share: frames as records, the study's own columns beside ours, and times."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from operator import itemgetter
from typing import Any

from automation.models import Run, restore
from automation.vision.ranges import Ranges
from automation.vision.result import Result
from greycard.lazy import pd
from ratings.batching import BATCH
from ratings.columns import Column
from ratings.models import ImageSet
from ratings.reading.design import WEIGHT
from ratings.reading.tables import column_key
from ratings.scales import SCALES, Scale

Row = dict[str, Any]

THEIRS = "The study's own: a column of its metadata, or a question to its raters."


def records(frame: pd.DataFrame) -> Iterator[Row]:
    """Each row by its columns' names, with None for what is missing."""
    for start in range(0, len(frame), 10 * BATCH):
        some = frame.iloc[start : start + 10 * BATCH]
        for cells in some.to_numpy(object, na_value=None).tolist():
            yield dict(zip(frame.columns.tolist(), cells, strict=True))


def private(**meanings: str) -> list[Column[Row]]:
    """Columns that each give a row's value of the same name."""
    return [Column(name, itemgetter(name), meaning) for name, meaning in meanings.items()]


def public(**meanings: str) -> list[Column[Row]]:
    """As `private`, for columns that the archive for publishing may have."""
    return [replace(column, is_public=True) for column in private(**meanings)]


IMAGE: Column[Row] = Column(
    "image", itemgetter("name"), "The photo's name as uploaded, with its sub-folders."
)
(PHOTO_ID,) = private(
    photo_id="The photo's number in this install. It tells apart two photos with one name."
)
(CHECKSUM,) = public(checksum="SHA-256 of the uploaded file.")
(SUBJECT,) = private(subject="Who is in the photo. Intervals resample subjects.")
SAMPLE_WEIGHT: Column[Row] = Column(
    WEIGHT,
    itemgetter("weight"),
    "How many of the set's it stands for: 1, unless in a stratified sample.",
    True,
)


def constant(name: str, value: object, meaning: str, *, is_public: bool = False) -> Column[object]:
    return Column(name, lambda _: value, meaning, is_public)


def steps_of(scale: Scale, name: str) -> list[Column[Row]]:
    """Only a study's own scale needs it."""
    column = constant(f"{name}_steps", scale.size, "How many steps the scale has.", is_public=True)
    return [] if scale.key in SCALES else [column]


def scale_of(scale: Scale) -> list[Column[Row]]:
    meaning = "fitzpatrick, monk, or the key of the study's own."
    return [constant("scale", scale.key, meaning, is_public=True), *steps_of(scale, "scale")]


def subject_of(image_set: ImageSet) -> list[Column[Row]]:
    """None where the set's own column of subjects has that name already."""
    return [] if column_key(image_set.subject_column) == SUBJECT.name else [SUBJECT]


def theirs(
    names: Sequence[str],
    ours: Sequence[Column[Any]],
    field: str = "metadata",
    prefix: str = "meta_",
) -> list[Column[Row]]:
    """A user's columns, under names that can be mistaken for none of ours."""

    def cell(key: str) -> Callable[[Row], object]:
        return lambda row: row[field].get(key)

    taken, columns = {column.name.casefold() for column in ours}, []
    for key in names:
        name = prefix + key if key.startswith("rater_") else key
        while name.casefold() in taken:
            name = prefix + name
        taken.add(name.casefold())
        columns.append(Column(name, cell(key), THEIRS))
    return columns


def result_of(figures: str | None, run: Run | None, ranges: Ranges | None = None) -> Result | None:
    """From an analysis's figures as JSON."""
    found: Mapping[str, Any] | None = json.loads(figures or "null")
    return restore(dict(found), run.settings, ranges or run.ranges) if found and run else None


def utc(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None
