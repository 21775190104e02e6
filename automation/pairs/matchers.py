"""The three ways to scores: ArcFace, imported embeddings, and imported pair scores."""

from __future__ import annotations

import zipfile
from io import BytesIO
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef

from automation.models import Analysis, Embedding, Job, Matcher, PairScore
from automation.queue import tasks
from automation.queue.priority import in_background
from automation.vision import model_files
from automation.vision.settings import ENOUGH, Settings
from ratings import limits
from ratings.batching import batched
from ratings.errors import GreycardError
from ratings.models import ImageSet
from ratings.photos import metadata
from ratings.reading.images import read_image
from ratings.reading.matching import match_names
from ratings.reading.tables import (
    IMAGE_HEADERS,
    Table,
    cell_error,
    column_key,
    is_missing,
    read_table,
)
from ratings.stats.bootstrap import Array
from ratings.storage import files

SCORE_WORDS = ("score", "sim", "cos", "dist")
_NAME_KEYS = ("names", "images", "files", "filenames", "paths")


def _create(image_set: ImageSet, actor: User | None, **fields: Any) -> Matcher:
    matcher = image_set.matchers.create(**fields)
    image_set.study.log(actor, "matcher added", matcher=matcher.pk, kind=matcher.kind)
    return matcher


@transaction.atomic
def use_arcface(image_set: ImageSet, actor: User | None) -> Matcher:
    """Queue an embedding for each photo that has none under the present weights."""
    fields = {"kind": Matcher.Kind.ARCFACE, "name": model_files.arcface_weights()[1]}
    matcher = image_set.matchers.filter(**fields).first() or _create(image_set, actor, **fields)
    enqueue(matcher)
    return matcher


def enqueue(matcher: Matcher) -> None:
    matcher.embeddings.filter(state=Job.State.FAILED).update(state=Job.State.QUEUED, attempts=0)
    done = matcher.embeddings.filter(photo=OuterRef("pk"))
    photos = list(
        matcher.image_set.photos.with_file().filter(~Exists(done)).values_list("pk", flat=True)
    )
    for batch in batched(photos):
        Embedding.objects.bulk_create(
            (Embedding(matcher=matcher, photo_id=pk) for pk in batch), ignore_conflicts=True
        )
    transaction.on_commit(lambda: tasks.wake(len(photos)))


def embed(embedding: Embedding) -> bytes | None:
    """A worker's part. The matcher sees the photo as uploaded, as it would in use."""
    from automation.vision import arcface
    from automation.vision.engine import load_engine
    from automation.vision.pipeline import examine

    picture = read_image(files.load(embedding.photo.file), ENOUGH)
    analysis = Analysis.objects.filter(photo=embedding.photo, run__is_current=True).first()
    result = (analysis and analysis.result) or examine(
        picture, load_engine("builtin"), Settings()
    ).result
    if result.landmarks is None:
        return None
    model = arcface.load(embedding.matcher.name)
    landmarks = np.array(result.landmarks) * picture.scale
    vector = in_background(lambda: model.embed(picture.image, landmarks))
    return _unit(vector[None], [embedding.photo.name]).tobytes()


def _unit(vectors: Array, names: list[str]) -> Array:
    lengths = np.linalg.norm(vectors.astype(np.float64), axis=1, keepdims=True)
    if len(bad := np.flatnonzero(~np.isfinite(lengths) | (lengths == 0))):
        raise GreycardError(f"The embedding of {names[bad[0]]} is all zeros, or not all numbers.")
    return np.asarray(vectors / lengths, "<f4")


def _photos_named(image_set: ImageSet, names: list[str]) -> tuple[dict[str, int], list[str]]:
    matches = match_names(names, dict(image_set.photos.values_list("pk", "name")))
    if len(matches.photos) < 2:
        raise GreycardError(
            f"Fewer than two of the names, such as “{names[0]}”, match the set's photos."
        )
    return matches.photos, matches.ambiguous + matches.unknown


@transaction.atomic
def import_embeddings(
    image_set: ImageSet, data: bytes, name: str, actor: User | None
) -> tuple[Matcher, list[str]]:
    """From .npz or a table. Also gives the names that match no one photo."""
    names, vectors = (
        _read_npz(data) if name.lower().endswith(".npz") else _read_vectors(read_table(data))
    )
    if len(set(names)) < len(names):
        repeated = next(n for position, n in enumerate(names) if names.index(n) < position)
        raise GreycardError(f"“{repeated}” has more than one embedding.")
    vectors = _unit(vectors, names)
    photos, unmatched = _photos_named(image_set, names)
    matcher = _create(image_set, actor, kind=Matcher.Kind.EMBEDDINGS, name=name[:200])
    for batch in batched(
        (photos[n], vector) for n, vector in zip(names, vectors, strict=True) if n in photos
    ):
        Embedding.objects.bulk_create(
            Embedding(matcher=matcher, photo_id=pk, vector=vector.tobytes(), state=Job.State.DONE)
            for pk, vector in batch
        )
    return matcher, unmatched


def _read_npz(data: bytes) -> tuple[list[str], Array]:
    form = "an array of names and a matrix with a row for each, or one vector under each name"
    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(BytesIO(data)).infolist())
        limits.TABLE_BYTES.check(unpacked, "The unpacked file")
        arrays = dict(np.load(BytesIO(data), allow_pickle=False))
        texts = [key for key, array in arrays.items() if array.dtype.kind in "US"]
        if not texts:
            return list(arrays), np.stack([array.ravel() for array in arrays.values()]).astype(
                np.float32
            )
        (key,) = [key for key in texts if key.lower() in _NAME_KEYS] or texts
        (matrix,) = (
            a
            for a in arrays.values()
            if a.ndim == 2 and a.dtype.kind == "f" and len(a) == len(arrays[key])
        )
        return arrays[key].astype(str).tolist(), matrix
    except (ValueError, OSError, AttributeError, zipfile.BadZipFile) as error:
        raise GreycardError(f"The .npz must hold {form}, with no Python objects.") from error


def _read_vectors(table: Table) -> tuple[list[str], Array]:
    key = table.index(table.find(IMAGE_HEADERS) or table.columns[0])
    # Only a numbered run of headers is the vector: an id or an age beside it would swamp the rest.
    stems = [
        column_key(column).rstrip("0123456789") if column[-1].isdigit() else None
        for column in table.columns
    ]
    stem = max({s for s in stems if s is not None}, key=stems.count, default=None)
    places = [p for p, s in enumerate(stems) if s == stem and s is not None and p != key]
    if len(places) < 2:
        raise GreycardError(
            "The table needs a column of file names, and numbered columns such as e0, e1, e2."
        )
    vectors = np.empty((len(table.rows), len(places)), np.float32)
    for row, (number, cells) in enumerate(table.rows):
        vectors[row] = [_number(cells[place], number, table.columns[place]) for place in places]
    return [cells[key] for _, cells in table.rows], vectors


def _number(cell: str, row: int, column: str) -> float:
    value = metadata.as_number(cell)
    if value is None or not abs(value) < 1e30:
        raise cell_error(row, column, f"“{cell}” is not a number")
    return value


def score_columns(table: Table, given: list[str]) -> list[str]:
    """The two photos' columns and the score's: as given, else by header and by what is left."""
    if given:
        return [table.columns[table.index(column)] for column in given]
    likely = [c for c in table.columns if any(word in c.lower() for word in SCORE_WORDS)]
    likely = likely or table.columns[2:3] * (len(table.columns) == 3)
    score = likely[0] if len(likely) == 1 else ""
    others = [column for column in table.columns if column != score]
    words = ("image", "img", "photo", "file", "path", "probe", "gallery", "reference")
    named = (
        others if len(others) == 2 else [c for c in others if any(w in c.lower() for w in words)]
    )
    if len(named) != 2 or not score:
        raise GreycardError(
            f"Say which columns hold the two photos and the score: {', '.join(table.columns)}."
        )
    return [*named, score]


@transaction.atomic
def import_scores(
    image_set: ImageSet,
    table: Table,
    name: str,
    actor: User | None,
    columns: list[str],
    *,
    is_distance: bool,
) -> tuple[Matcher, list[str]]:
    if len(set(columns := score_columns(table, columns))) != 3:
        raise GreycardError("Name three different columns: one photo, the other, and the score.")
    one, other, scored = map(table.index, columns)
    is_distance = is_distance or "dist" in column_key(columns[2])
    photos, unmatched = _photos_named(
        image_set, [cells[p] for _, cells in table.rows for p in (one, other)]
    )
    found: dict[tuple[int, int], tuple[int, float]] = {}
    for number, cells in table.rows:
        if is_missing(cells[scored]):
            continue
        score = _number(cells[scored], number, columns[2])
        first, second = photos.get(cells[one]), photos.get(cells[other])
        if first and second and first != second:
            row, known = found.setdefault((min(first, second), max(first, second)), (number, score))
            if abs(known - score) > 1e-6 * max(1, abs(score)):
                raise cell_error(
                    number,
                    columns[2],
                    f"this pair scores {score:g} here, but {known:g} in row {row}",
                )
    described = (
        f"{name[:100]}: {columns[2][:50]}, as a {'distance' if is_distance else 'similarity'}"
    )
    if not found:
        raise GreycardError("No row has a score for two different photos of the set.")
    matcher = _create(
        image_set, actor, kind=Matcher.Kind.SCORES, name=described, is_distance=is_distance
    )
    for batch in batched(found.items(), 2000):
        PairScore.objects.bulk_create(
            PairScore(
                matcher=matcher, first_id=a, second_id=b, score=-score if is_distance else score
            )
            for (a, b), (_, score) in batch
        )
    return matcher, unmatched
