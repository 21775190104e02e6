"""The impostor and genuine distributions, with the regions marked."""

import math
from typing import Any

from django.utils.safestring import SafeString

from annotator.results.charts.svg import ACCENT, INK, MUTED, Canvas, axis, ticks_around

WIDTH, HEIGHT, LEFT, TOP, FOOT = 720, 280, 52, 40, 44


def distributions(summary: dict[str, Any], *, is_distance: bool) -> SafeString:
    """Counts are on a log scale, without which the tail could not be seen."""
    plot, base = summary["plot"], HEIGHT - FOOT
    edges, decades = (
        plot["edges"],
        max(1, math.ceil(math.log10(max(plot["impostor"] + plot["genuine"])))),
    )
    canvas = Canvas(
        WIDTH, HEIGHT, "Impostor and genuine scores, with the centre and the tail marked"
    )
    x, y = axis(edges[0], edges[-1], LEFT, WIDTH - 16), axis(-0.3, decades, base, TOP)
    for name, (low, high) in (
        ("centre", summary["centre"]),
        ("tail", (summary["threshold"], edges[-1])),
    ):
        canvas.rect(x(low), TOP - 4, max(2, x(high) - x(low)), base - TOP + 4, "#fcf2d9")
        canvas.text(
            x(low) + (4 if name == "tail" else 0),
            TOP - 9,
            name,
            "start" if name == "tail" else "middle",
            INK,
        )
    for decade in range(0, decades + 1, 1 + decades // 6):
        canvas.line(LEFT, y(decade), WIDTH - 16, y(decade))
        canvas.text(LEFT - 6, y(decade) + 4, f"1e{decade}" if decade > 3 else 10**decade, "end")
    for number, (name, colour) in enumerate((("impostor", ACCENT), ("genuine", MUTED))):
        heights = [y(math.log10(count)) if count else base for count in plot[name]]
        steps = "".join(
            f"V{height:.1f}H{x(edge):.1f}" for height, edge in zip(heights, edges[1:], strict=True)
        )
        canvas.add(
            "path", d=f"M{LEFT} {base}{steps}V{base}", stroke=colour, fill=colour, fill_opacity=0.2
        )
        canvas.rect(WIDTH - 230 + 115 * number, 4, 10, 10, colour)
        canvas.text(WIDTH - 215 + 115 * number, 13, f"{name} pairs", "start")
    for score in ticks_around(edges[0], edges[-1], 8):
        if edges[0] <= score <= edges[-1]:
            canvas.line(x(score), base, x(score), base + 4, MUTED)
            canvas.text(x(score), base + 17, (-score if is_distance else score) + 0.0)
    canvas.text(WIDTH / 2, HEIGHT - 6, "Distance" if is_distance else "Similarity")
    return canvas.render()
