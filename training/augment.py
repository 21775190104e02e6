"""Turns a labelled portrait into the pictures that the network meets in use."""

from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image

from automation.vision import geometry
from automation.vision.parts import Part
from training import occluders, shapes
from training.shapes import Array

View = Literal["scene", "box", "aligned"]


@dataclass
class Example:
    name: str
    pyramid: list[Array]  # RGB and person matte, at full, half and quarter size
    labels: Array
    landmarks: Array
    outlined: bool

    @classmethod
    def load(cls, path: Path) -> "Example":
        saved = np.load(path)
        labels = saved["labels"]
        face = (labels != Part.BACKDROP) & (labels != Part.REST)
        # Sharpened, so that a swapped backdrop leaves little halo of the old one.
        matte = np.where(face, 255, (saved["person"] * 3.0 - 290).clip(0, 255)).astype(np.uint8)
        full = np.dstack([np.asarray(Image.open(str(saved["photo"])).convert("RGB")), matte])
        pyramid = [
            cv2.resize(full, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
            for scale in (1, 0.5, 0.25)
        ]
        return cls(path.stem, pyramid, labels, saved["landmarks"], bool(saved["outlined"]))


def _framing(example: Example, view: View, rng: Generator) -> Array:
    """A transform from the photo to the unit square."""
    if view == "scene":
        zoom, shift, roll, stretch = np.exp(rng.uniform(-0.4, 0.85)), 0.12, rng.normal(0, 6), 0.2
        if rng.random() < 0.1:
            roll = rng.choice([90, -90, 180, 25, -25])
    elif view == "box":
        zoom, shift, roll, stretch = np.exp(rng.normal(0, 0.18)), 0.06, rng.normal(0, 17), 0.05
    else:
        zoom, shift, roll, stretch = np.exp(rng.normal(0, 0.07)), 0.02, rng.normal(0, 4), 0.06
    centre = rng.normal(0.5, shift, 2)
    jitter = geometry.square((centre[0], centre[1]), zoom, roll)
    wider = np.exp(rng.normal(0, stretch)) * rng.choice([-1, 1])
    squash = np.array([[wider, 0, 0.5 - wider / 2], [0, 1, 0], [0, 0, 1]])
    return squash @ jitter @ geometry.align(example.landmarks)


def _field(size: int, cells: int, rng: Generator) -> Array:
    """Smooth noise around zero, of shape (size, size, 1)."""
    noise = rng.standard_normal((cells, cells), np.float32)
    return cv2.resize(noise, (size, size), interpolation=cv2.INTER_CUBIC)[..., None]


def _backdrop(matte: Array, others: list[Example], rng: Generator) -> Array:
    size, kind = len(matte), rng.random()
    if kind < 0.25:
        corner = others[rng.integers(len(others))].pyramid[0][:130, :, :3]
        corner = corner[:, :110] if rng.random() < 0.5 else corner[:, -110:]
        return cv2.resize(np.rot90(corner, int(rng.integers(4))), (size, size)).astype(np.float32)
    if kind < 0.75:
        colour = rng.uniform(50, 235) * np.exp(rng.normal(0, 0.04, 3))
    elif kind < 0.85:
        colour = rng.uniform(70, 235) * np.array([1, rng.uniform(0.7, 0.9), rng.uniform(0.5, 0.75)])
    else:
        colour = rng.uniform(10, 245, 3)
    wall = colour.astype(np.float32) * (1 + rng.uniform(0, 0.16) * _field(size, 3, rng))
    if rng.random() < 0.15:  # a mugshot's height chart
        wall[rng.integers(8) :: rng.integers(8, 24)] *= rng.uniform(0.3, 0.8)
    if rng.random() < 0.5:
        offset = np.array([[1, 0, rng.normal(0, size / 12)], [0, 1, rng.uniform(0, size / 12)]])
        shadow = cv2.warpAffine(matte, offset, (size, size))
        shadow = cv2.GaussianBlur(shadow, (0, 0), rng.uniform(0.6, 5))
        wall *= 1 - rng.uniform(0.1, 0.55) * shadow[..., None]
    return wall


def _cover(picture: Array, labels: Array, landmarks: Array, rng: Generator) -> None:
    kind = rng.random()
    if kind < 0.08:
        worn = occluders.glasses(picture, landmarks, rng, dark=False)
        covered = worn & (labels != Part.EYES) & (labels != Part.BROWS)
    elif kind < 0.16:
        covered = occluders.glasses(picture, landmarks, rng, dark=True)
    elif kind < 0.23:
        covered = occluders.eye_bar(picture, landmarks, rng)
    elif kind < 0.26:
        covered = occluders.face_mask(picture, landmarks, rng)
    elif kind < 0.30:
        covered = occluders.clutter(picture, landmarks, rng)
    else:
        return
    labels[covered] = Part.REST


def _mistreat(picture: Array, rng: Generator) -> Array:
    """Casts, bad exposure, uneven light, blur, noise and heavy JPEG."""
    size = len(picture)
    if rng.random() < 0.75:
        grey = picture.mean(2, keepdims=True)
        picture = grey + (picture - grey) * np.float32(rng.uniform(0.45, 1.35))
        stops = rng.uniform(-1.3, 0) if rng.random() < 0.3 else rng.normal(0, 0.22)
        gains = (np.exp(rng.normal(0, 0.08, 3)) * 2**stops).astype(np.float32)
        picture = picture * gains * (1 + rng.uniform(0, 0.2) * _field(size, 3, rng))
        picture = 255 * (picture.clip(0, 255) / 255) ** np.float32(np.exp(rng.normal(0, 0.22)))
    if rng.random() < 0.25:
        picture = cv2.GaussianBlur(picture, (0, 0), rng.uniform(0.4, 1.5))
    if rng.random() < 0.3:
        picture = picture + rng.uniform(1, 6) * rng.standard_normal(picture.shape, np.float32)
    pixels = picture.clip(0, 255).astype(np.uint8)
    if rng.random() < 0.2:
        _, jpeg = cv2.imencode(".jpg", pixels, [cv2.IMWRITE_JPEG_QUALITY, int(rng.uniform(35, 90))])
        pixels = np.asarray(cv2.imdecode(jpeg, cv2.IMREAD_COLOR))
    return pixels


def augment(
    example: Example, view: View, size: int, others: list[Example], rng: Generator
) -> tuple[Array, Array, Array]:
    """A picture (size, size, 3), its labels, and its landmarks as shares of the side."""
    framing = _framing(example, view, rng)
    to_picture = geometry.scaling(size) @ framing
    level = int(np.clip(np.log2(geometry.side_of(framing) / size), 0, 2))
    from_level = to_picture @ geometry.scaling(2**level)
    layers = shapes.warp(
        example.pyramid[level], from_level, (size, size), borderMode=cv2.BORDER_REPLICATE
    ).astype(np.float32)
    picture, matte = layers[..., :3].copy(), layers[..., 3] / 255
    labels = shapes.warp(
        example.labels,
        to_picture,
        (size, size),
        flags=cv2.INTER_NEAREST,
        borderMode=cv2.BORDER_REPLICATE,
    )
    landmarks = geometry.apply(to_picture, example.landmarks)
    if np.linalg.det(framing) < 0:
        landmarks = landmarks[[1, 0, 2, 4, 3]]

    if rng.random() < 0.3:  # darker skin, which the photos have too little of
        darker = 255 * (picture / 255) ** np.float32(rng.uniform(1, 1.5)) * rng.uniform(0.4, 0.9)
        picture += matte[..., None] * (darker - picture)
    empty = view != "aligned" and rng.random() < 0.04
    if empty:
        matte[:], labels[:], landmarks[:] = 0, Part.BACKDROP, np.nan
    if empty or rng.random() < (0.6 if view == "scene" else 0.4):
        picture += (1 - matte[..., None]) * (_backdrop(matte, others, rng) - picture)
    if not empty:
        _cover(picture, labels, landmarks, rng)
    pixels = _mistreat(picture, rng)

    if view != "scene" and not empty and rng.random() < 0.2:  # a tight crop, padded as in use
        margins = (rng.uniform(0, (0.24, 0.3, 0.24, 0.16)) * size).astype(int)
        outside = np.ones((size, size), bool)
        outside[margins[1] : size - margins[3], margins[0] : size - margins[2]] = False
        pixels[outside], labels[outside] = geometry.PADDING, Part.BACKDROP
    return pixels, labels, landmarks / size
