"""Makes the default exemplars and the demo photos: averaged faces of nobody.

Each composite warps many London faces of like tone to their mean outline, averages them, and is
then shifted to the ITA that it should have. No composite is ever used in training.
"""

import argparse
import csv
from dataclasses import dataclass
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from PIL import Image
from skimage.transform import PiecewiseAffineTransform

import greycard
from automation.vision import colour
from automation.vision.settings import GREY_CARD
from ratings.reading import recipes
from training import shapes
from training.shapes import Array

WIDTH, HEIGHT = 400, 500
EYE_HEIGHT, EYE_DISTANCE = 240, 116
# The middle of each of the paper's ranges. I and VI are open-ended, and are given the same width.
MIDDLES = (62.5, 37.5, 12.5, -12.5, -37.5, -62.5)
SUBJECTS = 24
CASTS = {
    "neutral": (1, 1, 1),
    "warm": (1.2, 1, 0.78),
    "cool": (0.84, 1, 1.2),
    "green": (0.9, 1.1, 0.88),
}


@dataclass
class Sitter:
    layers: Array  # linear RGB times the matte, then the matte; in the frame, eyes level
    outline: Array
    ita: float
    jaw: float  # jaw width over eye distance; grouping by it keeps composites distinct


def load_sitter(photo: Path, outline: Array, trace: Path, ita: float) -> Sitter:
    pixels = np.asarray(Image.open(photo).convert("RGB"))
    person = np.load(trace)["person"].astype(np.float32) / 255
    light = colour.to_linear(pixels).astype(np.float32)
    matte = _matte(light, person)
    left, right = outline[:2] @ (1, 1j)
    factor = EYE_DISTANCE / (right - left)
    shift = complex(WIDTH / 2, EYE_HEIGHT) - factor * (left + right) / 2
    to_frame = np.array(
        [[factor.real, -factor.imag, shift.real], [factor.imag, factor.real, shift.imag], [0, 0, 1]]
    )
    # Take away the share of the old backdrop that shows through hair, so it leaves no halo.
    foreground = (light - (1 - matte) * _old_backdrop(light, person)).clip(0, 1) * (matte > 0)
    layers = shapes.warp(
        np.dstack([foreground, matte]),
        to_frame,
        (WIDTH, HEIGHT),
        flags=cv2.INTER_CUBIC,
        borderMode=cv2.BORDER_REPLICATE,
    )
    points = outline @ to_frame[:2, :2].T + to_frame[:2, 2]
    face = points[shapes.OUTLINE_FACE]
    return Sitter(layers, points, ita, float(np.ptp(face[face[:, 1] > EYE_HEIGHT + 90, 0])))


def _old_backdrop(light: Array, person: Array) -> Array:
    clear = cv2.erode((person < 0.05).astype(np.float32), np.ones((25, 25), np.uint8))[..., None]
    spread = cv2.GaussianBlur(np.dstack([light * clear, clear]), (0, 0), 30)
    return spread[..., :3] / (spread[..., 3:] + 1e-6)


def _matte(light: Array, person: Array) -> Array:
    """MediaPipe's matte is coarse, so near its edge the difference from the backdrop decides."""
    relative = light / (_old_backdrop(light, person) + 1e-6)
    darkness = 1 - relative.mean(2)
    # Pale skin is nearly as bright as the wall. Taken for half wall, it would come out dark.
    redness = 1 - relative[..., 2] / (relative[..., 0] + 1e-6)
    inside = cv2.GaussianBlur(cv2.erode(person, np.ones((21, 21), np.uint8)), (0, 0), 2)
    near = cv2.dilate(person, np.ones((31, 31), np.uint8))
    keyed = np.maximum((darkness - 0.06) / 0.6, (redness - 0.06) / 0.25).clip(0, 1) * (near > 0.5)
    return np.maximum(inside, keyed)[..., None].astype(np.float32)


def _with_frame(outline: Array) -> Array:
    across, down = np.meshgrid(np.linspace(-40, WIDTH + 40, 4), np.linspace(-40, HEIGHT + 160, 5))
    border = np.ones(across.shape, bool)
    border[1:-1, 1:-1] = False
    return np.concatenate([outline, np.stack([across[border], down[border]], 1)])


def average(sitters: list[Sitter]) -> Array:
    """The sitters' layers, each warped to their mean outline, and averaged."""
    mean = _with_frame(np.mean([visit.outline for visit in sitters], 0))
    coarse = np.mgrid[0:HEIGHT:2, 0:WIDTH:2][::-1].reshape(2, -1).T + 1.0
    total = np.zeros((HEIGHT, WIDTH, 4), np.float32)
    for visit in sitters:
        mapping = PiecewiseAffineTransform.from_estimate(mean, _with_frame(visit.outline))
        places = (mapping(coarse) - 0.5).reshape(HEIGHT // 2, WIDTH // 2, 2).astype(np.float32)
        places = cv2.resize(places, (WIDTH, HEIGHT))
        total += cv2.remap(
            visit.layers, places, None, cv2.INTER_CUBIC, borderMode=cv2.BORDER_REPLICATE
        )
    mean_layers = (total / len(sitters)).clip(0, 1)
    # Hair that only a few sitters have would hang round the head like a ghost.
    share = mean_layers[..., 3:]
    matte = ((cv2.GaussianBlur(share, (0, 0), 2)[..., None] - 0.5) / 0.3).clip(0, 1)
    return np.dstack([mean_layers[..., :3] / (share + 1e-6) * matte, matte])


def on_grey(layers: Array, exposure: float) -> Array:
    """Linear light of a composite, lit by `exposure`, before an 18% grey wall."""
    wall = colour.to_linear(GREY_CARD)
    sharp = layers[..., :3] * 1.5 - cv2.GaussianBlur(layers[..., :3], (0, 0), 1.6) * 0.5
    light: Array = sharp.clip(0, 1) * exposure + (1 - layers[..., 3:]) * wall
    return light


def as_pixels(light: Array) -> Array:
    return np.rint(colour.from_linear(light)).astype(np.uint8)


def toned(layers: Array, ita: float) -> Array:
    """The composite, lightened or darkened until the pipeline measures `ita`."""
    low, high = -2.0, 2.0
    for _ in range(10):
        stops = (low + high) / 2
        measured = greycard.rate(as_pixels(on_grey(layers, 2**stops))).ita
        low, high = (stops, high) if measured is None or measured < ita else (low, stops)
    return on_grey(layers, 2**stops)


def nearest(sitters: list[Sitter], ita: float, count: int) -> list[Sitter]:
    return sorted(sitters, key=lambda visit: abs(visit.ita - ita))[:count]


def save(light: Array, path: Path) -> None:
    path.write_bytes(recipes.encode(Image.fromarray(as_pixels(light))))


def make_demo(sitters: list[Sitter], folder: Path, rng: Generator) -> None:
    """Two photos of each made-up subject, under different light."""
    rows = []
    for subject, ita in enumerate(rng.permutation(np.linspace(68, -68, SUBJECTS).round()), 1):
        pool = nearest(sitters, ita, 22 if ita > 0 else 13)
        lean = rng.choice([-1, 1])
        pool.sort(key=lambda visit: lean * visit.jaw + rng.normal(0, 9))
        light = toned(average(pool[:8]), ita)
        for shot, cast in enumerate(rng.choice(list(CASTS), 2, replace=False), 1):
            stops = round(rng.uniform(-0.5, 0.5), 1)
            slope = np.linspace(-1, 1, WIDTH)[None, :, None] * rng.uniform(-0.12, 0.12)
            name = f"face-{subject:02}-{shot}.jpg"
            save(light * CASTS[cast] * 2**stops * (1 + slope), folder / name)
            rows.append((name, f"s{subject:02}", cast, stops + 0.0, int(ita)))
    with (folder / "metadata.csv").open("w", newline="") as file:
        writer = csv.writer(file, lineterminator="\n")
        writer.writerows([("image", "subject", "light", "exposure", "made_ita"), *rows])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "london", type=Path, help="holds train/, test/, outlines/, reference-ita.csv"
    )
    parser.add_argument("traces", type=Path, help="training/trace.py's output for both splits")
    parser.add_argument("--exemplars", type=Path, required=True)
    parser.add_argument("--demo", type=Path, required=True)
    args = parser.parse_args()

    sitters = []
    with (args.london / "reference-ita.csv").open() as file:
        for row in csv.DictReader(file):
            photo = args.london / row["split"] / row["image"]
            outline = shapes.read_outline(args.london / "outlines" / f"{photo.stem}.csv")
            trace = args.traces / f"{photo.stem}.npz"
            sitters.append(load_sitter(photo, outline, trace, float(row["ita"])))
    for folder in (args.exemplars, args.demo):
        folder.mkdir(parents=True, exist_ok=True)
    for value, ita in enumerate(MIDDLES, 1):
        layers = average(nearest(sitters, ita, 20 if ita > 0 else 12))
        save(toned(layers, ita), args.exemplars / f"{value}.jpg")
    make_demo(sitters, args.demo, np.random.default_rng(0))


if __name__ == "__main__":
    main()
