"""Scatter plots of a measurement against a reference."""

from __future__ import annotations

import math
from collections.abc import Mapping

import numpy as np
from django.utils.safestring import SafeString

from annotator.results.charts.svg import ACCENT, INK, MUTED, Axis, Canvas, axis, ticks_around
from ratings.stats.bootstrap import Array

WIDTH, HEIGHT, LEFT, FOOT = 440, 340, 52, 44
_CELL = 3  # pixels; photos this close share a dot, so that a chart stays small for any set


def _ticks(*values: Array) -> list[float]:
    low, high = min(some.min() for some in values), max(some.max() for some in values)
    if high - low < 10:  # types, which have no halves
        return list(map(float, range(math.floor(low), math.ceil(high) + 1)))
    return ticks_around(low, high, 7)


def _axis(ticks: list[float], start: float, end: float) -> Axis:
    margin = 0.05 * (ticks[-1] - ticks[0]) or 1
    return axis(ticks[0] - margin, ticks[-1] + margin, start, end)


def _frame(
    title: str, labels: tuple[str, str], across: list[float], up: list[float]
) -> tuple[Canvas, Axis, Axis]:
    canvas, base = Canvas(WIDTH, HEIGHT, title), HEIGHT - FOOT
    x, y = _axis(across, LEFT, WIDTH - 14), _axis(up, base, 10)
    for tick in across:
        canvas.line(x(tick), 10, x(tick), base)
        canvas.text(x(tick), base + 16, tick)
    for tick in up:
        canvas.line(LEFT, y(tick), WIDTH - 14, y(tick))
        canvas.text(LEFT - 6, y(tick) + 4, tick, "end")
    canvas.text((LEFT + WIDTH) / 2, HEIGHT - 6, labels[0], fill=INK)
    canvas.text(14, base / 2, labels[1], fill=INK, transform=f"rotate(-90 14 {base / 2})")
    return canvas, x, y


def _dots(canvas: Canvas, x: Axis, y: Axis, across: Array, up: Array) -> None:
    """A dot's area grows with the number of photos at its place."""
    places = np.array([list(map(x, across.tolist())), list(map(y, up.tolist()))])
    cells, counts = np.unique(np.rint(places / _CELL), axis=1, return_counts=True)
    unit = min(3.0, 15 / np.sqrt(counts.max()))
    for (left, top), count in zip((cells.T * _CELL).tolist(), counts.tolist(), strict=True):
        radius = max(1.5, float(unit * np.sqrt(count)))
        canvas.add("circle", cx=left, cy=top, r=radius, fill=ACCENT, fill_opacity="0.55")


def scatter(name: str, unit: str, measured: Array, reference: Array) -> SafeString:
    ticks = _ticks(measured, reference)
    labels = (f"Reference ({unit})", f"{name} ({unit})")
    canvas, x, y = _frame(f"{name} against the reference", labels, ticks, ticks)
    canvas.line(x(ticks[0]), y(ticks[0]), x(ticks[-1]), y(ticks[-1]), MUTED, stroke_dasharray="4 3")
    _dots(canvas, x, y, reference, measured)
    return canvas.render()


def bland_altman(
    name: str, unit: str, measured: Array, reference: Array, lines: Mapping[str, float]
) -> SafeString:
    means, gaps = (measured + reference) / 2, measured - reference
    labels = (f"Mean of the two ({unit})", f"{name} minus reference ({unit})")
    up = _ticks(gaps, np.array([0, *lines.values()]))
    canvas, x, y = _frame(f"Bland-Altman plot: {name.lower()}", labels, _ticks(means), up)
    _dots(canvas, x, y, means, gaps)
    for label, level in lines.items():
        canvas.line(LEFT, y(level), WIDTH - 14, y(level), INK, stroke_dasharray="4 3")
        canvas.text(WIDTH - 16, max(y(level) - 4, 10), label, "end", INK)
    return canvas.render()
