"""Brings in another matcher's embeddings or pair scores. They are hidden until the last batch."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field

import numpy as np
from django.contrib.auth.models import User
from django.db.models import Count, Max

from automation.models import Embedding, Job, Matcher, PairScore
from ratings.batching import OnProgress, paced, unwatched
from ratings.errors import GreycardError
from ratings.models import ImageSet
from ratings.photos.joining import index_of
from ratings.photos.subjects import subjects_by_photo
from ratings.reading.embeddings import (
    NO_SCORES,
    failure_codes,
    number_in,
    read_embeddings,
    score_columns,
)
from ratings.reading.layouts.choices import Unclear
from ratings.reading.matching import Matches
from ratings.reading.tables import Table, cell_error, is_missing
from ratings.stats.bootstrap import Array
from ratings.storage.write_lock import write_transaction
from ratings.writing import counted, quoted


@dataclass
class Import:
    """What a file holds for a set's photos."""

    matcher: Matcher  # not yet saved
    photos: Array  # a photo for each vector, or two for each score
    values: Array
    matches: Matches
    notes: list[str] = field(default_factory=list)  # besides those of `matches`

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
    is_distance: bool | None = None,
    ignore_folders: bool = False,
) -> Import:
    """Without `is_distance`, the genuine and impostor pairs must show which way scores run."""
    columns = score_columns(table, columns)
    one, other, scored = map(table.index, columns)
    names = [cells[position] for _, cells in table.rows for position in (one, other)]
    matches = _match(image_set, names, ignore_folders)
    rows = [
        (number, cells, number_in(cells[scored], number, columns[2]))
        for number, cells in table.rows
        if not is_missing(cells[scored])
    ]
    values = {score for _, _, score in rows}
    if values and values <= {0, 1, -1}:  # whether each pair is of one person
        raise GreycardError(NO_SCORES)
    codes = failure_codes(values)
    notes = [
        f"Left out, as failed comparisons: {counted(count, 'pair')} scored {code:.0f}."
        for code, count in Counter(score for _, _, score in rows if score in codes).items()
    ]
    found: dict[tuple[int, int], tuple[int, float]] = {}
    for number, cells, score in rows:
        if score in codes:
            continue
        first, second = matches.photos.get(cells[one]), matches.photos.get(cells[other])
        if first and second and first != second:
            row, known = found.setdefault((min(first, second), max(first, second)), (number, score))
            if abs(known - score) > 1e-6 * max(1, abs(score)):
                problem = f"this pair scores {score:g} here, but {known:g} in row {row}"
                raise cell_error(number, columns[2], problem)
    if not found:
        raise GreycardError("No row has a score for two different photos of the set.")
    pairs, scores = np.array(list(found)), np.array([score for _, score in found.values()])
    if is_distance is None:
        is_distance = _is_distance(subjects_by_photo(image_set), pairs, scores)
    if is_distance is None:
        doubt = (
            f"Too few pairs of one person stand apart from the rest to show which way"
            f" {quoted(columns[2])} runs. Say whether lower or higher is more alike."
        )
        raise Unclear(" ".join([*notes, doubt]), "distance", "similarity")
    matcher = Matcher(
        image_set=image_set,
        kind=Matcher.Kind.SCORES,
        name=f"{name[:100]}: {columns[2][:50]}, as a {'distance' if is_distance else 'similarity'}",
        is_distance=is_distance,
    )
    return Import(matcher, pairs, -scores if is_distance else scores, matches, notes)


def _is_distance(subjects: dict[int, str], pairs: Array, scores: Array) -> bool | None:
    """Whether genuine pairs score lower than impostors; None unless their ranks clearly differ."""
    known = np.isin(pairs, list(subjects)).all(axis=1)
    is_genuine = np.array([subjects[a] == subjects[b] for a, b in pairs[known].tolist()], bool)
    genuine, impostors = scores[known][is_genuine], np.sort(scores[known][~is_genuine])
    if not (comparisons := len(genuine) * len(impostors)):
        return None
    below = np.searchsorted(impostors, genuine) + np.searchsorted(impostors, genuine, "right")
    lead = below.sum() / (2 * comparisons) - 0.5  # the area under the ROC curve, beyond chance
    error = np.sqrt((len(is_genuine) + 1) / (12 * comparisons))  # Mann and Whitney's
    return bool(lead < 0) if abs(lead) > max(0.2, 2 * error) else None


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
