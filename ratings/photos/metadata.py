"""Joins a table of metadata to a set's photos."""

from __future__ import annotations

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from django.contrib.auth.models import User
from django.db import transaction

from ratings.batching import batched
from ratings.errors import GreycardError
from ratings.models import ImageSet, Photo
from ratings.reading.matching import Matches, as_path, match_names
from ratings.reading.tables import IMAGE_HEADERS, Table, cell_error, column_key, is_missing

SUBJECT_HEADERS = ("subject", "subjectid", "idnum", "person", "personid", "identity", "identityid")
BOTH_REGIONS = "centre and tail"  # in the column that a pair sample writes
BOX_HEADERS = (
    ("facex", "boxx", "bboxx"),
    ("facey", "boxy", "bboxy"),
    ("facewidth", "facew", "boxwidth", "boxw", "bboxwidth", "bboxw"),
    ("faceheight", "faceh", "boxheight", "boxh", "bboxheight", "bboxh"),
)


@dataclass
class Join:
    """What importing a table would do."""

    table: Table
    image_column: str
    subject_column: str
    box_columns: list[str]
    values: dict[int, dict[str, str]]  # by photo
    matches: Matches
    photos_left_out: list[str]

    @property
    def columns(self) -> list[str]:
        return [column for column in self.table.columns if column != self.image_column]


def plan_join(
    image_set: ImageSet,
    table: Table,
    image_column: str | None = None,
    subject_column: str | None = None,
    box_columns: Sequence[str] | None = None,
) -> Join:
    """Work out the join, and store nothing. A column left at None is found by its header."""
    photos = dict(image_set.photos.order_by("pk").values_list("pk", "name"))
    if not photos:
        raise GreycardError("The set has no photos yet. Upload them first, then the metadata.")
    if len(table.columns) < 2:
        raise GreycardError("The table needs a column of file names and at least one more.")
    key = table.index(image_column) if image_column else _likeliest_key(table, photos)
    if subject_column is None:
        subject_column = table.find(SUBJECT_HEADERS)
    if box_columns is None:
        found = [table.find(headers) or "" for headers in BOX_HEADERS]
        box_columns = found if all(found) else []
    subject = table.columns[table.index(subject_column)] if subject_column else ""
    boxes = [table.columns[table.index(column)] for column in box_columns]
    if len(set(boxes)) not in (0, 4):
        raise GreycardError("A face box needs four columns: x, y, width and height.")
    if table.columns[key] == subject:
        raise GreycardError(f"“{subject}” cannot name both the photos and their subjects.")

    rows = _rows_by_name(table, key, boxes)
    matches = match_names(rows, photos)
    values = {
        pk: {column: cell for column, cell in rows[name].items() if column != table.columns[key]}
        for name, pk in matches.photos.items()
    }
    left_out = [name for pk, name in photos.items() if pk not in values]
    return Join(table, table.columns[key], subject, boxes, values, matches, left_out)


def _likeliest_key(table: Table, photos: dict[int, str]) -> int:
    """A column with a usual header, if it names any photo; else the one that names them best."""
    exact = set(map(as_path, photos.values()))

    def merit(position: int) -> tuple[int, int]:
        names = [cells[position] for _, cells in table.rows]
        matches = match_names(names, photos)
        return sum(as_path(name) in exact for name in names), len(matches.photos) + len(
            matches.ambiguous
        )

    if (usual := table.find(IMAGE_HEADERS)) and merit(table.index(usual))[1]:
        return table.index(usual)
    merits = list(map(merit, range(len(table.columns))))
    best = [position for position, found in enumerate(merits) if found == max(merits)]
    if max(merits)[1] and any(len({cells[p] for p in best}) > 1 for _, cells in table.rows):
        columns = " and ".join(f"“{table.columns[position]}”" for position in best)
        raise GreycardError(f"Both {columns} could name the photos. Choose the column that does.")
    return best[0]


def _rows_by_name(table: Table, key: int, boxes: list[str]) -> dict[str, dict[str, str]]:
    first: dict[str, tuple[int, dict[str, str]]] = {}
    for number, cells in table.rows:
        row = dict(zip(table.columns, cells, strict=True))
        name = row[table.columns[key]] = as_path(cells[key]) or f"(row {number}, with no name)"
        for column in boxes:
            if not is_missing(row[column]) and as_number(row[column]) is None:
                raise cell_error(number, column, f"“{row[column]}” is not a number of pixels")
        earlier, other = first.setdefault(name, (number, row))
        for column in row if other != row else ():
            if row[column] != other[column]:
                problem = f"{name} has “{row[column]}” here, but “{other[column]}” in row {earlier}"
                raise cell_error(number, column, problem)
    return {name: row for name, (_, row) in first.items()}


def as_number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


@transaction.atomic
def apply_join(image_set: ImageSet, join: Join, actor: User | None) -> None:
    """Store a planned join, all of it or none. Columns that the table lacks are kept."""
    if not join.values:
        example = next(iter([*join.matches.ambiguous, *join.matches.unknown]), "")
        raise GreycardError(
            f"No row could be joined: “{join.image_column}” has names such as “{example}”, and the"
            f" photos have names such as “{join.photos_left_out[0]}”."
        )
    store(image_set, join.columns, join.values)
    image_set.subject_column = join.subject_column or image_set.subject_column
    image_set.box_columns = join.box_columns or image_set.box_columns
    image_set.save()
    image_set.study.log(actor, "metadata imported", image_set=image_set.pk, photos=len(join.values))


def store(image_set: ImageSet, columns: Sequence[str], values: dict[int, dict[str, str]]) -> None:
    add_columns(image_set, columns)
    for batch in batched(values):
        photos = list(Photo.objects.filter(pk__in=batch))
        for photo in photos:
            photo.metadata |= values[photo.pk]
        _save_metadata(photos)


def _save_metadata(photos: list[Photo]) -> None:
    # An upsert, as bulk_update is many times slower.
    Photo.objects.bulk_create(
        photos, update_conflicts=True, unique_fields=["id"], update_fields=["metadata"]
    )


def add_columns(image_set: ImageSet, columns: Sequence[str]) -> None:
    image_set.refresh_from_db(from_queryset=ImageSet.objects.select_for_update(no_key=True))
    image_set.columns = list(dict.fromkeys([*image_set.columns, *columns]))
    subjects = [column for column in columns if column_key(column) in SUBJECT_HEADERS]
    if subjects and not image_set.subject_column:
        image_set.subject_column = subjects[0]
    image_set.save()


@transaction.atomic
def remove_columns(image_set: ImageSet, columns: Sequence[str], actor: User | None) -> None:
    image_set.refresh_from_db(from_queryset=ImageSet.objects.select_for_update(no_key=True))
    gone = set(columns) & set(image_set.columns)
    if not gone:
        raise GreycardError("Tick the columns to remove.")
    for batch in batched(list(image_set.photos.values_list("pk", flat=True))):
        photos = list(Photo.objects.filter(pk__in=batch))
        for photo in photos:
            photo.metadata = {k: v for k, v in photo.metadata.items() if k not in gone}
        _save_metadata(photos)
    image_set.columns = [column for column in image_set.columns if column not in gone]
    image_set.subject_column = "" if image_set.subject_column in gone else image_set.subject_column
    image_set.box_columns = [] if gone & set(image_set.box_columns) else image_set.box_columns
    image_set.save()
    image_set.study.log(actor, "metadata removed", image_set=image_set.pk, columns=len(gone))


def box_of(photo: Photo) -> list[float] | None:
    """The face box in a photo's metadata: x, y, width and height."""
    box = [as_number(photo.metadata.get(column, "")) for column in photo.image_set.box_columns]
    numbers = [number for number in box if number is not None]
    return numbers if len(numbers) == 4 else None


def groups(image_set: ImageSet, most: int = 30) -> dict[str, Counter[str]]:
    """The columns with few enough values to choose photos by, with each value's count."""
    counts: dict[str, Counter[str]] = {column: Counter() for column in image_set.columns}
    for values in image_set.photos.values_list("metadata", flat=True).iterator():
        for column in list(counts):
            counts[column][values.get(column, "")] += 1
            if len(counts[column]) > most:
                del counts[column]
    return counts
