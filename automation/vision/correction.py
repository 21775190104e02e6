"""Measures the backdrop, and works out the gains that correct a photo's colour."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from PIL import Image

from automation.vision import colour
from automation.vision.result import Triple
from automation.vision.settings import Settings
from ratings.reading.images import Picture

GRID = 96
MIN_SHARE = 0.05
# Mugshot walls have shadows and casts, and must pass. Rooms, flags and blue cloths must not.
MAX_LIGHTNESS_SPREAD = 20.0  # standard deviation of L*
MAX_CHROMA_SPREAD = 6.5  # root mean square distance in a* and b*
MAX_TEXTURE = 2.5  # mean step in L* between neighbours
MAX_CHANNEL_RATIO = 1.7
STRONG_GAIN, STRONG_CAST = 1.4, 1.3


@dataclass(frozen=True)
class Backdrop:
    mask: Image.Image
    mean: Triple | None
    problem: str | None  # a flag, if it cannot be corrected by


def measure_backdrop(picture: Picture, chance: Image.Image) -> Backdrop:
    """`chance` is the engine's belief, from 0 to 255, that each place is backdrop."""
    size = (GRID, GRID)
    mask = np.asarray(chance.resize(size, Image.Resampling.BILINEAR)) > 200
    if picture.opaque:
        mask &= np.asarray(picture.opaque.resize(size, Image.Resampling.BOX)) == 255
    # Cells beside the person hold stray hair.
    padded = np.pad(mask, 1, "edge")
    mask &= padded[:-2, 1:-1] & padded[2:, 1:-1] & padded[1:-1, :-2] & padded[1:-1, 2:]
    shown = Image.fromarray(mask)
    if mask.mean() < MIN_SHARE:
        return Backdrop(shown, None, "missing_backdrop")

    cells = np.asarray(picture.image.resize(size, Image.Resampling.BOX, reducing_gap=1.5))
    pixels = cells[mask]
    mean = pixels.mean(0)
    lab = colour.to_lab(pixels)
    lightness = np.full(size, np.nan)
    lightness[mask] = lab[:, 0]
    steps = np.abs(np.concatenate([np.diff(lightness, axis=axis).ravel() for axis in (0, 1)]))
    steps = steps[np.isfinite(steps)]

    problem = None
    if (
        lab[:, 0].std() > MAX_LIGHTNESS_SPREAD
        or np.sqrt(lab[:, 1:].var(0).sum()) > MAX_CHROMA_SPREAD
        or steps.sum() > MAX_TEXTURE * len(steps)
    ):
        problem = "busy_backdrop"
    elif mean.max() < 20 or (pixels >= 254).mean(0).max() > 0.5:
        problem = "clipped_backdrop"
    elif mean.max() > MAX_CHANNEL_RATIO * mean.min():
        problem = "coloured_backdrop"
    red, green, blue = mean.round(2).tolist()
    return Backdrop(shown, (red, green, blue), problem)


def choose_gains(backdrop: Backdrop, settings: Settings) -> tuple[Triple | None, list[str]]:
    """The gains for red, green and blue, or None to leave the photo as it is; and flags."""
    if settings.correction == "none":
        return None, []
    if backdrop.problem or backdrop.mean is None:
        return None, [str(backdrop.problem)]
    target = settings.target if settings.correction == "grey" else sum(backdrop.mean) / 3
    red, green, blue = (round(target / level, 4) for level in backdrop.mean)
    low, high = min(red, green, blue), max(red, green, blue)
    strong = high > STRONG_GAIN or low < 1 / STRONG_GAIN or high / low > STRONG_CAST
    return (red, green, blue), ["strong_correction"] if strong else []
