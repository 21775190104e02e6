"""Draws each stage of an analysis again, from what was stored. No network runs."""

from __future__ import annotations

from io import BytesIO

import numpy as np
from PIL import Image, ImageDraw

from automation.models import Analysis
from automation.vision import colour, geometry
from automation.vision.settings import ENOUGH
from ratings.reading import recipes
from ratings.reading.images import read_image
from ratings.storage import files

SIZE = 480
STAGES = {
    "original": "Original",
    "backdrop": "Backdrop",
    "corrected": "Corrected",
    "aligned": "Aligned crop",
    "skin": "Skin mask",
    "kept": "Kept by the Cb/Cr gate",
}
_LEFT_OUT = (36, 36, 36)


def stages_of(analysis: Analysis) -> list[str]:
    """The stages that an analysis reached."""
    result = analysis.result
    return list(STAGES)[: 1 if result is None else 3 if result.landmarks is None else 6]


def draw(analysis: Analysis, stage: str) -> bytes:
    picture, result = read_image(files.load(analysis.photo.file), ENOUGH), analysis.result
    image = picture.image
    if result and stage == "backdrop":
        image = _keep(image, _mask(analysis.backdrop_mask, image.size))
    elif result and stage != "original":
        image = recipes.apply_gains(image, result.gains)
    if result and result.landmarks and stage in ("aligned", "skin", "kept"):
        if stage != "aligned":
            skin = np.asarray(_mask(analysis.skin_mask, image.size)) > 0
            shown = skin & colour.passes_gate(np.asarray(image)) if stage == "kept" else skin
            image = _keep(image, Image.fromarray(shown))
        landmarks = np.array(result.landmarks) * picture.scale
        transform = geometry.align(landmarks)
        image = geometry.crop(image, transform, SIZE)
        if stage == "aligned":
            for x, y in geometry.apply(transform, landmarks) * SIZE:
                ImageDraw.Draw(image).circle((x, y), 4, "white", "black")
    image.thumbnail((SIZE, SIZE))
    return recipes.encode(image)


def _mask(png: bytes | memoryview | None, size: tuple[int, int]) -> Image.Image:
    mask = Image.open(BytesIO(png)) if png else Image.new("1", size)
    return mask.resize(size, Image.Resampling.NEAREST)


def _keep(image: Image.Image, mask: Image.Image) -> Image.Image:
    return Image.composite(image, Image.new("RGB", image.size, _LEFT_OUT), mask)
