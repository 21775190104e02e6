"""A result while it is being worked out, with the masks behind it."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from automation.vision.result import Result, Status
from ratings.reading.images import FLAGS, Picture

GREYSCALE = FLAGS["greyscale"]


@dataclass
class Examination:
    result: Result
    picture: Picture | None = None
    backdrop: Image.Image | None = None  # over the whole photo, at a small size
    region: tuple[int, int, int, int] | None = None  # of `picture.image`, round the skin
    # Over the region: a face's skin before the Cb/Cr gate, or what was kept of a skin patch.
    skin: NDArray[np.bool_] | None = None

    def skin_mask(self) -> Image.Image | None:
        """255 on skin, at the size of `picture.image`."""
        if self.picture is None:
            return None
        mask = Image.new("L", self.picture.image.size)
        if self.skin is not None:
            mask.paste(Image.fromarray(self.skin), self.region)
        return mask

    def record(self, **figures: Any) -> None:
        self.result = replace(self.result, **figures)

    def note(self, *flags: str) -> None:
        self.record(flags=(*self.result.flags, *flags))

    def fail(self, status: Status, message: str) -> Examination:
        self.record(status=status, message=message)
        return self
