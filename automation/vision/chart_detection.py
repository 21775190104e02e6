"""Proposes places for a colour chart with OpenCV's detector, from the optional "charts" extra."""

from __future__ import annotations

from collections.abc import Iterator
from importlib.util import find_spec
from itertools import product

import numpy as np
from PIL import Image, ImageOps

from automation.vision import charts
from automation.vision.geometry import Floats
from ratings.reading.images import Picture

_SIDE = 1000  # the short side to scan at; the detector misses patches under about 25 pixels
_MOST_ASPECT = 3


def is_installed() -> bool:
    return find_spec("cv2") is not None


def candidates(picture: Picture) -> Iterator[Floats]:
    """The centres of patches 1, 6, 24 and 19, trying harder each time. Only a fit confirms them."""
    image = picture.image
    # The detector enlarges a photo by its short side, which for a strip would fill the memory.
    if not is_installed() or max(image.size) > 8 * min(image.size):
        return
    brightened = ImageOps.autocontrast(image, 0.5).point(lambda level: round(16 * level**0.5))
    for side, view, is_mirrored in (
        (_SIDE, image, False),
        (_SIDE, brightened, False),
        (_SIDE, image, True),
        (2 * _SIDE, image, False),
    ):
        scale = min(side / min(view.size), _MOST_ASPECT * side / max(view.size))
        size = (round(view.width * scale), round(view.height * scale))
        scaled = view.resize(size, Image.Resampling.BILINEAR)
        for corners in _detect(ImageOps.mirror(scaled) if is_mirrored else scaled):
            if is_mirrored:
                corners[:, 0] = size[0] - corners[:, 0]
            if charts.is_quadrilateral(corners):
                yield _centred(image, corners * image.size / size) * picture.size / image.size


def _detect(image: Image.Image) -> list[Floats]:
    import cv2

    detector = cv2.mcc.CCheckerDetector.create()
    detector.setColorChartType(cv2.mcc.MCC24)
    try:
        if not detector.process(np.ascontiguousarray(np.asarray(image)[..., ::-1])):
            return []
    except cv2.error:  # its assertions fail on some pictures with no chart
        return []
    return [
        np.reshape(found.getColorCharts(), (-1, 4, 2)).mean(1, float)[charts.CORNER_PATCHES]
        for found in detector.getListColorChecker()
    ]


def _centred(image: Image.Image, corners: Floats) -> Floats:
    """Nudge the corners until each patch is evenest. The detector's can be half a patch out."""
    levels = np.sqrt(np.asarray(image, np.float32))
    steps = np.linspace(-0.38, 0.38, 7)
    spots = charts.CENTRES[:, None] + np.array(list(product(steps, steps)))

    def unevenness(some: Floats) -> float:
        if not charts.is_quadrilateral(some):
            return np.inf
        x, y = charts.project(spots, some).clip(0, np.subtract(image.size, 1)).astype(int).T
        return float(levels[y, x].std(0).mean())

    moves = np.concatenate([np.eye(8), -np.eye(8)]).reshape(16, 4, 2) * charts.pitch_of(corners)
    for share in (0.2, 0.1, 0.05):
        for _ in range(8):
            best = min([corners, *(corners + share * moves)], key=unevenness)
            if best is corners:
                break
            corners = best
    return corners
