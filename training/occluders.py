"""Draws what covers real faces: spectacles, sunglasses, eye bars, face masks and clutter.

Each function paints on a float RGB picture in place, and returns the pixels it covers.
"""

import cv2
import numpy as np
from numpy.random import Generator

from training.shapes import Array


def _polygon(shape: tuple[int, ...], landmarks: Array, outline: Array, width: float = 0) -> Array:
    """Coverage of an outline given in eye distances from between the eyes; a line if `width`."""
    left, right = landmarks[:2] @ (1, 1j)
    points = (left + right) / 2 + (outline @ (1, 1j)) * (right - left)
    fine = [np.rint(np.stack([points.real, points.imag], 1) * 3).astype(np.int32)]
    canvas = np.zeros((shape[0] * 3, shape[1] * 3), np.uint8)
    if width:
        cv2.polylines(canvas, fine, True, (255,), max(1, round(width * abs(right - left) * 3)))
    else:
        cv2.fillPoly(canvas, fine, (255,))
    small = cv2.resize(canvas, (shape[1], shape[0]), interpolation=cv2.INTER_AREA)
    return np.asarray(small / 255, np.float32)


def _paint(picture: Array, coverage: Array, colour: Array) -> None:
    picture += coverage[..., None] * (colour - picture)


def glasses(picture: Array, landmarks: Array, rng: Generator, *, dark: bool) -> Array:
    half_width = rng.uniform(0.36, 0.46)
    half_height = rng.uniform(0.27, 0.42) if dark else rng.uniform(0.19, 0.33)
    drop, roundness = rng.uniform(0.02, 0.12), rng.uniform(0.35, 1)
    turn = np.linspace(0, 2 * np.pi, 28, endpoint=False)
    lens = np.stack([np.cos(turn), np.sin(turn)], 1)
    lens = np.sign(lens) * np.abs(lens) ** roundness * (half_width, half_height)
    lens[:, 0] *= 1 - rng.uniform(0, 0.5) * lens[:, 1]
    thickness = rng.uniform(0.015, 0.09)
    lenses = np.zeros(picture.shape[:2], np.float32)
    frame = _polygon(picture.shape, landmarks, np.array([(-0.12, -0.04), (0.12, -0.04)]), thickness)
    for side in (-1, 1):
        outline = lens + np.array([side * (half_width + 0.09), drop])
        arm = np.array([(side * (2 * half_width + 0.09), -0.06), (side * 1.12, -0.08)])
        lenses += _polygon(picture.shape, landmarks, outline)
        frame += _polygon(picture.shape, landmarks, outline, thickness)
        frame += _polygon(picture.shape, landmarks, arm, thickness)
    lenses, frame = lenses.clip(0, 1), frame.clip(0, 1)
    if dark:
        glare = cv2.resize(rng.random((7, 7), np.float32) ** 3, picture.shape[1::-1])
        tint = rng.uniform(0, 45, 3) + glare[..., None] * rng.uniform(0, 110)
        _paint(picture, lenses * rng.uniform(0.75, 1), tint)
    else:
        _paint(picture, lenses * rng.uniform(0, 0.12), np.full(3, rng.uniform(60, 255)))
    shade = rng.uniform(5, 60) if rng.random() < 0.65 else rng.uniform(60, 200)
    _paint(picture, frame, shade * np.array([1, rng.uniform(0.7, 1), rng.uniform(0.55, 1)]))
    return np.maximum(lenses, frame) > 0.4


def eye_bar(picture: Array, landmarks: Array, rng: Generator) -> Array:
    reach, up, down = rng.uniform(0.8, 1.5), rng.uniform(0.13, 0.45), rng.uniform(0.13, 0.35)
    corners = np.array([(-reach, -up), (reach, -up), (reach, down), (-reach, down)])
    coverage = _polygon(picture.shape, landmarks, corners)
    _paint(picture, coverage, np.full(3, rng.choice([0, 0, 0, 20, 119, 255])))
    return coverage > 0.3


def face_mask(picture: Array, landmarks: Array, rng: Generator) -> Array:
    half = np.array([(0.15, 0.28), (0.55, 0.45), (1.05, 0.5), (0.95, 1.25), (0.45, 1.85)])
    outline = np.concatenate([half, half[::-1] * (-1, 1)]) + rng.normal(0, 0.04, (10, 2))
    coverage = _polygon(picture.shape, landmarks, outline)
    colours = np.array([(150, 190, 220), (235, 235, 235), (25, 25, 28), (90, 140, 130)])
    folds = cv2.resize(rng.uniform(0.8, 1.05, (20, 3)), picture.shape[1::-1])
    _paint(picture, coverage, rng.choice(colours) * folds[..., None])
    return coverage > 0.4


def clutter(picture: Array, landmarks: Array, rng: Generator) -> Array:
    """A cap, a sticker or a caption, in a colour that skin does not have."""
    centre = rng.uniform((-1, -1.4), (1, 1.6))
    corners = centre + np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)]) * rng.uniform(0.15, 0.6, 2)
    coverage = _polygon(picture.shape, landmarks, corners + rng.normal(0, 0.08, (4, 2)))
    _paint(picture, coverage, np.sort(rng.uniform(0, 255, 3))[[0, *rng.permutation([1, 2])]])
    return coverage > 0.4
