"""A worker's part in an analysis, and in the pictures that follow from it."""

from __future__ import annotations

import random
from contextlib import suppress
from io import BytesIO
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef
from PIL import Image

from automation import supply
from automation.models import Analysis, RoundSource, figures_of
from automation.priority import in_background
from automation.vision.geometry import Box
from ratings.errors import GreycardError
from ratings.models import Item, Rendition, Round
from ratings.photos import metadata, renditions
from ratings.storage import files

_DRAW_AMONG, _DRAW_AT_ONCE = 500, 25


def supply_rounds_with(analysis: Analysis) -> None:
    showing = RoundSource.objects.filter(run=analysis.run_id, round__state=Round.State.OPEN)
    supply.supply_rounds(showing, analysis.photo_id)


def draw_ahead() -> bool:
    """Draw a few pictures that open rounds will show, so that the web process need not.

    Only analysed photos: one that crashes a worker would otherwise do so for ever.
    """
    waiting = Item.objects.filter(round__state=Round.State.OPEN, rendition__file="")
    is_analysed = Exists(
        Analysis.objects.filter(photo=OuterRef("photo"), state=Analysis.State.DONE)
    )
    found = list(waiting.filter(is_analysed).values_list("rendition", flat=True)[:_DRAW_AMONG])
    # At random, so that two workers seldom draw the same one.
    chosen = Rendition.objects.filter(pk__in=random.sample(found, min(len(found), _DRAW_AT_ONCE)))
    for rendition in chosen:
        with suppress(GreycardError, OSError):  # the rater's own request will meet it again
            renditions.jpeg_of(rendition)
    return chosen.exclude(file="").exists()


def analyse(analysis: Analysis) -> dict[str, Any]:
    # Imported here, because the web process must load neither torch nor dlib.
    from automation.vision.engine import load_engine
    from automation.vision.pipeline import examine

    options = analysis.run.settings
    box = metadata.box_of(analysis.photo) if options.faces == "boxes" else None
    engine = load_engine(options.engine, settings.DEVICE)
    data = files.load(analysis.photo.file)
    found = in_background(lambda: examine(data, engine, options, box=Box(*box) if box else None))
    if found.result.status in ("unreadable", "too_large"):
        # It was read at upload, so this worker differs, or the stored file has been damaged.
        raise GreycardError(found.result.message)
    figures = figures_of(found.result)
    return {
        "figures": figures,
        "status": found.result.status,
        "ita": found.result.ita,
        "calibrated": found.result.calibrated,
        "weights": found.result.weights,
        "flags": f" {' '.join(figures['flags'])} ",
        "backdrop_mask": _png(found.backdrop),
        "skin_mask": _png(found.skin_mask()),
    }


def _png(mask: Image.Image | None) -> bytes | None:
    if mask is None:
        return None
    output = BytesIO()
    mask.convert("1", dither=Image.Dither.NONE).save(output, "PNG", compress_level=3)
    return output.getvalue()
