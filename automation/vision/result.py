"""What the pipeline says of one photo."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from typing import Any, Literal

from automation.vision.ranges import PAPER, Ranges
from automation.vision.settings import Settings
from ratings.reading import images

Status = Literal["ok", "no_face", "no_skin", "no_colour", "unreadable", "too_large"]
Triple = tuple[float, float, float]

FLAGS = {
    "several_faces": "There are several faces; the largest was rated.",
    "small_face": "The eyes are under 25 pixels apart, so the skin mask is coarse.",
    "turned": "The face lies sideways or upside down in the file.",
    "detection_retried": "The detector found the face only on a retry.",
    "box_missing": "No usable face box was given, so the face was detected.",
    "clipped_highlights": "Over 5% of the skin is clipped at the top of a channel.",
    "clipped_shadows": "Over 5% of the skin is clipped at black.",
    "uneven_light": "One side of the face is over 15 L* brighter than the other.",
    "little_skin_kept": "The Cb/Cr gate kept under 25% of the skin.",
    "gate_bypassed": "The gate kept under 10% of the skin, so all of the skin was measured.",
    "b_not_positive": "b* is not above zero, which skin never is in neutral light.",
    "missing_backdrop": "Too little backdrop shows, so the photo is not corrected.",
    "busy_backdrop": "The backdrop is not plain, so the photo is not corrected.",
    "coloured_backdrop": "The backdrop is plainly coloured, so the photo is not corrected.",
    "clipped_backdrop": "The backdrop is burnt out or black, so the photo is not corrected.",
    "strong_correction": "The correction is large. Check what the backdrop really is.",
    "little_colour": "The face has nearly one tint throughout. Check that it is no toned print.",
    "near_cut": "The ITA is within 2 degrees of a cut, so the next type is about as likely.",
    **images.FLAGS,
}


@dataclass(frozen=True)
class Result:
    """Positions are in pixels of the upright photo; colours are sRGB from 0 to 255."""

    status: Status
    message: str = ""  # why there is no type
    type: int | None = None
    ita: float | None = None
    L: float | None = None
    a: float | None = None
    b: float | None = None
    hue: float | None = None
    rgb: Triple | None = None  # the mean colour that was measured
    ita_gated: float | None = None
    ita_ungated: float | None = None
    ita_uncorrected: float | None = None
    gate_used: bool | None = None
    kept_share: float | None = None
    skin_pixels: int | None = None
    relative_luminance: float | None = None  # skin over backdrop
    corrected: bool = False
    calibrated: bool = False  # whether exposure was fixed, which only `grey` does
    gains: Triple = (1.0, 1.0, 1.0)
    backdrop: Triple | None = None  # its mean before correction
    landmarks: tuple[tuple[float, float], ...] | None = None  # eyes, nose tip, mouth corners
    flags: tuple[str, ...] = ()
    ranges: Ranges = PAPER
    settings: Settings = field(default_factory=Settings)
    weights: str = ""

    def under(self, ranges: Ranges) -> Result:
        """The same measurement, typed by other ranges."""
        if self.ita is None:
            return replace(self, ranges=ranges)
        flags = tuple(flag for flag in self.flags if flag != "near_cut")
        flags += ("near_cut",) if ranges.is_near_cut(self.ita) else ()
        return replace(self, ranges=ranges, type=ranges.type_of(self.ita), flags=flags)

    def row(self) -> dict[str, Any]:
        """The result as CSV columns."""
        plain = {name: getattr(self, name) for name in _PLAIN_COLUMNS}
        return plain | {
            "flags": " ".join(self.flags),
            **dict(zip(("gain_r", "gain_g", "gain_b"), self.gains, strict=True)),
            "correction": self.settings.correction,
            "target": self.settings.target if self.settings.correction == "grey" else None,
            "strict": self.settings.strict,
            "faces": self.settings.faces,
            "ranges": str(self.ranges),
            "engine": self.settings.engine,
            "weights": self.weights,
            "message": self.message,
        }


_PLAIN_COLUMNS = (
    *("status", "type", "ita", "L", "a", "b", "corrected", "flags", "calibrated", "hue"),
    *("relative_luminance", "kept_share", "gate_used", "ita_gated", "ita_ungated"),
    "ita_uncorrected",
)
COLUMNS = tuple(Result("ok").row())
