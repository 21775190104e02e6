"""Makes sure that a kill between storing a file and naming it in a row leaves no face behind.

A name is listed for deletion before its file is written, and is taken off the list in the
transaction that names it. The store is never searched for strays instead: with the wrong database,
every photo would look like one.
"""

from __future__ import annotations

from collections.abc import Collection
from datetime import timedelta

from django.db.models import Q
from django.utils import timezone

from ratings.errors import GreycardError
from ratings.models import FileToDelete
from ratings.storage import files
from ratings.storage.write_lock import write_transaction

PATIENCE = timedelta(minutes=15)  # far longer than storing one batch of an upload takes


def reserve(folder: str, count: int = 1, image_set: int | None = None) -> list[str]:
    names = [files.new_name(folder) for _ in range(count)]
    with write_transaction():
        FileToDelete.objects.bulk_create(
            FileToDelete(name=name, reserved_at=timezone.now(), image_set_id=image_set)
            for name in names
        )
    return names


def keep(names: Collection[str]) -> None:
    """Call it in the transaction that names these files."""
    kept, _ = FileToDelete.objects.filter(name__in=names, reserved_at__isnull=False).delete()
    if kept < len(names):
        raise GreycardError("The files were erased while they were being added. Send them again.")


def discard(names: Collection[str]) -> None:
    """Delete those of its own reserved files that the caller has not kept."""
    listed = FileToDelete.objects.filter(name__in=names)
    unkept = list(listed.values_list("name", flat=True))
    for name in unkept:
        files.discard(name)
    if unkept:
        listed.delete()


def give_up(which: Q) -> None:
    """Have some reserved files deleted."""
    reserved = FileToDelete.objects.filter(which, reserved_at__isnull=False)
    if reserved.exists():
        reserved.update(reserved_at=None)


def give_up_abandoned() -> None:
    give_up(Q(reserved_at__lt=timezone.now() - PATIENCE))
