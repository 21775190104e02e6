"""Stores and reads the metadata of a set's photos."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from django.contrib.auth.models import User
from django.db.models import Func, JSONField

from ratings.batching import OnProgress, batched, paced, unwatched
from ratings.errors import GreycardError
from ratings.models import ImageSet, Photo
from ratings.photos.joining import Change, Join, index_of, require_rows
from ratings.photos.subjects import names_subjects
from ratings.reading.names import is_file_name
from ratings.storage.write_lock import write_transaction


class _Patched(Func):
    """One JSON object laid over another. A null takes its key away."""

    function, output_field = "json_patch", JSONField()

    def as_postgresql(self, compiler: Any, connection: Any) -> Any:
        template = "jsonb_strip_nulls(%(expressions)s)"
        return self.as_sql(compiler, connection, template=template, arg_joiner=" || ")


def stage(image_set: ImageSet, change: Change, on_progress: OnProgress = unwatched) -> None:
    """Put each photo's new values beside its metadata, where nothing reads them, in batches."""
    patches: dict[int, Mapping[str, str | None] | None] = dict.fromkeys(
        image_set.photos.filter(staged_metadata__isnull=False).values_list("pk", flat=True)
    )  # those of a change that was given up
    patches |= dict.fromkeys(change.cleared, dict.fromkeys(change.columns))
    patches |= change.values
    for batch in paced(list(patches), on_progress):
        with write_transaction():
            photos = list(Photo.objects.filter(pk__in=batch).select_for_update(no_key=True))
            for photo in photos:
                photo.staged_metadata = patches[photo.pk]
            _save(photos, "staged_metadata")
    change.is_staged = True


def apply_join(
    image_set: ImageSet,
    change: Change,
    actor: User | None,
    check: Callable[[ImageSet, Change], None] | None = None,
) -> None:
    """Store a planned change, all of it or none. Columns that it does not name are kept.

    `check` can still refuse it, with the set as it is under the lock.
    """
    if isinstance(change, Join):
        require_rows(change)
    if not change.is_staged:
        stage(image_set, change)
    named = _for_log(image_set, change.columns) if change.is_results else []
    with write_transaction():
        _lock(image_set)
        if check:
            check(image_set, change)
        image_set.photos.filter(staged_metadata__isnull=False).update(
            metadata=_Patched("metadata", "staged_metadata"), staged_metadata=None
        )
        if change.subject_column is not None:
            image_set.subject_column = change.subject_column
        if change.box_columns is not None:
            image_set.box_columns = change.box_columns
        log, pk = image_set.study.log, image_set.pk
        what, detail = ("results", {"headers": named}) if change.is_results else ("metadata", {})
        image_set.result_columns = [c for c in image_set.result_columns if c not in change.columns]
        if change.is_removal:
            image_set.columns = [c for c in image_set.columns if c not in change.columns]
            log(actor, f"{what} removed", image_set=pk, columns=len(change.columns), **detail)
        else:
            image_set.columns = list(dict.fromkeys([*image_set.columns, *change.columns]))
            image_set.result_columns += change.columns if change.is_results else []
            log(actor, f"{what} imported", image_set=pk, photos=len(change.values), **detail)
        image_set.save()
    change.is_staged = False


def _for_log(image_set: ImageSet, columns: Sequence[str]) -> list[str]:
    """A matrix of scores has photos' names for headers, and the log must never hold those."""
    photos = index_of(image_set)
    return [c for c in columns if not (photos.could_name(c) or is_file_name(c))]


def plan_removal(image_set: ImageSet, columns: Sequence[str]) -> Change:
    gone = [column for column in image_set.columns if column in columns]
    if not gone:
        raise GreycardError("Tick the columns to remove.")
    return Change(
        columns=gone,
        values={},
        cleared=list(image_set.photos.values_list("pk", flat=True)),
        is_removal=True,
        subject_column="" if image_set.subject_column in gone else None,
        box_columns=[] if set(gone) & set(image_set.box_columns) else None,
    )


def store(image_set: ImageSet, columns: Sequence[str], values: dict[int, dict[str, str]]) -> None:
    """For a few photos, in the caller's transaction."""
    add_columns(image_set, columns)
    for batch in batched(values):
        photos = list(Photo.objects.filter(pk__in=batch))
        for photo in photos:
            photo.metadata |= values[photo.pk]
        _save(photos, "metadata")


def _save(photos: list[Photo], field: str) -> None:
    # An upsert, as bulk_update is many times slower.
    Photo.objects.bulk_create(
        photos, update_conflicts=True, unique_fields=["id"], update_fields=[field]
    )


def _lock(image_set: ImageSet) -> None:
    image_set.refresh_from_db(from_queryset=ImageSet.objects.select_for_update(no_key=True))


def add_columns(image_set: ImageSet, columns: Sequence[str]) -> None:
    _lock(image_set)
    image_set.columns = list(dict.fromkeys([*image_set.columns, *columns]))
    image_set.result_columns = [c for c in image_set.result_columns if c not in columns]
    image_set.subject_column = image_set.subject_column or next(filter(names_subjects, columns), "")
    image_set.save()


def groups(image_set: ImageSet, most: int = 30) -> dict[str, Counter[str]]:
    """The columns with few enough values to choose photos by, with each value's count."""
    counts: dict[str, Counter[str]] = {column: Counter() for column in image_set.columns}
    for values in image_set.photos.values_list("metadata", flat=True).iterator():
        for column in list(counts):
            counts[column][values.get(column, "")] += 1
            if len(counts[column]) > most:
                del counts[column]
    return counts
