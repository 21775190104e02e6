"""Gives `greycard ita` each photo's places from a table of metadata, with no database."""

from __future__ import annotations

from dataclasses import replace
from pathlib import Path

from automation.vision import places
from automation.vision.batch import PhotoToRate
from automation.vision.geometry import Box
from automation.vision.places import Places
from automation.vision.settings import Settings
from ratings.errors import GreycardError
from ratings.reading import face_boxes
from ratings.reading.matching import PhotoIndex, likeliest_key, match_names
from ratings.reading.sources import clean_name
from ratings.reading.tables import Table, cell_error
from ratings.writing import counted

Rows = dict[str, tuple[int, dict[str, str]]]  # by photo's name: the row's number, and its cells


def join(
    tasks: list[PhotoToRate],
    names: list[str],
    table: Table,
    folder: Path,
    settings: Settings,
    image_column: str | None,
) -> tuple[list[PhotoToRate], list[str]]:
    """The tasks with their places, and notes for the user. `folder` is the table's.

    Whatever is wrong with the table is refused here, before the first photo is rated.
    """
    columns = places.columns_among(table.columns)
    box_columns = face_boxes.usual_columns(table)
    index = PhotoIndex(dict(enumerate(names)))
    key = table.index(image_column) if image_column else likeliest_key(table, index)
    rows = _rows_by_name(table, key, [*columns.values(), *box_columns])
    for number, row in rows.values():
        face_boxes.check(number, row, box_columns)
    photos = {
        number: clean_name(task.photo.absolute().as_posix()) for number, task in enumerate(tasks)
    }
    matches = match_names(rows, photos)
    if not matches.photos:
        raise GreycardError(
            f"No row names one of the photos: “{table.columns[key]}” has names such as"
            f" “{next(iter(rows))}”, and the photos have names such as “{tasks[0].photo.name}”."
        )
    unmarked = Places(expects_skin=places.gives_skin(columns))
    joined = [task._replace(places=unmarked) for task in tasks]
    files = _Files(tasks, rows, folder, matches.photos)
    for name, position in matches.photos.items():
        number, row = rows[name]
        task = tasks[position]
        task = task._replace(
            places=replace(_places(number, row), expects_skin=unmarked.expects_skin)
        )
        if settings.faces == "boxes" and (box := face_boxes.read(row, box_columns)):
            task = task._replace(face=Box(*box))
        if settings.skin == "patch" and (mask := places.cell_of(row, places.MASK)):
            task = task._replace(mask_in=files.beside(task, mask, number, columns[places.MASK]))
        if settings.uses_card_or_chart and (other := places.cell_of(row, places.OTHER_PHOTO)):
            task = task._replace(
                other=files.other(task, other, number, columns[places.OTHER_PHOTO])
            )
        joined[position] = task

    masks = {task.mask_in.resolve() for task in joined if task.mask_in}
    if overwritten := masks & {task.mask_out.resolve() for task in tasks if task.mask_out}:
        raise GreycardError(f"--masks would overwrite {min(overwritten)}. Choose another folder.")
    notes = [
        f"Metadata joined to {counted(len(matches.photos), 'photo')} by “{table.columns[key]}”."
    ]
    if settings.faces == "boxes" and not box_columns:
        notes.append("It lacks face_x, face_y, face_width or face_height, so faces are detected.")
    elif not columns and not box_columns:
        notes.append("It has no column that gives a place, such as skin_x, card_x or chart_x1.")
    if settings.skin == "face" and unmarked.expects_skin:
        notes.append("Its skin boxes and masks are unused without --skin patch.")
    with_row = set(matches.photos.values())
    for problem, some in {
        "Rows that match no photo": matches.unknown,
        "Rows that could mean more than one photo": matches.ambiguous,
        "Photos with no row": [
            task.photo.name for n, task in enumerate(tasks) if n not in with_row
        ],
    }.items():
        if some:
            notes.append(f"{problem} ({len(some):,}), such as: {', '.join(some[:5])}")
    return joined, notes


def _rows_by_name(table: Table, key: int, columns: list[str]) -> Rows:
    rows: Rows = {}
    positions = {column: table.index(column) for column in columns}
    for number, cells in table.rows:
        row = {column: cells[position] for column, position in positions.items()}
        earlier, other = rows.setdefault(cells[key] or f"(row {number})", (number, row))
        if other != row:
            problem = f"{cells[key]} has other places in row {earlier}"
            raise cell_error(number, table.columns[key], problem)
    return rows


def _places(number: int, row: dict[str, str]) -> Places:
    try:
        return places.from_row(row)
    except GreycardError as error:
        raise GreycardError(f"Row {number}: {error}") from None


class _Files:
    """Finds the files that cells name."""

    def __init__(
        self, tasks: list[PhotoToRate], rows: Rows, folder: Path, matched: dict[str, int]
    ) -> None:
        self.tasks, self.rows, self.folder, self.matched = tasks, rows, folder, matched
        named = {places.cell_of(row, places.OTHER_PHOTO) for _, row in rows.values()} - {""}
        names = list(rows)
        found = match_names(sorted(named), dict(enumerate(names))).photos
        self.row_names = {cell: names[position] for cell, position in found.items()}

    def beside(self, task: PhotoToRate, name: str, row: int, column: str) -> Path:
        for folder in (self.folder, task.photo.parent):
            if (path := folder / name.replace("\\", "/")).is_file():
                return path
        raise cell_error(row, column, f"there is no “{name}” beside the table or the photo")

    def other(
        self, task: PhotoToRate, name: str, row: int, column: str
    ) -> tuple[Path, Places] | None:
        """The photo with the card or chart. It need not be among those rated, nor have a row."""
        name = self.row_names.get(name, name)
        if name in self.matched:
            path = self.tasks[self.matched[name]].photo
        else:
            path = self.beside(task, name, row, column)
        if path.samefile(task.photo):
            return None
        return path, _places(*self.rows[name]) if name in self.rows else Places()
