"""From the pixels under a skin mask to a colour and its ITA."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from automation.vision import colour
from automation.vision.geometry import Floats
from automation.vision.result import raised

Pixels = NDArray[np.uint8]  # (n, 3)

MIN_PIXELS = 50
GATE_FLOOR = 0.10
GATE_DARKENS = 20.0  # degrees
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


def colour_figures(rgb: Floats) -> dict[str, Any]:
    """The fields of a Result that follow from the mean colour."""
    lab = colour.to_lab(rgb)
    return {
        **dict(zip("Lab", (lab.round(2) + 0.0).tolist(), strict=True)),
        "ita": ita_of(rgb),
        "hue": round(colour.hue(lab), 2),
        "rgb": tuple(rgb.round(2).tolist()),
    }


@dataclass(frozen=True)
class Skin:
    kept: NDArray[np.bool_]
    gated: Floats | None
    ungated: Floats
    gate_used: bool
    gate_darkens: bool = False

    @classmethod
    def measure(cls, pixels: Pixels, *, strict: bool) -> Skin:
        kept = colour.passes_gate(pixels)
        gated = mean_colour(pixels, kept) if kept.any() else None
        ungated = mean_colour(pixels)
        if strict or gated is None:
            return cls(kept, gated, ungated, strict)
        # The gate rejects burnt-out highlights and keeps the shadows. Where it lightens, it has
        # removed hair, and is right.
        with_gate, without = map(colour.ita, colour.to_lab([gated, ungated]))
        darkens = with_gate < without - GATE_DARKENS
        # It also rejects very dark and very light skin, which must not be left without a result.
        return cls(kept, gated, ungated, bool(kept.mean() >= GATE_FLOOR) and not darkens, darkens)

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
        return figures | angles | colour_figures(self.rgb) | {"gate_used": self.gate_used}

    def flags(self) -> list[str]:
        return raised(
            little_skin_kept=self.kept.mean() < LITTLE_KEPT,
            gate_bypassed=not self.gate_used and self.kept.mean() < GATE_FLOOR,
            gate_darkens=self.gate_darkens,
            b_not_positive=self.rgb is not None and colour.to_lab(self.rgb)[2] <= 0,
        )


def clipping_flags(before: Pixels, after: NDArray[Any]) -> list[str]:
    """Clipping counts on either side of the correction: a gain cannot bring back what is lost."""
    return raised(
        clipped_highlights=(np.maximum(before, after).max(1) >= 254).mean() > CLIPPED,
        clipped_shadows=(before.min(1) <= 1).mean() > CLIPPED,
    )


def lighting_flags(before: Pixels, after: Pixels, on_left: NDArray[np.bool_]) -> list[str]:
    flags = clipping_flags(before, after)
    if on_left.any() and not on_left.all():
        sides = colour.to_lab([mean_colour(after, on_left), mean_colour(after, ~on_left)])
        flags += raised(uneven_light=abs(sides[0, 0] - sides[1, 0]) > UNEVEN)
    return flags
