"""ITA error in simulated captures by each correction, and what a drawn lesion does to a cheek."""

import harness

import argparse
from collections import Counter, defaultdict
from collections.abc import Sequence
from pathlib import Path

import accuracy
import frames
import numpy as np

import greycard
from automation.vision import colour

CORRECTIONS = ("none", "card", "chart")
PLACES = 5  # for each kind of lesion on each cheek


def rate_frame(pixels: frames.Pixels, correction: str, folder: Path) -> greycard.Result:
    """The card is taken for 18% grey, as a user would take it, though it reflects 19%."""
    return greycard.rate(
        pixels,
        skin="patch",
        skin_box=frames.SKIN,
        correction=correction,
        card_box=frames.CARD,
        chart_corners=frames.CORNERS,
        chart=folder / "reference-simulated.csv" if correction == "chart" else "after-2014",
    )


def simulated(folder: Path, correction: str, step: int = 1) -> dict[str, float]:
    """Over every skin in every capture; with a `step`, over one frame in so many."""
    rng, angles = np.random.default_rng(0), frames.true_angles(folder)
    every = [(capture, skin) for capture in frames.captures(folder) for skin in range(len(angles))]
    errors, calibrated = [], 0
    types: dict[int, Counter[int | None]] = defaultdict(Counter)
    for capture, skin in every[::step]:
        pixels = frames.frame(capture.patches, capture.skins[skin], rng)
        result = rate_frame(pixels, correction, folder)
        errors.append(np.inf if result.ita is None else abs(result.ita - angles[skin]))
        types[skin][result.type] += 1
        calibrated += result.calibrated
    alike = sum(n * (n - 1) for counts in types.values() for n in counts.values())
    pairs = sum(counts.total() * (counts.total() - 1) for counts in types.values())
    return {
        "frames": len(errors),
        "calibrated": calibrated,
        "median": round(float(np.median(errors)), 2),
        "p95": round(float(np.percentile(errors, 95)), 2),
        "same_type": round(alike / max(pairs, 1), 3),
    }


def lesion_shifts(sitters: Sequence[accuracy.Sitter]) -> dict[str, dict[str, float]]:
    """By tone, how far lesion, glare and hairs move a cheek's ITA; and a plain mean's."""
    rng = np.random.default_rng(0)
    shifts = defaultdict(list)
    for sitter in sitters:
        cheek = frames.cheek(sitter.photo)
        clean = greycard.rate(cheek, skin="patch").ita
        for kind in list(frames.LESIONS) * PLACES:
            marked = frames.with_lesion(cheek, kind, rng)
            ours = greycard.rate(marked, skin="patch").ita
            assert clean is not None and ours is not None
            plain = [colour.ita(colour.to_lab(some.mean((0, 1)))) for some in (cheek, marked)]
            shifts[sitter.band].append((abs(ours - clean), abs(plain[1] - plain[0])))
    return {
        band: {
            "cheeks": len(found) // len(frames.LESIONS) // PLACES,
            "median": round(float(np.median(found, 0)[0]), 2),
            "p95": round(float(np.percentile(found, 95, 0)[0]), 2),
            "plain_mean_median": round(float(np.median(found, 0)[1]), 2),
        }
        for band, found in sorted(shifts.items())
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--london", type=Path, default=harness.LONDON)
    parser.add_argument("--charts", type=Path, default=harness.LONDON.parent / "charts")
    parser.add_argument("--split", choices=("test", "train"), default="test")
    parser.add_argument("--step", type=int, default=5, help="rate one frame in so many")
    args = parser.parse_args()
    if not (args.charts / "captures.csv").exists() or not args.london.is_dir():
        parser.error("the captures or the London set are missing; give --charts and --london")
    harness.report(
        **{name: simulated(args.charts, name, args.step) for name in CORRECTIONS},
        lesions=lesion_shifts(accuracy.sitters(args.london, args.split)),
    )


if __name__ == "__main__":
    main()
