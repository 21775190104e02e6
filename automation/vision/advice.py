"""Judges a whole set's correction, which no single photo can."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automation.vision.correction import STRONG_GAIN
from automation.vision.result import Triple
from automation.vision.settings import Settings


@dataclass(frozen=True)
class Advice:
    warning: str
    correction: str  # what to use instead


def advise(settings: Settings, gains: Sequence[Triple], uncorrected: int) -> Advice | None:
    """`gains` are those of the photos that were corrected."""
    if settings.correction == "none":
        return None
    if uncorrected > len(gains):
        return Advice(
            f"{uncorrected} of {uncorrected + len(gains)} photos have no plain, neutral backdrop to"
            " correct by. A set that is only partly corrected cannot be compared with itself.",
            "none",
        )
    typical = float(np.median(np.mean(gains, 1))) if len(gains) else 1.0
    if 1 / STRONG_GAIN < typical < STRONG_GAIN:
        return None
    return Advice(
        f"The backdrop typically reads {settings.target / typical:.0f}, not {settings.target}, so"
        f" the correction multiplies each photo by about {typical:.2f}. Unless the backdrop really"
        f" is that grey, every face comes out too {'dark' if typical < 1 else 'light'}.",
        "balance",
    )
