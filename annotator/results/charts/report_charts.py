"""The report's charts."""

from __future__ import annotations

import re
from collections.abc import Mapping, Sequence

import numpy as np
from django.utils.safestring import SafeString

from annotator.results.charts import ita_charts
from annotator.results.charts.svg import (
    ACCENT,
    INK,
    MUTED,
    RULE,
    Canvas,
    axis,
    ink_on,
    ticks_around,
)
from annotator.results.report.figures import Style, number, percent
from automation.vision.ranges import Ranges
from ratings.scales import Scale
from ratings.stats.bootstrap import Array, Estimate

WIDTH, ROW, MOST_ROWS = 520, 26, 40


def _rows(title: str, labels: Sequence[str], foot: int = 6) -> tuple[Canvas, float]:
    """A canvas with a label for each row, and where the labels end."""
    labels = [
        text if len(text) < 36 else f"{text[:16]}…{text[-18:]}" for text in labels[:MOST_ROWS]
    ]
    left = 14 + 6.6 * max(map(len, labels), default=0)
    canvas = Canvas(WIDTH, ROW * len(labels) + foot, title)
    for row, label in enumerate(labels):
        canvas.text(left - 8, ROW * row + 17, label, "end", INK)
    return canvas, left


def bars(title: str, counts: Mapping[str, int]) -> SafeString:
    canvas, left = _rows(title, list(counts))
    total = sum(counts.values()) or 1
    x = axis(0, 1, left, WIDTH - 52)
    for row, count in enumerate(counts.values()):
        canvas.rect(left, ROW * row + 4, x(count / total) - left, ROW - 8, ACCENT)
        canvas.text(x(count / total) + 6, ROW * row + 17, percent(count / total), "start")
    return canvas.render()


def stacked(title: str, scale: Scale, rows: Sequence[tuple[str, Array]]) -> SafeString:
    """Each row's counts of the types, as shares, in the types' own colours."""
    canvas, left = _rows(title, [label for label, _ in rows], 44)
    x = axis(0, 1, left, WIDTH - 20)
    for row, (_, counts) in enumerate(rows[:MOST_ROWS]):
        edges = [x(edge) for edge in np.cumsum([0, *counts]) / max(1, counts.sum())]
        for start, end, label, swatch in zip(
            edges, edges[1:], scale.labels, scale.swatches, strict=False
        ):
            canvas.rect(start, ROW * row + 2, end - start - 1, ROW - 4, swatch)
            if end - start > 20:
                canvas.text((start + end) / 2, ROW * row + 17, label, fill=ink_on(swatch))
    for share in (0, 0.5, 1):
        canvas.text(x(share), canvas.height - 26, f"{share:.0%}")
    canvas.text(x(0.5), canvas.height - 6, title, fill=INK)
    return canvas.render()


def intervals(
    title: str,
    rows: Sequence[tuple[str, Estimate]],
    span: tuple[float, float] | None,
    style: Style = number,
) -> SafeString | None:
    """Estimates with their intervals, on `span` or more; with no span, evenly about zero.

    The title is also the axis label.
    """
    known = [x for _, e in rows[:MOST_ROWS] for x in (e.value, e.low, e.high) if x is not None]
    if not known:
        return None
    reach = max(0.05, *map(abs, known))
    low, high = (min(span[0], *known), max(span[1], *known)) if span else (-reach, reach)
    ticks = ticks_around(low, high)
    canvas, left = _rows(title, [label for label, _ in rows], 44)
    x, base = axis(ticks[0], ticks[-1], left + 14, WIDTH - 24), canvas.height - 40
    for tick in ticks:
        canvas.line(x(tick), 0, x(tick), base, RULE if tick else MUTED)
        canvas.text(x(tick), base + 14, re.sub(r"\.0+(?=%|$)", "", style(tick)) if tick else "0")
    canvas.text(min((left + WIDTH) / 2, WIDTH - 3.2 * len(title)), base + 34, title, fill=INK)
    for row, (_, estimate) in enumerate(rows[:MOST_ROWS]):
        y = ROW * row + 13
        if estimate.low is not None and estimate.high is not None:
            canvas.line(x(estimate.low), y, x(estimate.high), y, ACCENT, stroke_width=2)
        if estimate.value is not None:
            canvas.add("circle", cx=x(estimate.value), cy=y, r=4, fill=ACCENT)
    return canvas.render()


def grid(title: str, scale: Scale, counts: Array, down: str, across: str) -> SafeString:
    cell, left, top = 264 / scale.size + 4, 60, 44
    canvas = Canvas(round(left + cell * scale.size + 4), round(top + cell * scale.size + 4), title)
    middle = cell * scale.size / 2
    canvas.text(left + middle, 14, across, fill=INK)
    canvas.text(14, top + middle, down, fill=INK, transform=f"rotate(-90 14 {top + middle})")
    for row, label in enumerate(scale.labels):
        canvas.text(left + cell * (row + 0.5), top - 8, label)
        canvas.text(left - 8, top + cell * (row + 0.5) + 4, label, "end")
        for column, count in enumerate(counts[row].tolist()):
            depth = count / max(1, counts.max())
            fill = "#" + bytes(round(240 + (end - 240) * depth) for end in (29, 95, 138)).hex()
            canvas.rect(left + cell * column, top + cell * row, cell - 2, cell - 2, fill)
            if count:
                place = (left + cell * (column + 0.5) - 1, top + cell * (row + 0.5) + 3)
                canvas.text(*place, count, fill=ink_on(fill))
    return canvas.render()


def ita_by_type(title: str, angles: Mapping[str, Array], ranges: Ranges) -> SafeString:
    """A box between the quartiles for each type, with whiskers to the 5th and 95th percentile."""
    canvas = Canvas(ita_charts.WIDTH, ROW * len(angles) + 8 + ita_charts.FOOT, title)
    x = ita_charts.ita_axis(100)
    ita_charts.draw_scale(canvas, x, ranges, 0)
    for row, (label, values) in enumerate(angles.items()):
        y = ROW * row + 15
        canvas.text(88, y + 4, label, "end", INK)
        if len(values):
            high, upper, median, lower, low = map(
                x, np.percentile(values, (95, 75, 50, 25, 5)).tolist()
            )
            canvas.line(high, y, low, y, ACCENT)
            canvas.rect(upper, y - 8, lower - upper, 16, "#bcd4e4", stroke=ACCENT)
            canvas.line(median, y - 8, median, y + 8, INK, stroke_width=2)
    return canvas.render()
