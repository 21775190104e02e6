"""Finds the header and the data in a table as people save it. Every cell stays text."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from ratings import limits
from ratings.errors import GreycardError
from ratings.reading.cells import Row, read_cells

# Headers as `column_key` gives them, likeliest first.
IMAGE_HEADERS = (
    *("image", "filename", "file", "photo", "path", "filepath", "imagepath", "imagename"),
    *("imagefile", "imagefilename", "imageid", "photoname", "photoid", "img", "imgname"),
    *("imgpath", "picture", "md5hash", "item", "stimulus"),
)
_MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "none", "<na>", "-", "\N{EN DASH}", "."}
_HEADER_SEARCH = 30


def column_key(name: str) -> str:
    return re.sub(r"[\W_]+", "", name.casefold()) or name


def is_missing(cell: str) -> bool:
    return cell.lower() in _MISSING


@dataclass
class Table:
    columns: list[str]
    rows: list[Row]  # each as long as `columns`
    notes: list[str] = field(default_factory=list)  # what was understood, for the user to check

    def find(self, headers: Iterable[str]) -> str | None:
        """The column that has the first of some usual headers."""
        by_key = {column_key(column): column for column in reversed(self.columns)}
        return next((by_key[header] for header in headers if header in by_key), None)

    def index(self, column: str) -> int:
        """The position of a column that the user named."""
        found = column if column in self.columns else self.find([column_key(column)])
        if found is None:
            raise GreycardError(
                f"The table has no column “{column}”. Its columns are: {', '.join(self.columns)}."
            )
        return self.columns.index(found)


def cell_error(row: int, column: str, problem: str) -> GreycardError:
    return GreycardError(f"Row {row}, column “{column}”: {problem}.")


def read_bytes(path: Path) -> bytes:
    try:
        limits.TABLE_BYTES.check(path.stat().st_size, "The table")
        return path.read_bytes()
    except OSError as error:
        raise GreycardError(f"{path} cannot be opened: {error.strerror}.") from error


def read_table_file(path: Path, sheet: str | None = None) -> Table:
    return read_table(read_bytes(path), sheet)


def read_table(data: bytes, sheet: str | None = None) -> Table:
    rows, kind = read_cells(data, sheet)
    if not rows:
        raise GreycardError("The table is empty.")
    start = _header_position(rows)
    (header_number, header), body = rows[start], rows[start + 1 :]
    notes = [f"Read as {kind}, with the header in row {header_number}."]
    body = [row for row in body if row[1] != header]  # files joined end to end repeat it
    if not body:
        raise GreycardError("The table has a header but no rows.")

    # R leaves the row names' column out of the header.
    if all(len(cells) == len(header) + 1 for _, cells in body) and _counts_rows(body, 0):
        header = ["", *header]
    for number, cells in body:
        if any(cells[len(header) :]):
            raise GreycardError(
                f"Row {number} has {len(cells)} cells, but the header in row {header_number} has"
                f" {len(header)}. Put quotation marks round any value that holds the separator."
            )
        cells += [""] * (len(header) - len(cells))

    kept: dict[int, str] = {}
    for position, name in enumerate(header):
        unnamed = not name or re.fullmatch(r"Unnamed: \d+(\.\d+)?|\.\.\.\d+", name)
        if unnamed and not any(cells[position] for _, cells in body):
            continue
        if (
            not kept
            and (unnamed or name.lower() in ("index", "#"))
            and _is_index(header, body, position)
        ):
            notes.append(f"Column {position + 1} only numbers the rows, and is left out.")
            continue
        name = f"column {position + 1}" if unnamed else " ".join(_unescape(name).split())
        if name.casefold() in map(str.casefold, kept.values()):
            raise GreycardError(f"Row {header_number} has two columns named “{name}”. Rename one.")
        kept[position] = name
    body = [(number, [_unescape(cells[position]) for position in kept]) for number, cells in body]
    return Table(list(kept.values()), body, notes)


def _header_position(rows: list[Row]) -> int:
    """The header is the first row that is about as full as the data; titles are shorter."""
    top = [cells for _, cells in rows[:_HEADER_SEARCH]]
    filled = [sum(map(bool, cells)) for cells in top]
    typical = sorted(filled)[len(filled) // 2]
    named = [
        n
        for n, cells in enumerate(top)
        if _names_images(cells) and filled[n] >= max(2, typical - 1)
    ]
    if named:
        return max(named, key=lambda position: (min(filled[position], typical), -position))
    return next(
        position
        for position, cells in enumerate(top)
        if filled[position] + (not cells[0]) >= typical and filled[position] >= min(2, max(filled))
    )


def _names_images(header: list[str]) -> bool:
    return any(column_key(cell) in IMAGE_HEADERS for cell in header)


def _is_index(header: list[str], body: list[Row], position: int) -> bool:
    """Whether a first column only numbers the rows. If no other names the images, it does that."""
    following = [cells[position + 1] for _, cells in body] if len(header) > position + 1 else []
    has_files = bool(following) and all(
        re.search(r"\.[a-zA-Z]\w{1,3}$", cell) for cell in following
    )
    return _counts_rows(body, position) and (_names_images(header) or has_files)


def _counts_rows(rows: list[Row], position: int) -> bool:
    """Whether a column is pandas' or R's row index. Ids such as 007 are not."""
    values = [cells[position] for _, cells in rows]
    return all(re.fullmatch("0|[1-9][0-9]*", value) for value in values)


def _unescape(cell: str) -> str:
    """Undo the two ways of keeping a spreadsheet's hands off text: ="007" and '=text."""
    if cell.startswith('="') and cell.endswith('"') and len(cell) > 2:
        return cell[2:-1]
    return cell[1:] if cell.startswith(("'=", "'+", "'-", "'@")) else cell
