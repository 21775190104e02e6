"""What the user can say about a table of ratings, and how the reader asks them to."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from ratings.errors import GreycardError


class Layout(StrEnum):
    LONG = "long"
    WIDE = "wide"
    SURVEY = "survey"
    COUNTS = "counts"

    @property
    def label(self) -> str:
        return _LABELS[self]

    @property
    def options(self) -> tuple[str, ...]:
        """The fields of `Columns` that it uses."""
        return _OPTIONS[self]


_LABELS = {
    Layout.LONG: "One rating a row",
    Layout.WIDE: "One image a row",
    Layout.SURVEY: "One rater a row",
    Layout.COUNTS: "Vote counts",
}
_OPTIONS = {
    Layout.LONG: ("image", "rater", "rating"),
    Layout.WIDE: ("image", "raters"),
    Layout.SURVEY: ("rater", "images"),
    Layout.COUNTS: ("image", "counts"),
}


@dataclass(frozen=True)
class Columns:
    """The layout, and which column is which. Whatever is not given is proposed by the reader."""

    image: str | None = None
    rater: str | None = None
    rating: str | None = None
    raters: Sequence[str] = ()  # one image a row: a column for each rater
    layout: Layout | None = None
    images: Sequence[str] = ()  # one rater a row: a column for each image
    counts: Sequence[str] = ()  # vote counts: a column for each type
    subject: str | None = None
    weight: str | None = None
    is_weighted: bool = True  # else a column of weights is left out

    @classmethod
    def from_options(cls, options: Mapping[str, Any]) -> Columns:
        """From the names that the commands, the page and the API share."""
        return cls(
            image=options.get("image_column") or None,
            rater=options.get("rater_column") or None,
            rating=options.get("rating_column") or None,
            raters=options.get("raters") or (),
            layout=Layout(options["layout"]) if options.get("layout") else None,
            images=options.get("images") or (),
            counts=options.get("counts") or (),
            subject=options.get("subject") or None,
            weight=options.get("weight") or None,
            is_weighted=not options.get("unweighted"),
        )


class Unclear(GreycardError):
    """A doubt that the user can settle.

    Each of `options` is one that would, as the API names it: "raters", or "layout=survey".
    `layout` is the likeliest layout, so that a page can offer its columns.
    """

    def __init__(self, message: str, *options: str, layout: Layout | None = None) -> None:
        super().__init__(message)
        self.options, self.layout = options, layout
