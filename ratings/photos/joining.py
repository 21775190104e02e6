"""Works out how a table of metadata joins to a set's photos."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from ratings.errors import GreycardError
from ratings.models import ImageSet
from ratings.photos.subjects import subject_of
from ratings.reading import face_boxes
from ratings.reading.matching import Matches, PhotoIndex, as_path, likeliest_key
from ratings.reading.tables import SUBJECT_HEADERS, Table, cell_error, missing_header
from ratings.writing import counted, isolated, listed, quoted

# What becomes of the values that a table's columns already have on photos that it does not list.
UNLISTED = ("keep", "clear")


@dataclass(kw_only=True)
class Change:
    """A change to a set's metadata. A subject or box column that it leaves at None stays."""

    columns: list[str]  # that it sets
    values: dict[int, dict[str, str]]  # by photo
    cleared: list[int] = field(default_factory=list)  # photos that lose those columns
    is_removal: bool = False  # whether the set loses them too
    subject_column: str | None = None
    box_columns: list[str] | None = None
    is_staged: bool = False  # see `metadata.stage`
    is_results: bool = False  # a researcher's, and held to their limits


@dataclass(kw_only=True)
class Join(Change):
    """What importing a table would do."""

    table: Table
    image_column: str
    matches: Matches
    photos_left_out: list[str]
    notes: list[str]
    warnings: list[str] = field(default_factory=list)


def index_of(image_set: ImageSet) -> PhotoIndex:
    photos = list(image_set.photos.order_by("pk").values_list("pk", "name", "folder"))
    return PhotoIndex({pk: name for pk, name, _ in photos}, {pk: f for pk, _, f in photos})


def usual_columns(table: Table) -> tuple[str, list[str]]:
    """The subject's column and a face box's four, as far as their headers tell."""
    return table.find(SUBJECT_HEADERS) or "", face_boxes.usual_columns(table)


def plan_join(
    image_set: ImageSet,
    table: Table,
    image_column: str | None = None,
    subject_column: str | None = None,
    box_columns: Sequence[str] | None = None,
    *,
    ignore_folders: bool = False,
    unlisted: str | None = None,
    narrow: Callable[[Join], None] | None = None,
) -> Join:
    """Work out the join, and store nothing. A column left at None is found by its header.

    `narrow` takes out of the join whatever the user may not change.
    """
    photos = index_of(image_set)
    if not photos.names:
        raise GreycardError("The set has no photos yet. Upload them first, then the metadata.")
    if len(table.columns) < 2:
        raise GreycardError("The table needs a column of file names and at least one more.")
    key = table.index(image_column) if image_column else likeliest_key(table, photos)
    image_column = table.columns[key]
    subject, boxes = _roles(table, image_column, subject_column, box_columns)

    rows = _rows_by_name(table, key, boxes)
    matches = photos.match(rows, ignore_folders=ignore_folders)
    values = {
        pk: {column: cell for column, cell in rows[name].items() if column != image_column}
        for name, pk in matches.photos.items()
    }
    if set(photos.match([image_column]).photos.values()) - set(values):
        raise missing_header(f"The header names a photo, {quoted(image_column)}")
    columns = [column for column in table.columns if column != image_column]
    join = Join(
        columns=columns,
        values=values,
        subject_column=subject or None,
        box_columns=boxes or None,
        table=table,
        image_column=image_column,
        matches=matches,
        photos_left_out=[name for pk, name in photos.names.items() if pk not in values],
        notes=matches.notes(),
    )
    # The user's "none" is about this table's columns. A role that another column has stays.
    if subject_column == "" and image_set.subject_column in columns:
        join.subject_column = ""
    if box_columns is not None and not boxes and set(image_set.box_columns) & set(columns):
        join.box_columns = []
    if narrow:
        narrow(join)
    if values:
        _plan_unlisted(image_set, join, unlisted)
        if not join.is_results:
            _note_subject(image_set, join, photos)
    return join


def _roles(
    table: Table, image: str, subject: str | None, boxes: Sequence[str] | None
) -> tuple[str, list[str]]:
    usual_subject, usual_boxes = usual_columns(table)
    if subject is None:
        subject = "" if usual_subject == image else usual_subject
    subject = table.columns[table.index(subject)] if subject else ""
    boxes = [table.columns[table.index(c)] for c in (usual_boxes if boxes is None else boxes)]
    if len(set(boxes)) not in (0, 4):
        raise GreycardError("A face box needs four columns: x, y, width and height.")
    if subject == image:
        raise GreycardError(f"{quoted(subject)} cannot name both the photos and their subjects.")
    return subject, boxes


def _plan_unlisted(image_set: ImageSet, join: Join, unlisted: str | None) -> None:
    """A table that gives any photo's values again is a revision. One that does not, an addition."""
    replaced = [column for column in join.columns if column in image_set.columns]
    if not replaced:
        return
    stored = image_set.photos.values_list("pk", "metadata").iterator()
    holders = [pk for pk, values in stored if not values.keys().isdisjoint(replaced)]
    others = [pk for pk in holders if pk not in join.values]
    if not others:
        return
    is_revision = len(others) < len(holders)
    is_cleared = unlisted == "clear" or (unlisted is None and is_revision)
    join.cleared = others if is_cleared else []
    join.notes.append(
        f"Values of {listed(replaced)} are {'cleared' if is_cleared else 'kept'} on"
        f" {counted(len(others), 'photo')} that the table does not list."
    )


def _note_subject(image_set: ImageSet, join: Join, photos: PhotoIndex) -> None:
    column = image_set.subject_column if join.subject_column is None else join.subject_column
    if column:
        join.notes.append(f"The subjects are in {quoted(column)}.")
    elif not any(subject_of(image_set, {}, name) for name in photos.names.values()):
        join.notes.append(
            "No subject column was found or chosen, so photos are not grouped by person."
        )


def _rows_by_name(table: Table, key: int, boxes: list[str]) -> dict[str, dict[str, str]]:
    first: dict[str, tuple[int, dict[str, str]]] = {}
    for number, cells in table.rows:
        row = dict(zip(table.columns, cells, strict=True))
        name = row[table.columns[key]] = as_path(cells[key]) or f"(row {number}, with no name)"
        face_boxes.check(number, row, boxes)
        earlier, other = first.setdefault(name, (number, row))
        if other != row:
            column = next(column for column in row if row[column] != other[column])
            here, there = quoted(row[column]), quoted(other[column])
            problem = f"{isolated(name)} has {here} here, but {there} in row {earlier}"
            raise cell_error(number, column, problem)
    return {name: row for name, (_, row) in first.items()}


def require_rows(join: Join) -> None:
    if join.values and not join.columns:
        reasons = [*join.warnings, *join.notes]
        raise GreycardError(" ".join(["The table has no column that you can add.", *reasons]))
    if join.values:
        return
    if join.matches.in_other_folder:
        raise join.matches.refusal("No row could be joined.")
    example = next(iter(join.matches.ambiguous + join.matches.unknown), "")
    raise GreycardError(
        f"No row could be joined: {quoted(join.image_column)} has names such as {quoted(example)},"
        f" and the photos have names such as {quoted(join.photos_left_out[0])}."
    )
