"""Colour arithmetic on arrays of shape (..., 3), in sRGB from 0 to 255 with a D65 white."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]

# IEC 61966-2-1.
_TO_XYZ = np.array(
    [[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]]
)
_WHITE = np.array([0.95047, 1.0, 1.08883])
_KNEE = 6 / 29

CB_RANGE, CR_RANGE = (77, 127), (136, 173)


def _decode(value: Floats) -> Floats:
    return np.where(value > 0.04045, ((value + 0.055) / 1.055) ** 2.4, value / 12.92)


_LINEAR_LEVELS = _decode(np.linspace(0, 1, 256))


def to_linear(rgb: ArrayLike) -> Floats:
    """Linear light from 0 to 1."""
    if isinstance(rgb, np.ndarray) and rgb.dtype == np.uint8:
        return np.asarray(_LINEAR_LEVELS.take(rgb))
    return _decode(np.asarray(rgb, np.float64) / 255)


def from_linear(light: ArrayLike) -> Floats:
    value = np.asarray(light, np.float64).clip(0, 1)
    return 255 * np.where(value > 0.0031308, 1.055 * value ** (1 / 2.4) - 0.055, 12.92 * value)


def luminance(rgb: ArrayLike) -> float:
    """CIE Y of one colour, with white at 1."""
    return float(to_linear(rgb) @ _TO_XYZ[1])


def to_lab(rgb: ArrayLike) -> Floats:
    """CIELAB under D65. Pillow's LAB mode is D50, which gives other angles."""
    xyz = to_linear(rgb) @ _TO_XYZ.T / _WHITE
    curved = np.where(xyz > _KNEE**3, np.cbrt(xyz), xyz / (3 * _KNEE**2) + 4 / 29)
    x, y, z = np.moveaxis(curved, -1, 0)
    return np.stack([116 * y - 16, 500 * (x - y), 200 * (y - z)], -1)


def ita(lab: ArrayLike) -> float:
    """The individual typology angle of one colour, in degrees. Past 90 either way if b* < 0."""
    lightness, _, b = np.asarray(lab)
    return float(np.degrees(np.arctan2(lightness - 50, b)))


def hue(lab: ArrayLike) -> float:
    """The hue angle of one colour, in degrees: 0 is red and 90 yellow (Thong et al. 2023)."""
    _, a, b = np.asarray(lab)
    return float(np.degrees(np.arctan2(b, a)) % 360)


def passes_gate(rgb: NDArray[Any]) -> NDArray[np.bool_]:
    """The paper's test for skin colour, on rounded full-range (JPEG) YCbCr."""
    red, green, blue = (rgb[..., channel].astype(np.int32) for channel in range(3))
    # In millionths, so that rounding at the bounds is exact and the same on every machine.
    cb = 128_500_000 - 168_736 * red - 331_264 * green + 500_000 * blue
    cr = 128_500_000 + 500_000 * red - 418_688 * green - 81_312 * blue
    inside = (cb >= CB_RANGE[0] * 10**6) & (cb < (CB_RANGE[1] + 1) * 10**6)
    return inside & (cr >= CR_RANGE[0] * 10**6) & (cr < (CR_RANGE[1] + 1) * 10**6)
