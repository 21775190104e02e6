"""Puts a London photo before a mugshot's wall, under bad light. No network of ours takes part."""

from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from skimage import filters, morphology, segmentation

from automation.vision import colour
from automation.vision.settings import GREY_CARD

Pixels = NDArray[Any]


def london_backdrop(pixels: Pixels) -> Pixels:
    """The share of each pixel that is backdrop: what is smooth, and reached from either side."""
    lowest = pixels.min(2)
    could_be = (np.ptp(pixels, axis=2) < 14) & (lowest < 236)  # the sitters' shirts are whiter
    smooth = filters.sobel(filters.gaussian(pixels.mean(2), 2)) < 1.3
    smooth = morphology.isotropic_opening(smooth & could_be & (lowest > 110), 4)
    reached = segmentation.flood(smooth, (250, 60)) | segmentation.flood(
        smooth, (250, len(lowest) - 60)
    )
    near = morphology.isotropic_dilation(reached, 25) & could_be
    lightness = (lowest - 110.0) / 70
    return np.asarray(filters.gaussian(np.maximum(reached, near * lightness.clip(0, 1)), 0.8))


def on_grey_wall(pixels: Pixels, rng: Generator) -> Pixels:
    """The visit before a wall with a gradient and their own shadow, which averages 119."""
    share = london_backdrop(pixels)
    rows, columns = np.indices(share.shape) / len(share) - 0.5
    offset = (int(rng.integers(5, 30)), int(rng.choice([-1, 1]) * rng.integers(25, 60)))
    shadow = filters.gaussian(np.roll(1 - share, offset, (0, 1)) * (rows > -0.44), 12)
    wall = (1 + rng.uniform(-0.4, 0.4) * columns + rng.uniform(-0.3, 0.3) * rows) * (
        1 - 0.4 * shadow
    )
    wall = (wall * GREY_CARD / np.average(wall, weights=share))[..., None]
    wall = wall + rng.normal(0, 1.5, pixels.shape)
    return np.asarray(np.rint(pixels + share[..., None] * (wall - pixels)).clip(0, 255), np.uint8)


def relit(pixels: Pixels, gains: Pixels, stops: float) -> Pixels:
    """A colour cast and a change of exposure, in linear light."""
    return np.rint(colour.from_linear(colour.to_linear(pixels) * gains * 2**stops)).astype(np.uint8)
