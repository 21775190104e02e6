"""Agreement with the London outlines, detection rate, and recovery by `grey`, each by tone.

Tone is the type of a person's reference ITA. The outlines measure the mask, not colour.
"""

import harness

import argparse
import csv
from collections import defaultdict
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import walls
from PIL import Image

import greycard
from automation.vision.engine import load_engine
from automation.vision.pipeline import examine
from automation.vision.ranges import PAPER
from automation.vision.settings import Settings

BANDS = ("I-II", "III-IV", "V-VI")


@dataclass(frozen=True)
class Sitter:
    photo: Path  # the neutral one
    ita: float

    @property
    def band(self) -> str:
        return BANDS[(PAPER.type_of(self.ita) - 1) // 2]

    def pixels(self, smiling: bool = False) -> walls.Pixels:
        name = self.photo.name.replace("_03", "_08") if smiling else self.photo.name
        return np.asarray(Image.open(self.photo.with_name(name)).convert("RGB"))


def sitters(london: Path, split: str) -> list[Sitter]:
    with (london / "reference-ita.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if row["split"] == split]
    return [Sitter(london / split / row["image"], float(row["ita"])) for row in rows]


def against_outline(visit: Sitter, engine: str = "builtin") -> tuple[float, float]:
    """Skin IoU, and the ITA's distance from the reference."""
    found = examine(visit.photo.read_bytes(), load_engine(engine), Settings(engine=engine))
    ours = np.asarray(found.skin_mask()) > 0
    theirs = (
        np.asarray(Image.open(visit.photo.parents[1] / "skin-masks" / f"{visit.photo.stem}.png"))
        > 0
    )
    error = np.inf if found.result.ita is None else abs(found.result.ita - visit.ita)
    return float((ours & theirs).sum() / (ours | theirs).sum()), error


def recovery(visit: Sitter, casts: int, engine: str = "builtin") -> list[float]:
    """The ITA's error after `grey` undoes each bad light; infinite if it does not."""
    rng = np.random.default_rng(int(visit.photo.name[:3]))
    walled = walls.on_grey_wall(visit.pixels(), rng)
    truth = greycard.rate(visit.photo, engine=engine).ita
    errors = []
    for cast in range(casts):
        # Every other light is at a corner of the range.
        spread = rng.choice([-1.0, 1.0], 4) if cast % 2 else rng.uniform(-1, 1, 4)
        lit = walls.relit(walled, 1 + 0.2 * spread[:3], 0.5 * spread[3])
        result = greycard.rate(lit, correction="grey", engine=engine)
        is_rated = result.corrected and result.ita is not None and truth is not None
        errors.append(abs((result.ita or 0) - (truth or 0)) if is_rated else np.inf)
    return errors


def hardships(pixels: walls.Pixels) -> dict[str, walls.Pixels]:
    rng, image = np.random.default_rng(0), Image.fromarray(pixels)
    dark = walls.relit(pixels, np.ones(3), -3) + rng.normal(0, 3, pixels.shape)
    return {
        "as_taken": pixels,
        "three_stops_under": dark.clip(0, 255).astype(np.uint8),
        "small": np.asarray(image.resize((130, 130))),
        "rolled_40": np.asarray(image.rotate(40, Image.Resampling.BILINEAR, fillcolor=(210,) * 3)),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--london", type=Path, default=harness.LONDON)
    parser.add_argument("--split", choices=("test", "train"), default="test")
    parser.add_argument("--engine", default="builtin")
    args = parser.parse_args()
    if not (args.london / "reference-ita.csv").exists():
        parser.error(f"{args.london} does not hold the London set; give --london")

    seen: dict[str, dict[str, list[float]]] = {band: defaultdict(list) for band in (*BANDS, "all")}
    for visit in sitters(args.london, args.split):
        iou, error = against_outline(visit, args.engine)
        found = {"iou": [iou], "ita_error": [error], "recovery": recovery(visit, 4, args.engine)}
        for smiling in (False, True):
            for name, pixels in hardships(visit.pixels(smiling)).items():
                for strict in (False, True):
                    result = greycard.rate(pixels, strict=strict, engine=args.engine)
                    key = f"found_{name}" + "_strict" * strict
                    found.setdefault(key, []).append(result.landmarks is not None)
        for name, values in found.items():
            seen[visit.band][name] += values
            seen["all"][name] += values

    def summary(values: dict[str, list[float]]) -> dict[str, object]:
        figures = {"iou_median": np.median(values["iou"]), "iou_lowest": min(values["iou"])}
        for name in ("ita_error", "recovery"):
            figures |= {
                f"{name}_median": np.median(values[name]),
                f"{name}_worst": max(values[name]),
            }
        counts = {k: f"{sum(v):.0f}/{len(v)}" for k, v in values.items() if k.startswith("found")}
        return {
            "people": len(values["iou"]),
            **{k: round(v, 3) for k, v in figures.items()},
            **counts,
        }

    harness.report(**{band: summary(values) for band, values in seen.items() if values})


if __name__ == "__main__":
    main()
