"""Everything that decides what the pipeline measures."""

from dataclasses import dataclass

from automation.vision import charts
from ratings.errors import GreycardError
from ratings.reading.light import to_linear

GREY_CARD = 119  # 18% grey in 8-bit sRGB
ENOUGH = 1000  # a photo with a long side of twice this or more is measured at a reduced size

CORRECTIONS = ("grey", "balance", "none", "card", "chart")
ENGINES = ("builtin", "published")
FACES = ("detect", "cropped", "boxes")
SKINS = ("face", "patch")


@dataclass(frozen=True)
class Settings:
    correction: str = "none"
    target: int = GREY_CARD  # what a `grey` backdrop or a `card` should read
    engine: str = "builtin"
    faces: str = "detect"  # or: each photo is a face crop; or: each comes with a face box
    strict: bool = False  # as the paper: no detection retries, and no way round the Cb/Cr gate
    skin: str = "face"  # or: a patch of skin, with no face to find
    chart: str = charts.DEFAULT  # an edition, or a lab's own values as text
    reflectance: float | None = None  # the card's, in percent; another way to give `target`

    def __post_init__(self) -> None:
        choices = {"correction": CORRECTIONS, "engine": ENGINES, "faces": FACES, "skin": SKINS}
        for name, allowed in choices.items():
            if (value := getattr(self, name)) not in allowed:
                raise GreycardError(
                    f"The {name} must be one of {', '.join(allowed)}, not “{value}”."
                )
        if not 1 <= self.target <= 254:
            raise GreycardError(f"The target grey must be from 1 to 254, not {self.target}.")
        if self.target != GREY_CARD and self.correction not in ("grey", "card"):
            raise GreycardError("A target applies only to the grey and card corrections.")
        if self.reflectance is not None:
            self._check_reflectance(self.reflectance)
        if self.chart != charts.DEFAULT:
            charts.values_of(self.chart)
            if self.correction != "chart":
                raise GreycardError("A chart's values apply only to the chart correction.")
        if self.skin == "patch" and (self.faces, self.engine) != ("detect", "builtin"):
            raise GreycardError(
                "A skin patch has no face, so face crops, face boxes and engines do not apply."
            )

    def _check_reflectance(self, percent: float) -> None:
        if self.correction != "card":
            raise GreycardError("A reflectance applies only to the card correction.")
        if self.target != GREY_CARD:
            raise GreycardError("Give the card's reflectance or its target level, not both.")
        if not 2 <= percent <= 100:
            raise GreycardError(
                f"The card's reflectance is in percent, from 2 to 100, such as 18; not {percent:g}."
            )

    @property
    def description(self) -> str:
        """What is done to the photos, in plain words."""
        level = f" of level {self.target}" if self.target != GREY_CARD else ""
        if self.reflectance:
            level = f" of {self.reflectance:g}%"
        words = [
            {
                "grey": f"corrected by a grey backdrop{level}",
                "balance": "corrected for colour cast only",
                "none": "not colour-corrected",
                "card": f"corrected by a grey card{level}",
                "chart": f"corrected by a colour chart ({charts.name_of(self.chart)})",
            }[self.correction]
        ]
        unusual = {
            "skin without a face": self.skin == "patch",
            "with the published networks": self.engine == "published",
            "already cropped": self.faces == "cropped",
            "with given face boxes": self.faces == "boxes",
            "as a strict replication": self.strict,
        }
        return ", ".join(words + [text for text, applies in unusual.items() if applies])

    @property
    def card_light(self) -> float:
        """The share of the light that the card reflects."""
        return self.reflectance / 100 if self.reflectance else float(to_linear(self.target))

    @property
    def uses_card_or_chart(self) -> bool:
        return self.correction in ("card", "chart")

    @property
    def can_calibrate(self) -> bool:
        """Whether the correction fixes exposure, where it succeeds."""
        return self.uses_card_or_chart or self.correction == "grey"

    @property
    def needs_places(self) -> bool:
        """Whether results depend on where the metadata says that things are."""
        return self.uses_card_or_chart or self.skin == "patch" or self.faces == "boxes"
