"""Makes the pictures that browsers get, from a photo's pixels and a recipe."""

from __future__ import annotations

from collections.abc import Sequence
from io import BytesIO
from typing import TypedDict

import numpy as np
from PIL import Image, ImageDraw

from ratings.reading import light, srgb
from ratings.reading.images import Picture

LONG_SIDE = 1200


class Recipe(TypedDict, total=False):
    """Steps in this order. Positions are in pixels of the upright photo."""

    gains: Sequence[float]
    curves: light.Rows  # with `matrix`, a card's or a chart's correction
    matrix: light.Rows
    cover: Sequence[Sequence[float]]  # a polygon
    crop: Sequence[float]  # left, top, right, bottom
    turn: int  # degrees anticlockwise, in quarter turns


def apply_gains(image: Image.Image, gains: Sequence[float]) -> Image.Image:
    """Multiply each channel's 8-bit values, and clip at 255."""
    table = np.rint(np.outer(gains, np.arange(256))).clip(0, 255).astype(int)
    return image.point(table.ravel().tolist())


def is_corrected(recipe: Recipe) -> bool:
    return "gains" in recipe or "curves" in recipe


def correct(image: Image.Image, recipe: Recipe) -> Image.Image:
    """A new picture, in the recipe's colours."""
    if "curves" in recipe:
        return light.calibrate_image(image, recipe["curves"], recipe["matrix"])
    return apply_gains(image, recipe["gains"]) if "gains" in recipe else image.copy()


def render(picture: Picture, recipe: Recipe, long_side: int = LONG_SIDE) -> Image.Image:
    image = correct(picture.image, recipe)
    if picture.opaque:
        image = Image.composite(image, picture.image, picture.opaque)
    if "cover" in recipe:
        corners = [(x * picture.scale, y * picture.scale) for x, y in recipe["cover"]]
        # The surround's grey: black would make the skin beside it look lighter.
        ImageDraw.Draw(image).polygon(corners, srgb.SURROUND)
    if "crop" in recipe:
        left, top, right, bottom = (round(edge * picture.scale) for edge in recipe["crop"])
        image = image.crop((left, top, max(right, left + 1), max(bottom, top + 1)))
    image.thumbnail((long_side, long_side), Image.Resampling.LANCZOS)
    return image.rotate(recipe.get("turn", 0), expand=True)


def encode(image: Image.Image) -> bytes:
    """A JPEG that is tagged sRGB and says nothing else. It moves ITA by about 0.1 degrees."""
    bare = image.copy()
    bare.info = {}  # Pillow would carry a comment over
    output = BytesIO()
    bare.save(output, "JPEG", quality=95, subsampling=0, icc_profile=srgb.PROFILE)
    return output.getvalue()
