"""Imports a table of ratings, as an operation."""

from __future__ import annotations

import json

from django.contrib.auth.models import User

from annotator.models import Operation
from annotator.services import operations
from ratings.batching import OnProgress, paced
from ratings.errors import GreycardError
from ratings.models import FileToDelete, ImageSet, Photo, Rater, Round, Study
from ratings.reading.rating_tables import Ratings
from ratings.rounds import importing, lifecycle
from ratings.storage import files
from ratings.storage.write_lock import write_transaction


@operations.kind("import ratings", "Importing the ratings")
def _import(operation: Operation, on_progress: OnProgress) -> None:
    round = Round.with_hidden.filter(pk=operation.arguments["round"], is_hidden=True).first()
    if round:
        table = json.loads(files.load(operation.file))
        seats = dict(zip(table["raters"], operation.arguments["seats"], strict=True))
        importing.store_votes(round, table["votes"], table["photos"], seats, on_progress)
        try:
            importing.reveal(round, operation.actor)
        except GreycardError:
            _undo(round, on_progress)
            raise
    with write_transaction():  # the table has names in it
        if Operation.objects.filter(pk=operation.pk).exclude(file="").update(file=""):
            FileToDelete.objects.create(name=operation.file)


def _undo(round: Round, on_progress: OnProgress) -> None:
    photos, raters, sets = (
        list(rows.values_list("pk", flat=True)) for rows in importing.made_by(round)
    )
    photos += Photo.objects.filter(image_set__in=sets).values_list("pk", flat=True)
    lifecycle.delete_hidden(round, on_progress)
    for model, keys in ((Photo, photos), (Rater, raters), (ImageSet, sets)):
        for batch in paced(keys):
            with write_transaction():
                model.with_hidden.filter(pk__in=batch).delete()


def import_table(
    study: Study,
    ratings: Ratings,
    scale: str,
    name: str,
    image_set: ImageSet | None,
    actor: User | None,
) -> tuple[Round, Operation]:
    """The round stays hidden until the operation is done."""
    photos = importing.match_photos(image_set, ratings).photos if image_set else {}
    table = {"votes": ratings.by_image, "raters": list(ratings.raters), "photos": photos}
    # Kept as a file, so that a worker can go on with it after a crash.
    file = files.store("operations", json.dumps(table).encode())
    try:
        with write_transaction():
            round, seats = importing.begin_import(study, ratings, scale, name, image_set)
            return round, _import.start(study, actor, file, round=round.pk, seats=seats)
    except BaseException:
        files.discard(file)
        raise


def is_under_way(study: Study) -> bool:
    return operations.unfinished(study).filter(kind=_import.name).exists()
