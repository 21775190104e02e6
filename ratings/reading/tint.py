"""Tells a photo in colour from a grey one, and from a grey one that has been tinted."""

import numpy as np
from PIL import Image, ImageFilter

# Bounds on `own_colour`. Real faces give over 1.7, and over 1.1 at half their saturation.
TONED, NEARLY_TONED = 1.1, 1.5

_SIDE = 96
_STEPS = 13  # of lightness, between which a tint may change


def is_greyscale(image: Image.Image) -> bool:
    sample = np.asarray(image.resize((48, 48), Image.Resampling.NEAREST), np.int16)
    chroma = np.abs(sample[..., 0] - sample[..., 1]) + np.abs(sample[..., 1] - sample[..., 2])
    # A little slack, for the rounding of JPEG and of colour profiles.
    return bool(np.count_nonzero(chroma > 3) < 3)


def own_colour(face: Image.Image) -> float:
    """How much of a face's colour its lightness does not explain; JPEG's noise gives up to 1.

    In sepia, a toned print or a scanned grey one, lightness alone tells each pixel's colour. In a
    colour photo, lips, eyes and cheeks differ at one lightness. Bare skin or a wall need not.
    """
    small = face.resize((_SIDE, _SIDE), Image.Resampling.BOX)
    red, green, blue = np.asarray(small, float).reshape(-1, 3).T
    luma = 0.299 * red + 0.587 * green + 0.114 * blue
    chroma = np.stack([0.564 * (blue - luma), 0.713 * (red - luma)], 1)  # JPEG's Cb and Cr
    contrast = np.ptp(np.percentile(luma, [1, 99]))

    # JPEG smears colour across edges, so only the smoother parts are judged.
    grey = small.convert("L")
    lightest, darkest = grey.filter(ImageFilter.MaxFilter()), grey.filter(ImageFilter.MinFilter())
    edges = np.asarray(lightest) - np.asarray(darkest)
    smooth = edges.ravel() <= max(np.percentile(edges, 60), 0.15 * contrast)
    luma, chroma = luma[smooth], chroma[smooth]

    steps, spacing = np.linspace(luma.min(), luma.max() + 1, _STEPS, retstep=True)
    shares = np.maximum(0, 1 - np.abs(luma[:, None] - steps) / spacing)
    tint = shares @ np.linalg.lstsq(shares, chroma)[0]
    unexplained = np.percentile(np.hypot(*(chroma - tint).T), 98)
    # Dim light shrinks colour and contrast together. A bound in levels alone would take the
    # colour from the darkest faces first.
    noise = 0.008 * contrast + 0.05 * np.percentile(np.hypot(*chroma.T), 98)
    return float(unexplained / max(noise, 0.01))
