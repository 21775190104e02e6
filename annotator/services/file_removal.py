"""Removes what is left on disk after rows have been erased."""

from __future__ import annotations

from django.db import connection, transaction
from django.db.models import QuerySet

from ratings.batching import batched
from ratings.models import Exemplar, FileToDelete, Photo, Rendition
from ratings.photos import new_files
from ratings.storage import files

_SQLITE_LOG = ""  # as a FileToDelete's name: the write-ahead log still holds erased rows


def delete_with_files(rows: QuerySet[Photo] | QuerySet[Rendition] | QuerySet[Exemplar]) -> None:
    """The files go after the commit, so that a rollback loses none."""
    names = rows.select_for_update(of=("self",)).values_list("file", flat=True)
    FileToDelete.objects.bulk_create(FileToDelete(name=name) for name in names if name)
    rows.delete()


def remove_files() -> None:
    """The sweeper calls this too, and so finishes after a crash."""
    new_files.give_up_abandoned()
    waiting = FileToDelete.objects.filter(reserved_at=None).exclude(name=_SQLITE_LOG)
    for batch in batched(list(waiting.values_list("pk", "name"))):
        for _, name in batch:
            files.discard(name)
        FileToDelete.objects.filter(pk__in=[pk for pk, _ in batch]).delete()
    marks = list(FileToDelete.objects.filter(name=_SQLITE_LOG).values_list("pk", flat=True))
    if marks and _empty_sqlite_log():
        FileToDelete.objects.filter(pk__in=marks).delete()


def remove_traces() -> None:
    """At the end of an erasure."""
    if connection.vendor == "sqlite":
        FileToDelete.objects.create(name=_SQLITE_LOG)
    transaction.on_commit(remove_files, robust=True)


def _empty_sqlite_log() -> bool:
    """False if a reader is in the way. SQLite would wait for it, and stop all writers meanwhile."""
    if connection.in_atomic_block:
        return False
    with connection.cursor() as cursor:
        (usual,) = cursor.execute("PRAGMA busy_timeout").fetchone()
        cursor.execute("PRAGMA busy_timeout = 300")
        try:
            is_blocked, *_ = cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
        finally:
            cursor.execute(f"PRAGMA busy_timeout = {usual}")
    return not is_blocked


def strays() -> list[str]:
    """List the stored files that no row accounts for."""
    stored = [
        name for folder in ("photos", "renditions", "exemplars") for name in files.walk(folder)
    ]
    # In this order, as a file that is being added moves from the first list to one of the others.
    known = set(FileToDelete.objects.values_list("name", flat=True))
    for rows in (Photo.with_hidden, Rendition.objects, Exemplar.objects):
        known.update(rows.values_list("file", flat=True).iterator())
    return sorted(set(stored) - known)
