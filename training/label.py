"""Step 2: a class for every pixel of every traced photo.

Where a London outline exists, it is the label. Elsewhere the mesh gives eyes, brows, nose and
lips, and a probe on DINOv2 patch features tells face from hair and finds spectacles. The probe
is taught by the outlines, with drawn spectacles on a copy of each face.
"""

import argparse
from pathlib import Path

import cv2
import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModel

from automation.vision import geometry
from automation.vision.parts import Part
from training import occluders, shapes
from training.shapes import Array

SIZE, GRID = 392, 28
MEAN, DEVIATION = np.array([123.7, 116.3, 103.5]), np.array([58.4, 57.1, 57.4])


class Traced:
    """One photo, with its trace and the crop that DINOv2 sees."""

    def __init__(self, path: Path, outlines: Path) -> None:
        trace = np.load(path)
        self.name, self.mesh, self.person = path.stem, trace["mesh"], trace["person"]
        self.photo = str(trace["photo"])
        self.landmarks = shapes.mesh_landmarks(self.mesh)
        self.to_crop = geometry.scaling(SIZE) @ geometry.align(self.landmarks)
        outline = outlines / f"{path.stem}.csv"
        self.outline = shapes.read_outline(outline) if outline.exists() else None

    def crop(self) -> Array:
        image = Image.open(self.photo).convert("RGB")
        return np.array(geometry.crop(image, geometry.align(self.landmarks), SIZE), np.float32)

    def region(self, polygon: Array) -> Array:
        return shapes.fill(np.zeros_like(self.person), polygon)


@torch.no_grad()
def patch_features(dino: nn.Module, crop: Array) -> Tensor:
    pixels = torch.from_numpy((crop - MEAN) / DEVIATION).permute(2, 0, 1)[None].bfloat16()
    tokens: Tensor = dino(pixel_values=pixels).last_hidden_state
    return tokens[0, 1:].float()


def teach_probe(dino: nn.Module, outlined: list[Traced]) -> nn.Module:
    """Fit a probe from a patch's features to its shares of face and of spectacles."""
    rng = np.random.default_rng(0)
    features, targets = [], []
    for traced in outlined:
        assert traced.outline is not None
        polygon = geometry.apply(traced.to_crop, traced.outline[shapes.OUTLINE_FACE])
        face = shapes.fill(np.zeros((SIZE, SIZE), np.uint8), polygon)
        plain, bespectacled = traced.crop(), traced.crop()
        landmarks = geometry.apply(traced.to_crop, traced.landmarks)
        worn = occluders.glasses(bespectacled, landmarks, rng, dark=False)
        for crop, spectacles in ((plain, np.zeros_like(worn)), (bespectacled, worn)):
            both = np.dstack([face, spectacles]).astype(np.float32)
            shares = cv2.resize(both, (GRID, GRID), interpolation=cv2.INTER_AREA)
            features.append(patch_features(dino, crop))
            targets.append(torch.from_numpy(shares).flatten(0, 1))
    inputs, wanted = torch.cat(features), torch.cat(targets)
    probe = nn.Sequential(nn.Dropout(0.2), nn.Linear(384, 64), nn.GELU(), nn.Linear(64, 2))
    optimiser = torch.optim.AdamW(probe.parameters(), 1e-3, weight_decay=0.05)
    for _ in range(1500):
        batch = torch.randint(len(inputs), (1024,))
        optimiser.zero_grad()
        loss = functional.binary_cross_entropy_with_logits(probe(inputs[batch]), wanted[batch])
        torch.autograd.backward(loss)
        optimiser.step()
    return probe.eval()


@torch.no_grad()
def probe_photo(dino: nn.Module, probe: nn.Module, traced: Traced) -> tuple[Array, Array]:
    """The chances of face and of spectacles, at the photo's size."""
    chances = probe(patch_features(dino, traced.crop())).sigmoid().view(GRID, GRID, 2).numpy()
    in_crop = cv2.GaussianBlur(cv2.resize(chances, (SIZE, SIZE)), (0, 0), 4)
    height, width = traced.person.shape
    in_photo = shapes.warp(in_crop, np.linalg.inv(traced.to_crop), (width, height))
    return in_photo[..., 0], in_photo[..., 1]


def label(traced: Traced, dino: nn.Module, probe: nn.Module) -> Array:
    spectacles = np.zeros(traced.person.shape, bool)
    if traced.outline is not None:
        points, parts = traced.outline, shapes.OUTLINE_PARTS
        face = traced.region(points[shapes.OUTLINE_FACE]) > 0
    else:
        points, parts = traced.mesh, shapes.MESH_PARTS
        chance, spectacle_chance = probe_photo(dino, probe, traced)
        oval = traced.region(points[shapes.MESH_FACE]) > 0
        rows, columns = np.indices(oval.shape)
        height_in_crop = traced.to_crop[1, 0] * columns + traced.to_crop[1, 1] * rows
        forehead = height_in_crop + traced.to_crop[1, 2] < 0.4 * SIZE
        # The mesh knows the jaw well but stops short of the hairline; the probe is the reverse.
        face = np.where(forehead, (chance > 0.5) & (traced.person > 127), oval & (chance > 0.2))
        if (spectacle_chance > 0.3).sum() > 0.04 * face.sum():
            spectacles = spectacle_chance > 0.2

    labels = np.where(traced.person > 127, Part.REST, Part.BACKDROP).astype(np.uint8)
    labels[face] = Part.SKIN
    shapes.fill(labels, traced.mesh[shapes.MESH_NOSE], Part.NOSE)
    labels[spectacles & face] = Part.REST
    for part, polygons in parts.items():
        for polygon in polygons:
            shapes.fill(labels, points[polygon], part)
    return labels


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("traces", type=Path, help="the folder that training/trace.py wrote")
    parser.add_argument("--outlines", type=Path, required=True, help="the London outlines")
    parser.add_argument("--out", type=Path, required=True)
    args = parser.parse_args()
    args.out.mkdir(parents=True, exist_ok=True)

    torch.manual_seed(0)
    dino = AutoModel.from_pretrained("facebook/dinov2-small").eval().bfloat16()
    photos = [Traced(path, args.outlines) for path in sorted(args.traces.glob("*.npz"))]
    probe = teach_probe(dino, [traced for traced in photos if traced.outline is not None])
    for traced in photos:
        np.savez_compressed(
            args.out / f"{traced.name}.npz",
            photo=traced.photo,
            labels=label(traced, dino, probe),
            person=traced.person,
            landmarks=traced.landmarks,
            outlined=traced.outline is not None,
        )


if __name__ == "__main__":
    main()
