"""Reads a table of ratings: long (image, rater, rating) or wide (image, a column per rater)."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ratings.errors import GreycardError
from ratings.reading.sources import name_key
from ratings.reading.tables import IMAGE_HEADERS, Table, cell_error, column_key, is_missing
from ratings.scales import FITZPATRICK, Scale

RATER_HEADERS = (
    *("rater", "ratername", "raterid", "annotator", "annotatorid", "labeler", "labeller"),
    *("worker", "workerid", "coder", "judge", "observer", "reviewer", "participant", "user"),
)
RATING_HEADERS = (
    *("rating", "fitzpatrick", "fitzpatricktype", "fst", "monk", "mst", "skintone", "skintype"),
    *("type", "tone", "label", "score", "value", "answer", "response"),
)
# Beside raters in a wide table, these could pass for ratings: they too hold small numbers.
_NOT_RATERS = {
    *("id", "row", "index", "subject", "round", "session", "batch", "age", "sex", "gender", "race"),
    *("group", "cohort", "note", "notes", "comment", "comments", "consensus", "majority", "median"),
    *("mean", "average", "total", "rule", "date", "confidence", "final", "count", "sd", "ita"),
}
_MAYBE_INITIALS = {"n", "no", "nr", "id", "sd"}


@dataclass(frozen=True)
class Columns:
    """Which column is which. Whatever is not given is found by its header."""

    image: str | None = None
    rater: str | None = None
    rating: str | None = None
    raters: Sequence[str] = ()


@dataclass
class Ratings:
    by_image: dict[str, dict[str, int]]  # in the table's order; "cannot tell" is -1
    raters: list[str]
    columns: Columns
    notes: list[str]


def read_ratings(table: Table, scale: Scale = FITZPATRICK, given: Columns | None = None) -> Ratings:
    notes = list(table.notes)
    columns = _choose_columns(table, given or Columns(), scale, notes)
    by_image: dict[str, dict[str, int]] = {}
    spelling: dict[str, str] = {}
    raters: dict[str, str] = {}
    first_row: dict[tuple[str, str], int] = {}
    parsed: dict[str, int] = {}
    repeated = 0
    for number, image, rater, column, cell in _entries(table, columns):
        if not image:
            if is_missing(cell):
                continue
            raise cell_error(number, str(columns.image), "the image's name is missing")
        image = spelling.setdefault(" ".join(name_key(image).split()), image)
        votes = by_image.setdefault(image, {})
        if is_missing(cell):
            continue
        if not rater:
            raise cell_error(number, str(columns.rater), "the rater's name is missing")
        rater = raters.setdefault(name_key(rater).casefold(), rater)
        try:
            value = parsed.get(cell) or parsed.setdefault(cell, scale.parse(cell))
        except ValueError as error:
            hint = "" if columns.rater else ". If it is not a rater's column, list those that are"
            raise cell_error(number, column, f"“{cell}” is {error}{hint}") from None
        repeated += rater in votes
        earlier = first_row.setdefault((image, rater), number)
        if votes.setdefault(rater, value) != value:
            problem = f"{rater} gives {image} a {value} here, but a {votes[rater]} in row {earlier}"
            raise cell_error(number, column, problem)
    if not raters:
        raise GreycardError("The table holds no ratings.")
    cases = Counter(name.casefold() for name in spelling)
    if alike := [name for name in spelling if cases[name.casefold()] > 1]:
        notes.append(
            f"Names that differ only in case are taken as different images: {', '.join(alike[:6])}."
        )
    if repeated:
        notes.append(f"{repeated} repeated rating(s) with the same value are counted once.")
    return Ratings(by_image, list(raters.values()), columns, notes)


def _entries(table: Table, columns: Columns) -> Iterator[tuple[int, str, str, str, str]]:
    """Row number, image, rater, column and cell of each place for a rating."""
    image = table.index(str(columns.image))
    if "photo_id" in table.columns and columns.image != "photo_id":
        table = _with_namesakes_apart(table, image)
    if columns.rater and columns.rating:
        rater, rating = table.index(columns.rater), table.index(columns.rating)
        is_marked = "fused" in table.columns
        for number, cells in table.rows:
            if not is_marked or _counts(dict(zip(table.columns, cells, strict=True))):
                yield number, cells[image], cells[rater], columns.rating, cells[rating]
    else:
        positions = [(name, table.index(name)) for name in columns.raters]
        for number, cells in table.rows:
            for name, position in positions:
                yield number, cells[image], name, name, cells[position]


def _counts(row: dict[str, str]) -> bool:
    """Greycard's own ratings.csv marks practice, repeats and surplus as not fused.

    So is "cannot tell", which is kept, as it fills one of the photo's places.
    """
    marks = [
        row.get(name, "").lower() for name in ("rating", "kind", "standing", "excluded", "current")
    ]
    return row["fused"].lower() != "false" or marks == ["-1", "main", "counted", "false", "true"]


def _with_namesakes_apart(table: Table, image: int) -> Table:
    """Greycard's own exports can hold two photos with one name, which must not be fused."""
    key = table.index("photo_id")
    photos = Counter(name for name, _ in {(cells[image], cells[key]) for _, cells in table.rows})
    rows = [
        (number, [*cells[:image], f"{cells[image]} (photo {cells[key]})", *cells[image + 1 :]])
        if photos[cells[image]] > 1
        else (number, cells)
        for number, cells in table.rows
    ]
    return Table(table.columns, rows)


def _choose_columns(table: Table, given: Columns, scale: Scale, notes: list[str]) -> Columns:
    def named(column: str | None) -> str | None:
        return table.columns[table.index(column)] if column else None

    if len(table.columns) < 2:
        raise GreycardError("A table of ratings needs an image column and a column of ratings.")
    if any(re.search(r"\.(jpe?g|png|tiff?|webp|bmp|ppm)$", name, re.I) for name in table.columns):
        raise GreycardError(
            "The header holds a file name. Give the table a first row such as image,rater,rating,"
            " and put each image on a row."
        )
    image = named(given.image) or table.find(IMAGE_HEADERS)
    rater = named(given.rater) or (None if given.raters else table.find(RATER_HEADERS))
    rating = named(given.rating) or table.find(RATING_HEADERS)
    others = [name for name in table.columns if name not in (image, rater, rating)]
    if image is None and not given.raters and all(_is_rating(c, scale) for c in table.columns[1:]):
        raise GreycardError("The first row holds ratings. Give the table a header row.")
    if image is None:
        image = next(name for name in table.columns if name != rater)
        notes.append(f"No header names the images, so “{image}” is taken for them.")
    if rater:
        spare = [name for name in others if name != image]
        rating = rating or (spare[0] if len(spare) == 1 else None)
        if rating is None or len({image, rater, rating}) < 3:
            raise GreycardError(
                f"“{rater}” names the raters, but it is not clear which columns hold the images and"
                f" the ratings. Choose among: {', '.join(table.columns)}."
            )
        notes.append(f"One rating a row: image “{image}”, rater “{rater}”, rating “{rating}”.")
        return Columns(image, rater, rating)

    raters = [str(named(name)) for name in given.raters] or _rater_columns(table, image, scale)
    if not given.raters and rating in raters and len(raters) > 1:
        raise GreycardError(
            f"“{rating}” looks like the column of ratings, but no header names the raters. Choose"
            " the rater column, or list the columns that each hold one rater's ratings."
        )
    if not raters or image in raters:
        raise GreycardError(f"The table has no column of ratings beside “{image}”.")
    notes.append(f"One image a row: image “{image}”, raters {', '.join(raters)}.")
    if unused := [name for name in table.columns if name != image and name not in raters]:
        notes.append(f"Left out: {', '.join(unused)}.")
    return Columns(image, raters=raters)


def _rater_columns(table: Table, image: str, scale: Scale) -> list[str]:
    ours = [name for name in table.columns if name.startswith("rater_")]
    if ours and "consensus" in table.columns:  # Greycard's own consensus.csv
        return ours
    raters = []
    for position, name in enumerate(table.columns):
        cells = {row[position] for _, row in table.rows if not is_missing(row[position])}
        readable = [_is_rating(cell, scale) for cell in cells]
        if name != image and column_key(name) in _MAYBE_INITIALS and cells and all(readable):
            raise GreycardError(f"“{name}” may or may not be a rater. List the raters' columns.")
        words = set(re.findall(r"[^\W\d_]+", name.casefold()))
        is_other = bool(words & _NOT_RATERS) and not words & set(RATER_HEADERS)
        is_text = cells and not any(readable) and not any(cell[:1].isdigit() for cell in cells)
        if (
            name != image
            and not is_other
            and not is_text
            and column_key(name) not in _MAYBE_INITIALS
        ):
            raters.append(name)
    return raters


def _is_rating(text: str, scale: Scale) -> bool:
    try:
        scale.parse(text)
    except ValueError:
        return False
    return True
