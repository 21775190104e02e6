"""Charts along the ITA scale, with light on the left as on the raters' scale."""

import math
from collections.abc import Mapping, Sequence

import numpy as np
from django.utils.safestring import SafeString

from annotator.results.charts.svg import ACCENT, INK, MUTED, Axis, Canvas, axis, ink_on, round_ticks
from automation.vision.ranges import Ranges

LIMIT, BIN = 90, 5
WIDTH, LEFT, RIGHT = 720, 44, 12
FOOT = 62  # the height that `draw_scale` takes


def ita_axis(left: float = LEFT) -> Axis:
    return axis(-LIMIT, LIMIT, WIDTH - RIGHT, left)


def draw_scale(canvas: Canvas, x: Axis, ranges: Ranges, top: float) -> None:
    """The types as a band of swatches at the foot, with each cut drawn up to `top`."""
    base, edges = canvas.height - FOOT, (LIMIT, *ranges.cuts, -LIMIT)
    for value, (label, swatch) in enumerate(
        zip(ranges.scale.labels, ranges.scale.swatches, strict=True)
    ):
        left, right = x(edges[value]), x(edges[value + 1])
        canvas.rect(left, base + 4, right - left, 20, swatch)
        canvas.text((left + right) / 2, base + 18, label, fill=ink_on(swatch))
    for cut in ranges.cuts:
        canvas.line(x(cut), top, x(cut), base + 28, MUTED, stroke_dasharray="3 3")
    taken = -math.inf
    for edge in edges:  # close cuts would write over each other
        half = 3.6 * len(f"{edge:g}")
        place = min(max(x(edge), taken + half + 4), canvas.width - half)
        canvas.text(place, base + 41, edge)
        taken = place + half
    canvas.text(x(0), base + 58, "ITA (degrees)")


def bin_counts(angles: Sequence[float]) -> list[tuple[int, int]]:
    """Each bin's lower edge and count. The end bins take the angles beyond them."""
    edges = np.arange(-LIMIT, LIMIT + 1, BIN)
    counts, _ = np.histogram(np.clip(angles, -LIMIT, LIMIT), edges)
    return list(zip(edges[:-1].tolist(), counts.tolist(), strict=True))


def histogram(angles: Sequence[float], ranges: Ranges) -> SafeString:
    canvas, x = Canvas(WIDTH, 230, f"Histogram of the ITA of {len(angles)} photos"), ita_axis()
    bins = bin_counts(angles)
    ticks = round_ticks(max(count for _, count in bins))
    y = axis(0, ticks[-1], canvas.height - FOOT, 22)
    canvas.text(LEFT - 36, 11, "Photos", "start")
    for tick in ticks:
        canvas.line(LEFT, y(tick), WIDTH - RIGHT, y(tick))
        canvas.text(LEFT - 6, y(tick) + 4, tick, "end")
    for edge, count in bins:
        canvas.rect(
            x(edge + BIN) + 1, y(count), x(edge) - x(edge + BIN) - 2, y(0) - y(count), ACCENT
        )
    draw_scale(canvas, x, ranges, 22)
    return canvas.render()


def place_on_scale(ita: float, others: Mapping[str, float], ranges: Ranges) -> SafeString:
    canvas = Canvas(
        WIDTH, FOOT + 26 + 18 * len(others), f"An ITA of {ita:.1f} degrees on the scale"
    )
    x, base = ita_axis(RIGHT), canvas.height - FOOT
    draw_scale(canvas, x, ranges, base)
    for row, (name, angle) in enumerate([*others.items(), ("measured", ita)]):
        y, colour = 12 + 18 * row, INK if name == "measured" else MUTED
        canvas.line(x(angle), y, x(angle), base + 4, colour, stroke_width=2 if colour == INK else 1)
        canvas.add("circle", cx=x(angle), cy=y, r=4, fill=colour)
        label = f"{name} {angle:.1f}°".replace("-", "\N{MINUS SIGN}")
        # Labels go on the side away from the other markers' stems.
        on_left = angle < -55 or (angle > ita and angle < 55)
        canvas.text(
            x(angle) + (-9 if on_left else 9), y + 4, label, "end" if on_left else "start", colour
        )
    return canvas.render()
