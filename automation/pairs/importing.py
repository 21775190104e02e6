"""Brings in another matcher's embeddings or pair scores. They are hidden until the last batch."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Count, Max

from automation.models import Embedding, Job, Matcher, PairScore
from ratings.batching import OnProgress, paced, unwatched
from ratings.errors import GreycardError
from ratings.models import ImageSet
from ratings.photos.joining import index_of
from ratings.reading.embeddings import number_in, read_embeddings, score_columns
from ratings.reading.matching import Matches
from ratings.reading.tables import Table, cell_error, column_key, is_missing
from ratings.stats.bootstrap import Array
from ratings.storage.write_lock import write_transaction
from ratings.writing import quoted


@dataclass
class Import:
    """What a file holds for a set's photos."""

    matcher: Matcher  # not yet saved
    photos: Array  # a photo for each vector, or two for each score
    values: Array
    matches: Matches

    @property
    def unmatched(self) -> list[str]:
        return self.matches.ambiguous + self.matches.unknown


def _match(image_set: ImageSet, names: list[str], ignore_folders: bool) -> Matches:
    matches = index_of(image_set).match(names, ignore_folders=ignore_folders)
    if len(matches.photos) < 2:
        example = quoted(next(iter(names), ""))
        problem = f"Fewer than two of the names, such as {example}, match the set's photos."
        raise matches.refusal(problem)
    return matches


def plan_embeddings(
    image_set: ImageSet, data: bytes, name: str, *, ignore_folders: bool = False
) -> Import:
    names, vectors = read_embeddings(data, name)
    matches = _match(image_set, names, ignore_folders)
    rows = [row for row, photo in enumerate(names) if photo in matches.photos]
    photos = np.array([matches.photos[names[row]] for row in rows])
    matcher = Matcher(image_set=image_set, kind=Matcher.Kind.EMBEDDINGS, name=name[:200])
    return Import(matcher, photos, vectors[rows], matches)


def plan_scores(
    image_set: ImageSet,
    table: Table,
    name: str,
    columns: list[str],
    *,
    is_distance: bool,
    ignore_folders: bool = False,
) -> Import:
    columns = score_columns(table, columns)
    one, other, scored = map(table.index, columns)
    is_distance = is_distance or "dist" in column_key(columns[2])
    names = [cells[position] for _, cells in table.rows for position in (one, other)]
    matches = _match(image_set, names, ignore_folders)
    found: dict[tuple[int, int], tuple[int, float]] = {}
    for number, cells in table.rows:
        if is_missing(cells[scored]):
            continue
        score = number_in(cells[scored], number, columns[2])
        first, second = matches.photos.get(cells[one]), matches.photos.get(cells[other])
        if first and second and first != second:
            row, known = found.setdefault((min(first, second), max(first, second)), (number, score))
            if abs(known - score) > 1e-6 * max(1, abs(score)):
                problem = f"this pair scores {score:g} here, but {known:g} in row {row}"
                raise cell_error(number, columns[2], problem)
    if not found:
        raise GreycardError("No row has a score for two different photos of the set.")
    matcher = Matcher(
        image_set=image_set,
        kind=Matcher.Kind.SCORES,
        name=f"{name[:100]}: {columns[2][:50]}, as a {'distance' if is_distance else 'similarity'}",
        is_distance=is_distance,
    )
    scores = np.array([score for _, score in found.values()])
    return Import(matcher, np.array(list(found)), -scores if is_distance else scores, matches)


def begin(planned: Import) -> Matcher:
    planned.matcher.is_hidden = True
    planned.matcher.save()
    return planned.matcher


def complete(
    matcher: Matcher,
    photos: Array,
    values: Array,
    actor: User | None,
    on_progress: OnProgress = unwatched,
) -> None:
    """Store what a begun import lacks, and reveal it. It can be run again after a crash."""
    hidden = Matcher.with_hidden.filter(pk=matcher.pk, is_hidden=True)
    is_scores = matcher.kind == Matcher.Kind.SCORES
    stored = matcher.scores if is_scores else matcher.embeddings
    store = _store_scores if is_scores else _store_embeddings
    while (place := stored.aggregate(done=Count("pk"), last=Max("pk")))["done"] < len(photos):
        last = place["last"] or 0
        for batch in paced(range(place["done"], len(photos))):
            with write_transaction():
                hidden.select_for_update(no_key=True).first()
                if stored.filter(pk__gt=last).exists():  # another worker has taken this over
                    break
                last = store(matcher, photos[batch], values[batch])
            on_progress((batch[-1] + 1) / len(photos))
    with write_transaction():
        if hidden.update(is_hidden=False):
            matcher.study.log(actor, "matcher added", matcher=matcher.pk, kind=matcher.kind)
    matcher.is_hidden = False


def _store_embeddings(matcher: Matcher, photos: Array, vectors: Array) -> int:
    """Gives the last row's key, as `_store_scores` does."""
    return Embedding.objects.bulk_create(
        Embedding(matcher=matcher, photo_id=pk, vector=vector.tobytes(), state=Job.State.DONE)
        for pk, vector in zip(photos.tolist(), vectors, strict=True)
    )[-1].pk


def _store_scores(matcher: Matcher, pairs: Array, scores: Array) -> int:
    return PairScore.objects.bulk_create(
        PairScore(matcher=matcher, first_id=first, second_id=second, score=score)
        for (first, second), score in zip(pairs.tolist(), scores.tolist(), strict=True)
    )[-1].pk
