"""Adds faces to a panel and takes them out, with their files."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager

from django.contrib.auth.models import User
from django.db import transaction

from annotator.services import file_removal
from automation.analysis import framing
from ratings.errors import GreycardError
from ratings.models import Exemplar, Panel, Photo, Round
from ratings.photos import panels
from ratings.storage import files
from ratings.storage.write_lock import write_transaction


@contextmanager
def _all_or_none() -> Iterator[list[Exemplar]]:
    """A refusal takes back the exemplars that were put in the list, and their files."""
    added: list[Exemplar] = []
    try:
        with transaction.atomic():
            yield added
    except GreycardError:
        for exemplar in added:
            files.discard(exemplar.file)
        raise


def add_photos(panel: Panel, types: Mapping[Photo, int], actor: User | None) -> None:
    """Offer each photo, and choose the first for each type."""
    with _all_or_none() as added:
        for photo, value in types.items():
            added.append(framing.offer_photo(panel, value, photo))
            if [one.value for one in added].count(value) == 1:
                panels.choose(added[-1], actor)


def add_upload(
    panel: Panel, value: int, data: bytes, name: str, actor: User | None, *, crop: bool
) -> None:
    with _all_or_none() as added:
        added.append(framing.offer_upload(panel, value, data, name, crop=crop))
        panels.choose(added[0], actor)


@write_transaction()
def remove(exemplar: Exemplar, actor: User | None) -> None:
    panel = Panel.objects.select_for_update(no_key=True).get(pk=exemplar.panel_id)
    panels.require_editable(panel)
    panel.study.log(actor, "exemplar removed", panel=panel.pk, exemplar=exemplar.pk)
    file_removal.delete_with_files(panel.exemplars.filter(pk=exemplar.pk))
    file_removal.remove_traces()


@write_transaction()
def delete(panel: Panel, actor: User | None) -> None:
    panel = Panel.objects.select_for_update().get(pk=panel.pk)
    if panel.source == Panel.Source.COMPOSITES:
        raise GreycardError("The built-in panel cannot be deleted.")
    if round := Round.with_hidden.filter(panel=panel).first():
        raise GreycardError(f"The round “{round}” uses this panel, so it stays.")
    panel.study.log(actor, "panel deleted", panel=panel.pk)
    file_removal.delete_with_files(panel.exemplars.all())
    panel.delete()
    file_removal.remove_traces()
