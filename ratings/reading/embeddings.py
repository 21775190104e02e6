"""Reads a face matcher's output: a vector for each photo, or a score for each pair."""

from __future__ import annotations

import re
import zipfile
from collections import Counter
from io import BytesIO

import numpy as np
from numpy.typing import NDArray

from ratings import limits
from ratings.errors import GreycardError
from ratings.reading.cells import read_cells
from ratings.reading.names import is_file_name
from ratings.reading.rows import Row
from ratings.reading.tables import (
    IMAGE_HEADERS,
    Table,
    as_number,
    cell_error,
    column_key,
    missing_header,
    table_from_rows,
)
from ratings.writing import listed, quoted

Vectors = NDArray[np.float32]

SCORE_WORDS = ("score", "sim", "cos", "dist")
_PHOTO_WORDS = ("image", "img", "photo", "file", "path", "probe", "gallery", "reference")
_NAME_KEYS = ("names", "images", "files", "filenames", "paths")
NO_SCORES = (
    "The file lists pairs, but has no scores. Compare the pairs with a face matcher, and give a"
    " table of two photos and their score."
)


def read_embeddings(data: bytes, file_name: str) -> tuple[list[str], Vectors]:
    """The photos' names, and a vector of length 1 for each."""
    if data.startswith(b"\x93NUMPY"):
        raise GreycardError(
            "A .npy file holds one array, with no photos' names. Save both as .npz:"
            ' numpy.savez("embeddings.npz", names=names, embeddings=matrix).'
        )
    is_npz = file_name.lower().endswith(".npz")
    names, vectors = _read_npz(data) if is_npz else _read_vectors(_table_of_vectors(data))
    if repeated := [name for name, count in Counter(names).items() if count > 1]:
        raise GreycardError(f"{quoted(repeated[0])} has more than one embedding.")
    if len(failed := np.flatnonzero((vectors == -1).all(axis=1))):
        raise GreycardError(
            f"The embedding of {names[failed[0]]} is all -1, which marks a failure. Leave it out."
        )
    return names, unit(vectors, names)


def unit(vectors: NDArray[np.floating], names: list[str]) -> Vectors:
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    if len(bad := np.flatnonzero(~np.isfinite(lengths) | (lengths == 0))):
        raise GreycardError(f"The embedding of {names[bad[0]]} is all zeros, or not all numbers.")
    return np.asarray(vectors / lengths, "<f4")


def _read_npz(data: bytes) -> tuple[list[str], Vectors]:
    form = "an array of names and a matrix with a row for each, or one vector under each name"
    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(BytesIO(data)).infolist())
        limits.TABLE_BYTES.check(unpacked, "The unpacked file")
        arrays = dict(np.load(BytesIO(data), allow_pickle=False))
        texts = [key for key, array in arrays.items() if array.dtype.kind in "US"]
        if not texts:
            vectors = np.stack([array.ravel() for array in arrays.values()])
            return list(arrays), vectors.astype(np.float32)
        (key,) = [key for key in texts if key.lower() in _NAME_KEYS] or texts
        (matrix,) = (
            a
            for a in arrays.values()
            if a.ndim == 2 and a.dtype.kind == "f" and len(a) == len(arrays[key])
        )
        return arrays[key].astype(str).tolist(), matrix
    except (ValueError, OSError, AttributeError, zipfile.BadZipFile) as error:
        raise GreycardError(f"The .npz must hold {form}, with no Python objects.") from error


def _table_of_vectors(data: bytes) -> Table:
    """Scripts often write a name and its numbers, with no header."""
    rows, kind = read_cells(data)
    if not rows or not _is_vector(rows[0]):
        return table_from_rows(rows, kind)
    if not any(cells[-1] for _, cells in rows):  # a separator ends each line
        rows = [(number, cells[:-1]) for number, cells in rows]
    width = len(rows[0][1])
    for number, cells in rows:
        if len(cells) != width:
            raise GreycardError(f"Row {number} has {len(cells)} cells, and the first has {width}.")
    # Whole numbers would be an id or an age, and fractions in the first column are no names.
    if _is_fraction(rows[0][1][0]):
        raise GreycardError("The table needs the photos' names in its first column.")
    for position in range(1, width):
        if not any(_is_fraction(cells[position]) or cells[position] == "0" for _, cells in rows):
            raise missing_header(f"Column {position + 1} may not be part of the vector")
    return Table(["image", *(f"column {n}" for n in range(2, width + 1))], rows)


def _is_vector(row: Row) -> bool:
    """The header that pandas gives a matrix is numbers too, but whole ones."""
    return sum(map(_is_fraction, row[1][1:])) > 1


def _is_fraction(cell: str) -> bool:
    return as_number(cell) is not None and bool(re.search(r"\d?[.,]\d|\d[eE]-", cell))


def _read_vectors(table: Table) -> tuple[list[str], Vectors]:
    key = table.index(table.find(IMAGE_HEADERS) or table.columns[0])
    # Only a numbered run of headers is the vector: an id or an age beside it would swamp the rest.
    stems = {
        position: column_key(column).rstrip("0123456789")
        for position, column in enumerate(table.columns)
        if column[-1].isdigit() and position != key
    }
    commonest = [stem for stem, _ in Counter(stems.values()).most_common(1)]
    places = [position for position, stem in stems.items() if stem in commonest]
    if len(places) < 2:
        raise GreycardError(
            "The table needs a column of file names, and numbered columns such as e0, e1, e2."
        )
    vectors = np.empty((len(table.rows), len(places)), np.float32)
    for row, (number, cells) in enumerate(table.rows):
        vectors[row] = [number_in(cells[place], number, table.columns[place]) for place in places]
    return [cells[key] for _, cells in table.rows], vectors


def number_in(cell: str, row: int, column: str) -> float:
    value = as_number(cell)
    if value is None or not abs(value) < 1e30:
        raise cell_error(row, column, f"{quoted(cell)} is not a number")
    return value


def read_pairs(data: bytes) -> Table:
    """A table of pairs' scores. A benchmark's list of the pairs to compare is not one."""
    rows, kind = read_cells(data)
    body = [list(filter(None, cells)) for _, cells in rows[1:]]
    shapes = {
        "".join("9" if cell.isdecimal() else "f" if is_file_name(cell) else "a" for cell in cells)
        for cells in body
    }
    is_lfw = "a9a9" in shapes and shapes <= {"a99", "a9a9"}  # names, and their photos' numbers
    has_numbers = any(
        as_number(cell) not in (None, 0, 1, -1) or re.search(r"%$|\d\.\d+\W$", cell)  # 87%, [0.8]
        for cells in body
        for cell in cells
    )
    if is_lfw or (body and (not has_numbers or max(map(len, body)) == 2)):
        raise GreycardError(NO_SCORES)
    return table_from_rows(rows, kind)


def failure_codes(scores: set[float]) -> set[float]:
    """What a matcher wrote where it could not compare: -1 or 999, apart from its real scores."""
    nines = {sign * (10.0**digits - 1) for digits in range(2, 10) for sign in (1, -1)} & scores
    reach = max(map(abs, scores - nines), default=np.inf)
    codes = {code for code in nines if abs(code) > 9 * reach}
    # No cosine is exactly -1. A scale that does reach so low has other scores down there.
    low = {score for score in scores - codes if score < -0.9}
    is_apart = len(low) <= 2 and all(score.is_integer() for score in low)
    return codes | low if is_apart else codes


def score_columns(table: Table, given: list[str]) -> list[str]:
    """The two photos' columns and the score's: as given, else by header and by what is left."""
    if fractions := list(filter(_is_fraction, table.columns)):
        raise missing_header(f"The header holds a score, {quoted(fractions[0])}")
    columns = [table.columns[table.index(column)] for column in given] or _likely_columns(table)
    if len(set(columns)) != 3:
        raise GreycardError("Name three different columns: one photo, the other, and the score.")
    return columns


def _likely_columns(table: Table) -> list[str]:
    likely = [c for c in table.columns if any(word in c.lower() for word in SCORE_WORDS)]
    if not likely and len(table.columns) == 3:
        likely = table.columns[2:]
    others = [column for column in table.columns if column not in likely]
    if len(others) != 2:
        others = [c for c in others if any(word in c.lower() for word in _PHOTO_WORDS)]
    if len(others) != 2 or len(likely) != 1:
        raise GreycardError(
            f"Say which columns hold the two photos and the score: {listed(table.columns)}."
        )
    return others + likely
