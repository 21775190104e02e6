"""Between sRGB levels and linear light, and the calibrations that work in linear light."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from PIL import Image

Floats = NDArray[np.float64]
Rows = Sequence[Sequence[float]]

DARKEST = 1e-4  # a third of level 1; stands in for black, which has no logarithm
_STEPS = 2**14 - 1  # enough that neighbouring dark levels stay apart
_BAND = 256  # rows of a picture at a time, to bound the memory


def _decode(value: Floats) -> Floats:
    return np.where(value > 0.04045, ((value + 0.055) / 1.055) ** 2.4, value / 12.92)


_LINEAR_LEVELS = _decode(np.linspace(0, 1, 256))


def to_linear(rgb: ArrayLike) -> Floats:
    """Linear light from 0 to 1."""
    if isinstance(rgb, np.ndarray) and rgb.dtype == np.uint8:
        return np.asarray(_LINEAR_LEVELS.take(rgb))
    return _decode(np.asarray(rgb, np.float64) / 255)


def from_linear(light: ArrayLike) -> Floats:
    value: Floats = np.asarray(light, np.float64).clip(0, 1)
    curved = np.where(value > 0.0031308, 1.055 * value ** (1 / 2.4) - 0.055, 12.92 * value)
    return np.asarray(255 * curved)


_ENCODED_STEPS = np.rint(from_linear(np.linspace(0, 1, _STEPS + 1))).astype(np.uint8)


def through_curves(rgb: ArrayLike, curves: Rows) -> Floats:
    """Linear light from (..., 3) sRGB levels, by one curve a channel.

    A curve is a quadratic in log-log, as its three coefficients, highest first, and the lowest and
    highest log light that it was fitted on. Beyond those it runs straight on, so it never turns.
    """
    if isinstance(rgb, np.ndarray) and rgb.dtype == np.uint8:
        return np.asarray(_look_up(_tables(curves), rgb))
    square, slope, constant, low, high = np.transpose(curves)
    seen = np.log(to_linear(rgb).clip(DARKEST))
    inside = seen.clip(low, high)
    curved = (square * inside + slope) * inside + constant
    return np.asarray(np.exp(curved + (2 * square * inside + slope) * (seen - inside)))


def _tables(curves: Rows) -> Floats:
    """(3, 256): each channel's light at each level."""
    return through_curves(np.arange(256.0)[:, None].repeat(3, 1), curves).T


def _look_up(tables: NDArray[Any], rgb: NDArray[Any]) -> NDArray[Any]:
    return np.stack([tables[channel].take(rgb[..., channel]) for channel in range(3)], -1)


def calibrate(rgb: ArrayLike, curves: Rows, matrix: Rows) -> Floats:
    """(..., 3) sRGB levels through the curves and then a 3 x 3 matrix, as unrounded levels."""
    return from_linear(through_curves(rgb, curves) @ np.asarray(matrix))


def calibrate_image(image: Image.Image, curves: Rows, matrix: Rows) -> Image.Image:
    """`calibrate` for a whole RGB picture, by look-up tables."""
    tables = _tables(curves).astype(np.float32)
    mixing = np.asarray(matrix, np.float32) * _STEPS
    pixels = np.array(image)
    for top in range(0, image.height, _BAND):
        band = pixels[top : top + _BAND]
        light = _look_up(tables, band)
        band[:] = _ENCODED_STEPS.take((light @ mixing + 0.5).clip(0, _STEPS).astype(np.uint16))
    return Image.fromarray(pixels)
