"""A worker's part in an analysis."""

from __future__ import annotations

from io import BytesIO
from typing import Any

from django.conf import settings
from PIL import Image

from automation.analysis import marking
from automation.models import Analysis, figures_of
from automation.queue.priority import in_background
from automation.vision.geometry import Box
from ratings.errors import GreycardError
from ratings.reading import face_boxes
from ratings.storage import files


def analyse(analysis: Analysis) -> dict[str, Any]:
    # Imported here, because the web process must load neither torch nor dlib.
    from automation.vision.engine import engine_for
    from automation.vision.pipeline import examine

    options = analysis.run.settings
    columns = analysis.photo.image_set.box_columns if options.faces == "boxes" else []
    box = face_boxes.read(analysis.photo.metadata, columns)
    engine = engine_for(options, settings.DEVICE)
    data = files.load(analysis.photo.file)
    places = marking.places_of(analysis.photo, options)
    other = marking.calibration_shot(analysis.photo, options)
    face = Box(*box) if box else None
    found = in_background(
        lambda: examine(data, engine, options, box=face, places=places, other=other)
    )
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
