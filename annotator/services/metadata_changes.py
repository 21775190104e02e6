"""Imports or removes metadata, as an operation. Nothing shows until its last batch."""

from __future__ import annotations

import json
from dataclasses import fields

from django.contrib.auth.models import User

from annotator.models import Operation
from annotator.services import import_files, operations
from automation.analysis import runs
from ratings.batching import OnProgress
from ratings.errors import GreycardError
from ratings.models import ImageSet
from ratings.photos import metadata
from ratings.photos.joining import Change, Join, require_rows
from ratings.storage import files


@operations.kind("import metadata", "Storing the metadata")
def _apply(operation: Operation, on_progress: OnProgress) -> None:
    image_set = ImageSet.objects.filter(pk=operation.arguments["image_set"]).first()
    if image_set and operation.file:
        change = Change(**json.loads(files.load(operation.file)))
        change.values = {int(pk): values for pk, values in change.values.items()}
        metadata.stage(image_set, change, on_progress)
        runs.import_metadata(image_set, change, operation.actor)
    import_files.release(operation)


def start(image_set: ImageSet, change: Change, actor: User | None) -> Operation:
    if isinstance(change, Join):
        require_rows(change)
    content = json.dumps({field.name: getattr(change, field.name) for field in fields(Change)})
    with import_files.kept(content.encode()) as file:
        ImageSet.objects.select_for_update(no_key=True).get(pk=image_set.pk)
        under_way = operations.unfinished(image_set.study).filter(kind=_apply.name)
        if under_way.filter(arguments__image_set=image_set.pk).exists():
            raise GreycardError("Other metadata is being stored. Try again when it is in.")
        return _apply.start(image_set.study, actor, file, image_set=image_set.pk)
