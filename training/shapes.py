"""Which points of the London outlines and of MediaPipe's mesh bound each part of a face."""

from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from automation.vision.parts import Part

Array = NDArray[Any]


def _points(text: str) -> list[int]:
    """Expand "1 5-3" to [1, 5, 4, 3]."""
    points: list[int] = []
    for word in text.split():
        first, _, last = word.partition("-")
        start, end = int(first), int(last or first)
        step = 1 if end >= start else -1
        points += range(start, end + step, step)
    return points


OUTLINE_FACE = _points("109 185 110 186 111 125-133 114 188 113 187 112 144-134")
OUTLINE_PARTS = {
    Part.EYES: [_points("18-22 30-28"), _points("23-27 33-31")],
    Part.BROWS: [_points("71-76 84 83"), _points("77-82 86 85")],
    Part.LIPS: [_points("87-93 108-104")],
}
MESH_FACE = _points(
    "10 338 297 332 284 251 389 356 454 323 361 288 397 365 379 378 400 377 "
    "152 148 176 149 150 136 172 58 132 93 234 127 162 21 54 103 67 109"
)
MESH_NOSE = _points("168 417 412 437 429 358 327 326 2 97 98 129 209 217 188 193")
MESH_PARTS = {
    Part.EYES: [
        _points("33 246 161-157 173 133 155-153 145 144 163 7"),
        _points("263 466 388-384 398 362 382-380 374 373 390 249"),
    ],
    Part.BROWS: [
        _points("70 63 105 66 107 55 65 52 53 46"),
        _points("300 293 334 296 336 285 295 282 283 276"),
    ],
    Part.LIPS: [_points("61 185 40 39 37 0 267 269 270 409 291 375 321 405 314 17 84 181 91 146")],
}


def read_outline(path: Path) -> Array:
    return np.loadtxt(path, delimiter=",", skiprows=1)


def mesh_landmarks(mesh: Array) -> Array:
    return np.array([mesh[[33, 133]].mean(0), mesh[[362, 263]].mean(0), *mesh[[1, 61, 291]]])


def fill(canvas: Array, polygon: Array, value: int = 1) -> Array:
    """Fill a polygon given in continuous coordinates."""
    cv2.fillPoly(canvas, [np.rint((polygon - 0.5) * 16).astype(np.int32)], (value,), shift=4)
    return canvas


def warp(picture: Array, transform: Array, size: tuple[int, int], **options: Any) -> Array:
    """Warp by a 3 x 3 matrix on continuous coordinates; OpenCV counts from pixel centres."""
    matrix = transform[:2].copy()
    matrix[:, 2] += matrix[:, :2].sum(1) / 2 - 0.5
    return np.asarray(cv2.warpAffine(picture, matrix, size, **options))
