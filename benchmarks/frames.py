"""Simulated photos: a chart and a grey card beside skin, and lesions on London cheeks."""

import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from PIL import Image

from automation.vision import charts, colour

Pixels = NDArray[Any]

# Where things are in a frame of 480 x 360.
CORNERS = (45, 45, 245, 45, 245, 165, 45, 165)
CARD = (40, 230, 120, 90)
SKIN = (310, 40, 140, 280)


@dataclass(frozen=True)
class Capture:
    """What one camera recorded under one light."""

    light: str
    patches: Pixels  # (24, 3)
    skins: Pixels  # (21, 3)


def captures(folder: Path) -> list[Capture]:
    seen: dict[tuple[str, str], dict[str, list[list[float]]]] = defaultdict(
        lambda: defaultdict(list)
    )
    with (folder / "captures.csv").open() as file:
        for row in csv.DictReader(file):
            seen[row["camera"], row["light"]][row["kind"]].append([float(row[c]) for c in "rgb"])
    return [
        Capture(light, np.array(found["patch"]), np.array(found["skin"]))
        for (_, light), found in seen.items()
    ]


def true_angles(folder: Path) -> list[float]:
    with (folder / "skins.csv").open() as file:
        return [float(row["ita"]) for row in csv.DictReader(file)]


def frame(patches: Pixels, skin: Pixels, rng: Generator) -> Pixels:
    """The chart, a card of its middle grey, and skin, on a dark cloth, with a sensor's noise."""
    pixels = np.full((360, 480, 3), 60, np.float32)
    pixels[15:195, 15:275] = 18
    for (column, row), patch in zip(charts.CENTRES.astype(int), patches, strict=True):
        x, y = CORNERS[0] + 40 * column, CORNERS[1] + 40 * row
        pixels[y - 17 : y + 17, x - 17 : x + 17] = patch
    for (x, y, width, height), fill in ((CARD, patches[charts.MID_GREY]), (SKIN, skin)):
        pixels[y : y + height, x : x + width] = fill
    pixels += 1.5 * rng.standard_normal(pixels.shape, np.float32)
    return np.rint(pixels).clip(0, 255).astype(np.uint8)


def cheek(photo: Path) -> Pixels:
    """A square under a London sitter's eye, beside the nose."""
    outline = photo.parents[1] / "outlines" / f"{photo.stem}.csv"
    pupil, other = np.loadtxt(outline, delimiter=",", skiprows=1)[:2]
    unit = other[0] - pupil[0]
    left, top, side = round(pupil[0] - 0.27 * unit), round(pupil[1] + 0.3 * unit), round(0.4 * unit)
    return np.asarray(Image.open(photo).convert("RGB"))[top : top + side, left : left + side]


LESIONS = {  # what each does to the light in red, green and blue
    "brown": (0.45, 0.35, 0.3),
    "red": (0.95, 0.55, 0.6),
    "pale": (1.7, 1.9, 2.1),
}


def with_lesion(skin: Pixels, kind: str, rng: Generator) -> Pixels:
    """A soft-edged lesion over a fifth of a square of skin, a spot of glare, and three hairs."""
    rows, columns = (np.indices(skin.shape[:2]) + 0.5) / len(skin)

    def disc(x: float, y: float, area: float) -> Pixels:
        beyond = np.hypot(columns - x, rows - y) - np.sqrt(area / np.pi)
        return np.asarray((0.5 - beyond / 0.04).clip(0, 1)[..., None])

    x, y = rng.uniform(0.26, 0.74, 2)
    light = colour.to_linear(skin) * (1 + disc(x, y, 0.2) * np.subtract(LESIONS[kind], 1))
    light += 0.6 * disc(0.87 if x < 0.5 else 0.13, rng.uniform(0.2, 0.8), 0.04)
    for start, slope in rng.uniform((0, -0.5), (1, 0.5), (3, 2)):
        light[np.abs(rows - start - slope * columns) < 0.01] *= 0.2
    return np.rint(colour.from_linear(light)).astype(np.uint8)
