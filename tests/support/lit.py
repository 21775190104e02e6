"""Frames of a chart, a card and skin of known colour, through a made-up camera."""

import frames
import numpy as np

from automation.vision import charts, colour

TRUE_CHART = colour.lab_to_light(charts.values_of("after-2014"))
SKIN_LAB = (45.0, 12.0, 19.0)
SKIN_ITA = colour.ita(SKIN_LAB)
CARD_PERCENT = round(100 * float(TRUE_CHART[charts.MID_GREY] @ colour.LUMINANCE), 1)
_CROSSTALK = np.array([(0.8, 0.1, 0.05), (0.15, 0.8, 0.15), (0.05, 0.1, 0.8)])


def camera(light, *, is_linear=False):
    """Underexposed and warm; unless linear, also with mixed channels and extra contrast."""
    light = np.asarray(light) * (0.75, 0.6, 0.45)
    return colour.from_linear(light if is_linear else (light @ _CROSSTALK).clip(0) ** 1.1)


def frame(skin=SKIN_LAB, **how):
    seen = camera(TRUE_CHART, **how), camera(colour.lab_to_light(skin), **how)
    return frames.frame(*seen, np.random.default_rng(0))


def paint(pixels, patch, fill, half=17):
    """Paint over the middle of a patch, counted from 0."""
    x, y = (45 + 40 * charts.CENTRES[patch]).astype(int)
    pixels[y - half : y + half, x - half : x + half] = fill
