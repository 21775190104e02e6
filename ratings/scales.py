"""The scales that people rate on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

CANNOT_TELL = -1  # as a rating
UNUSABLE = -1  # as a decision

ROMAN = ("I", "II", "III", "IV", "V", "VI", "VII", "VIII", "IX", "X")
_RATING = re.compile(
    r"(?:(?P<fitzpatrick>fitzpatrick|fitz|fst|fsp?t?)|(?P<monk>monk|mst))?[ _-]*"
    r"(?:skin ?)?(?:(?:photo)?type|tone)?[ _.:-]*(?P<value>[ivx]+|[0-9]{1,3})(?:[.,]0+)?(?:e\+?0+)?"
)
_CANNOT_TELL = re.compile(r"[-\N{MINUS SIGN}\N{EN DASH}]1(?:[.,]0+)?(?:e\+?0+)?|can(?:not|'t) tell")


@dataclass(frozen=True)
class Scale:
    key: str
    name: str
    labels: tuple[str, ...]
    swatches: tuple[str, ...]
    step: str = "Type"  # what one of its steps is called; empty if their names stand alone
    has_colours: bool = True  # else its swatches are greys, for charts only

    @property
    def size(self) -> int:
        return len(self.labels)

    @property
    def values(self) -> range:
        """From 1, the lightest."""
        return range(1, self.size + 1)

    def label(self, value: int) -> str:
        return "cannot tell" if value == CANNOT_TELL else self.labels[value - 1]

    def title(self, value: int) -> str:
        return f"{self.step} {self.label(value)}".strip()

    def parse(self, text: str) -> int:
        """Read a rating as people write it: 3, 3.0, 3,0, III, Type iii, FST3, or -1."""
        text = " ".join(text.lower().split())
        if _CANNOT_TELL.fullmatch(text):
            return CANNOT_TELL
        if self.key not in SCALES and text in (names := [name.lower() for name in self.labels]):
            return names.index(text) + 1
        match = _RATING.fullmatch(text)
        if match and text[0] not in "-_.:":
            word = match["value"].upper()
            value = ROMAN.index(word) + 1 if word in ROMAN else int(word) if word.isdigit() else 0
            other_scale = any(match[key] for key in SCALES if key != self.key)
            if value in self.values and not other_scale:
                return value
        raise ValueError(f"not on the {self.name} scale (1 to {self.size}, or -1 for cannot tell)")


def own_scale(key: str, name: str, labels: Sequence[str], swatches: Sequence[str] = ()) -> Scale:
    last = len(labels) - 1
    greys = ["#" + f"{225 - 175 * step // last:02x}" * 3 for step in range(len(labels))]
    step = "Step" if all(label.isdecimal() for label in labels) else ""
    return Scale(key, name, tuple(labels), tuple(swatches or greys), step, bool(swatches))


# Fitzpatrick has no official colours. Each of ours lies mid-range under the paper's ITA cuts.
FITZPATRICK = Scale(
    "fitzpatrick",
    "Fitzpatrick",
    ROMAN[:6],
    ("#e5bfad", "#c5967d", "#a57a5e", "#8d6549", "#74523d", "#4f372c"),
)
# The Monk Skin Tone Scale: Ellis Monk, 2019, CC BY 4.0.
MONK = Scale(
    "monk",
    "Monk",
    tuple(str(tone) for tone in range(1, 11)),
    (
        *("#f6ede4", "#f3e7db", "#f7ead0", "#eadaba", "#d7bd96"),
        *("#a07e56", "#825c43", "#604134", "#3a312a", "#292420"),
    ),
    step="Tone",
)
SCALES = {scale.key: scale for scale in (FITZPATRICK, MONK)}
