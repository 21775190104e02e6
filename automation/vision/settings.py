"""Everything that decides what the pipeline measures."""

from dataclasses import dataclass

from ratings.errors import GreycardError

GREY_CARD = 119  # 18% grey in 8-bit sRGB
ENOUGH = 1000  # a photo with a long side of twice this or more is measured at a reduced size

CORRECTIONS = ("grey", "balance", "none")
ENGINES = ("builtin", "published")
FACES = ("detect", "cropped", "boxes")


@dataclass(frozen=True)
class Settings:
    correction: str = "none"
    target: int = GREY_CARD  # what a `grey` backdrop should read
    engine: str = "builtin"
    faces: str = "detect"  # or: each photo is a face crop; or: each comes with a face box
    strict: bool = False  # as the paper: no detection retries, and no way round the Cb/Cr gate

    def __post_init__(self) -> None:
        for name, allowed in (("correction", CORRECTIONS), ("engine", ENGINES), ("faces", FACES)):
            if (value := getattr(self, name)) not in allowed:
                raise GreycardError(
                    f"The {name} must be one of {', '.join(allowed)}, not “{value}”."
                )
        if not 1 <= self.target <= 254:
            raise GreycardError(f"The target grey must be from 1 to 254, not {self.target}.")
        if self.target != GREY_CARD and self.correction != "grey":
            raise GreycardError("A target applies only to the grey correction.")
