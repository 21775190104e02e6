"""Judges a whole set's correction, which no single photo can."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from automation.vision import chart_detection
from automation.vision.correction import STRONG_GAIN
from automation.vision.result import Triple
from automation.vision.settings import Settings
from ratings.writing import counted


@dataclass(frozen=True)
class Advice:
    warning: str
    correction: str  # what to use instead; empty where the remedy is to mark the photos


def advise(settings: Settings, gains: Sequence[Triple], uncorrected: int) -> Advice | None:
    """`gains` are those of the photos that were corrected."""
    if settings.correction == "none":
        return None
    if settings.uses_card_or_chart:
        return _about_marking(settings.correction, len(gains), uncorrected)
    if settings.skin == "patch":
        return Advice("Skin patches have no backdrop to correct by. Use a card or a chart.", "none")
    if uncorrected > len(gains):
        return Advice(
            f"{_have(uncorrected, len(gains))} no plain, neutral backdrop to"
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


def _about_marking(thing: str, corrected: int, uncorrected: int) -> Advice | None:
    if not uncorrected:
        return None
    warning = (
        f"{_have(uncorrected, corrected)} no {thing} that could be read, and"
        f" {'is' if uncorrected == 1 else 'are'} not corrected."
        f" Mark the {thing}, or give its place in the metadata."
    )
    if thing == "chart" and not chart_detection.is_installed():
        warning += ' To have charts found, run pip install ".[charts]" in the Greycard folder.'
    return Advice(warning, "")


def _have(uncorrected: int, corrected: int) -> str:
    verb = "has" if uncorrected == 1 else "have"
    return f"{uncorrected:,} of {counted(uncorrected + corrected, 'photo')} {verb}"
