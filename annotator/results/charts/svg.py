"""A small SVG canvas. Its pictures stand alone, and need no styles that the page policy forbids."""

from __future__ import annotations

import math
from collections.abc import Callable
from html import escape

from django.utils.safestring import SafeString, mark_safe

from ratings.writing import for_xml, without_overrides

INK, MUTED, RULE, ACCENT = "#1d2125", "#5a6169", "#d9dcdf", "#1d5f8a"

Axis = Callable[[float], float]


def axis(low: float, high: float, start: float, end: float) -> Axis:
    """Maps values from `low` to `high` onto pixels from `start` to `end`, clamping the rest."""
    return lambda value: start + (min(max(value, low), high) - low) / (high - low) * (end - start)


def ink_on(fill: str) -> str:
    return "#fff" if int(fill[3:5], 16) < 120 else "#000"


def _round_step(rough: float) -> float:
    unit = 10.0 ** math.floor(math.log10(rough))
    return next(unit * factor for factor in (1, 2, 5, 10) if unit * factor >= rough * (1 - 1e-9))


def round_ticks(top: float, most: int = 4) -> list[int]:
    """Whole ticks from 0 to at least `top`."""
    step = round(_round_step(max(1.0, top / most)))
    return [step * count for count in range(math.ceil(max(top, 1) / step) + 1)]


def ticks_around(low: float, high: float, about: int = 5) -> list[float]:
    """Round ticks, from at most `low` to at least `high`."""
    step = _round_step((high - low) / about)
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    return [float(f"{step * count:.12g}") for count in range(first, last + 1)]


def _escape(text: str) -> str:
    """A label joins a user's text to our figures, which an override in the text would reverse."""
    return escape(for_xml(without_overrides(text)))


class Canvas:
    def __init__(self, width: int, height: int, title: str) -> None:
        self.width, self.height, self.title = width, height, title
        self.parts: list[str] = []

    def add(self, tag: str, content: str = "", /, **attributes: object) -> None:
        written = " ".join(
            f'{name.replace("_", "-")}="{_escape(f"{v:.1f}" if isinstance(v, float) else str(v))}"'
            for name, v in attributes.items()
        )
        self.parts.append(f"<{tag} {written}>{_escape(content)}</{tag}>")

    def rect(
        self, x: float, y: float, width: float, height: float, fill: str, **more: object
    ) -> None:
        self.add(
            "rect", x=x, y=y, width=max(0.0, width), height=max(0.0, height), fill=fill, **more
        )

    def line(
        self, x1: float, y1: float, x2: float, y2: float, stroke: str = RULE, **more: object
    ) -> None:
        self.add("line", x1=x1, y1=y1, x2=x2, y2=y2, stroke=stroke, **more)

    def text(
        self,
        x: float,
        y: float,
        text: object,
        anchor: str = "middle",
        fill: str = MUTED,
        **more: object,
    ) -> None:
        if isinstance(text, int | float):
            text = f"{text:,g}".replace("-", "\N{MINUS SIGN}")
        self.add("text", str(text), x=x, y=y, text_anchor=anchor, fill=fill, **more)

    def render(self) -> SafeString:
        return mark_safe(
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {self.width} {self.height}"'
            f' width="{self.width}" role="img" class="chart" font-size="12"'
            f' font-family="Inter, system-ui, sans-serif"><title>{_escape(self.title)}</title>'
            f"{''.join(self.parts)}</svg>"
        )
