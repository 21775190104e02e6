"""From the pixels under a skin mask to a colour and its ITA."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from automation.vision import colour
from automation.vision.geometry import Floats

Pixels = NDArray[np.uint8]  # (n, 3)

MIN_PIXELS = 50
GATE_FLOOR = 0.10
LITTLE_KEPT = 0.25
CLIPPED = 0.05
UNEVEN = 15.0  # L*


def mean_colour(pixels: Pixels, chosen: NDArray[np.bool_] | None = None) -> Floats:
    if chosen is None:
        return np.asarray(pixels.sum(0, np.uint64) / len(pixels))
    return np.asarray((pixels.T * chosen).sum(1, np.uint64) / np.count_nonzero(chosen))


# Here and below, adding 0.0 turns -0.0 into 0.0, as PostgreSQL's JSON would.
def ita_of(rgb: Floats | None) -> float | None:
    return None if rgb is None else round(colour.ita(colour.to_lab(rgb)), 2) + 0.0


@dataclass(frozen=True)
class Skin:
    kept: NDArray[np.bool_]
    gated: Floats | None
    ungated: Floats
    gate_used: bool

    @classmethod
    def measure(cls, pixels: Pixels, *, strict: bool) -> Skin:
        kept = colour.passes_gate(pixels)
        gated = mean_colour(pixels, kept) if kept.any() else None
        # The gate rejects very dark and very light skin, which must not be left without a result.
        return cls(kept, gated, mean_colour(pixels), strict or kept.mean() >= GATE_FLOOR)

    @property
    def rgb(self) -> Floats | None:
        return self.gated if self.gate_used else self.ungated

    def figures(self) -> dict[str, Any]:
        """Fields of a Result."""
        share = round(float(self.kept.mean()), 4)
        figures = {"kept_share": share, "skin_pixels": len(self.kept)}
        angles = {"ita_gated": ita_of(self.gated), "ita_ungated": ita_of(self.ungated)}
        if self.rgb is None:
            return figures | angles
        lab = colour.to_lab(self.rgb)
        return {
            **figures,
            **angles,
            **dict(zip("Lab", (lab.round(2) + 0.0).tolist(), strict=True)),
            "ita": ita_of(self.rgb),
            "hue": round(colour.hue(lab), 2),
            "rgb": tuple(self.rgb.round(2).tolist()),
            "gate_used": bool(self.gate_used),
        }

    def flags(self) -> list[str]:
        found = {
            "little_skin_kept": self.kept.mean() < LITTLE_KEPT,
            "gate_bypassed": not self.gate_used,
            "b_not_positive": self.rgb is not None and colour.to_lab(self.rgb)[2] <= 0,
        }
        return [flag for flag, raised in found.items() if raised]


def lighting_flags(before: Pixels, after: Pixels, on_left: NDArray[np.bool_]) -> list[str]:
    """Clipping counts on either side of the correction: a gain cannot bring back what is lost."""
    highest = np.maximum(before, after).max(1)
    found = {
        "clipped_highlights": (highest >= 254).mean() > CLIPPED,
        "clipped_shadows": (before.min(1) <= 1).mean() > CLIPPED,
    }
    if on_left.any() and not on_left.all():
        sides = colour.to_lab([mean_colour(after, on_left), mean_colour(after, ~on_left)])
        found["uneven_light"] = abs(sides[0, 0] - sides[1, 0]) > UNEVEN
    return [flag for flag, raised in found.items() if raised]
