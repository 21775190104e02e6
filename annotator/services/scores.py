"""Imports or removes a matcher's embeddings or pair scores, as an operation."""

from __future__ import annotations

from io import BytesIO

import numpy as np
from django.contrib.auth.models import User

from annotator.models import Operation
from annotator.services import import_files, operations
from automation.models import Matcher
from automation.pairs import importing, matchers
from ratings.batching import OnProgress
from ratings.storage import files
from ratings.storage.write_lock import write_transaction


@operations.kind("import scores", "Importing the scores")
def _import(operation: Operation, on_progress: OnProgress) -> None:
    matcher = Matcher.with_hidden.filter(pk=operation.arguments["matcher"], is_hidden=True).first()
    if matcher and operation.file:
        read = np.load(BytesIO(files.load(operation.file)))
        importing.complete(matcher, read["photos"], read["values"], operation.actor, on_progress)
    import_files.release(operation)


@operations.kind("remove scores", "Removing the scores")
def _remove(operation: Operation, on_progress: OnProgress) -> None:
    for matcher in Matcher.with_hidden.filter(pk=operation.arguments["matcher"]):
        matchers.delete_hidden(matcher, on_progress)


def start_import(planned: importing.Import, actor: User | None) -> Operation:
    np.savez(content := BytesIO(), photos=planned.photos, values=planned.values)
    with import_files.kept(content.getvalue()) as file:
        matcher = importing.begin(planned)
        return _import.start(matcher.study, actor, file, matcher=matcher.pk)


@write_transaction()
def remove(matcher: Matcher, actor: User | None) -> Operation:
    """Its samples go too. Rounds that were made from them stay."""
    matchers.hide(matcher, actor)
    return _remove.start(matcher.study, actor, matcher=matcher.pk)
