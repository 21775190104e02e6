"""Greycard's automated skin-tone rating, with no database and no Django set-up.

>>> import greycard
>>> result = greycard.rate("face.jpg", correction="balance")
>>> result.type, result.ita, result.flags
"""

from __future__ import annotations

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from automation.vision.engine import load_engine
from automation.vision.geometry import Box
from automation.vision.ranges import Ranges, parse_ranges
from automation.vision.result import FLAGS, Result
from automation.vision.settings import GREY_CARD, Settings
from ratings.errors import GreycardError
from ratings.reading import images
from ratings.stats.fusion import Consensus, fuse

__all__ = [
    "FLAGS",
    "Consensus",
    "GreycardError",
    "Ranges",
    "Result",
    "Settings",
    "fuse",
    "parse_ranges",
    "rate",
]
__version__ = "0.1.0"


def rate(
    photo: str | os.PathLike[str] | bytes | NDArray[Any],
    *,
    correction: str = "none",
    target: int = GREY_CARD,
    engine: str = "builtin",
    ranges: str | Ranges = "paper",
    strict: bool = False,
    cropped: bool = False,
    box: Sequence[float] | None = None,
    device: str = "cpu",
    models: str | os.PathLike[str] | None = None,
) -> Result:
    """Rate the largest face in a file, a file's bytes, or an array of 8-bit sRGB pixels.

    A photo that cannot be rated gives a Result whose `status` says why. A mistake in the
    arguments, a missing file or missing weights raise GreycardError.
    """
    from automation.vision.pipeline import examine  # loads dlib

    if box is not None and (cropped or len(box) != 4):
        raise GreycardError("Give a box as x, y, width and height, and not together with cropped.")
    faces = "cropped" if cropped else "detect" if box is None else "boxes"
    settings = Settings(correction, target, engine, faces, strict)
    cuts = parse_ranges(ranges) if isinstance(ranges, str) else ranges
    networks = load_engine(engine, device, Path(models) if models else None)
    try:
        source = _source(photo)
    except images.ImageError as error:
        return Result(error.status, str(error), ranges=cuts, settings=settings)
    return examine(source, networks, settings, cuts, None if box is None else Box(*box)).result


def _source(photo: object) -> bytes | images.Picture:
    if isinstance(photo, bytes):
        return photo
    if isinstance(photo, str | os.PathLike):
        if not Path(photo).is_file():
            raise GreycardError(f"There is no file {photo}.")
        return images.read_file(Path(photo))
    if not isinstance(photo, np.ndarray):
        raise GreycardError(f"Give a path, bytes or a NumPy array, not {type(photo).__name__}.")
    has_shape = photo.ndim == 2 or (photo.ndim == 3 and photo.shape[2] in (3, 4))
    if photo.dtype != np.uint8 or not has_shape or not photo.size:
        raise GreycardError(
            "An array must be uint8 RGB or RGBA of shape (height, width, channels), not"
            f" {photo.dtype} of shape {photo.shape}."
        )
    return images.from_pixels(Image.fromarray(photo))
