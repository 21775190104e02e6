"""The 24-patch ColorChecker: its true colours, and where its patches lie.

Patches count along the rows, from dark skin to black. People count them from 1, and code from 0.
"""

from __future__ import annotations

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from automation.vision.geometry import Floats
from ratings.errors import GreycardError
from ratings.reading.measurements import number_in
from ratings.reading.tables import Table, cell_error, read_table_file

PATCHES, COLUMNS, ROWS = 24, 6, 4
SKINS, GREYS, MID_GREY = slice(0, 2), slice(18, 24), 21
# Column and row of each patch's centre, and of the four that give a chart's place.
CENTRES = np.array([(patch % COLUMNS, patch // COLUMNS) for patch in range(PATCHES)], float)
CORNER_PATCHES = [0, 5, 23, 18]
CORNERS = CENTRES[CORNER_PATCHES]
EDGES = CORNERS + 1.1 * np.array([(-1, -1), (1, -1), (1, 1), (-1, 1)])  # of the whole card

DEFAULT = "after-2014"
# X-Rite's L*, a* and b* for its editions since and before November 2014, adapted from D50 to D65
# by the Bradford transform.
EDITIONS = {
    "after-2014": """
        37.31 13.37 14.58; 64.37 18.02 17.05; 49.62 -1.18 -22.17;
        43.35 -14.64 22.86; 55.18 12.14 -24.57; 70.67 -31.94 0.08;
        62.11 33.37 55.76; 40.06 16.26 -44.37; 50.06 48.1 15.6;
        30.21 24.39 -20.88; 71.52 -28.42 58.85; 70.96 14.75 67.25;
        29.15 21.67 -48.74; 54.35 -42.68 32.87; 41.82 50.32 27.36;
        81.3 -1.87 80.92; 50.4 52.49 -14.82; 50.1 -24.98 -27.52;
        95.17 -1.3 2.92; 81.29 -0.61 0.44; 66.9 -0.74 -0.05;
        50.76 -0.14 0.14; 35.64 -0.41 -0.47; 20.64 0.11 -0.46
    """,
    "before-2014": """
        37.77 12.59 13.74; 65.43 16.84 17.38; 50.22 -2.3 -21.53;
        43.04 -14.95 22.05; 55.37 11.47 -25.16; 70.91 -33.08 0.27;
        62.04 33.6 56.36; 40.66 16.05 -45.14; 50.62 47.7 15.19;
        30.44 24.89 -21.59; 72.28 -27.95 57.87; 71.39 15.88 67.71;
        29.58 20.61 -49.21; 55.23 -41.21 31.94; 41.47 52.75 26.87;
        81.22 -0.45 80.27; 51.73 51.21 -15.24; 51.56 -23.96 -27.84;
        96.53 -0.53 1.18; 81.26 -0.6 -0.32; 66.78 -0.68 -0.49;
        50.87 -0.13 -0.27; 35.67 -0.3 -1.21; 20.47 0.01 -0.96
    """,
}


def values_of(chart: str) -> Floats:
    """(24, 3) Lab values, from an edition's name or from text: "L a b; L a b; ..."."""
    try:
        words = EDITIONS.get(chart, chart).replace(";", " ").replace(",", " ").split()
        lab = np.array(words, float).reshape(PATCHES, 3)
    except ValueError:
        raise GreycardError(
            f"The chart must be {' or '.join(EDITIONS)}, or the L*, a* and b* of 24 patches, not"
            f" “{chart[:60]}”."
        ) from None
    if not ((lab[:, 0] > 0) & (lab[:, 0] <= 100) & (np.abs(lab[:, 1:]) < 128).all(1)).all():
        raise GreycardError("A chart's L* must be from 0 to 100, and its a* and b* within 128.")
    if (np.diff(lab[GREYS, 0]) >= 0).any() or np.abs(lab[GREYS, 1:]).max() > 10:
        raise GreycardError(
            "A chart's patches 19 to 24 must be its greys, from white to black. Number the patches"
            " along the rows, from dark skin."
        )
    return lab


def name_of(chart: str) -> str:
    """Short enough for a CSV cell, and different for different values."""
    if chart in EDITIONS:
        return chart
    return f"custom@{hashlib.sha256(values_of(chart).tobytes()).hexdigest()[:8]}"


def from_table(table: Table) -> str:
    """A lab's own values, from the columns patch, L, a and b, as text for `values_of`."""
    patch = table.index("patch")
    axes = [table.index(axis) for axis in "Lab"]
    found: dict[int, str] = {}
    for row, cells in table.rows:
        number, *lab = (number_in(cells[c], row, table.columns[c]) for c in (patch, *axes))
        if number not in range(1, PATCHES + 1) or int(number) in found:
            problem = f"“{cells[patch]}” is not a patch from 1 to 24, or comes twice"
            raise cell_error(row, table.columns[patch], problem)
        found[int(number)] = " ".join(f"{value:g}" for value in lab)
    if missing := [str(number) for number in range(1, PATCHES + 1) if number not in found]:
        raise GreycardError(f"The chart's table lacks patch {', '.join(missing)}.")
    chart = "; ".join(found[number] for number in sorted(found))
    values_of(chart)
    return chart


def from_name_or_file(given: str | Path) -> str:
    if given in EDITIONS:
        return str(given)
    if not Path(given).is_file():
        raise GreycardError(
            f"The chart “{given}” is neither a file nor one of {', '.join(EDITIONS)}."
        )
    return from_table(read_table_file(Path(given)))


def is_quadrilateral(corners: Floats) -> bool:
    """Whether (4, 2) points go round a convex shape, either way: a mirror turns a chart over."""
    sides = (np.roll(corners, -1, 0) - corners) @ (1, 1j)
    turns = (sides.conj() * np.roll(sides, -1)).imag
    return bool((turns > 0).all() or (turns < 0).all())


def pitch_of(corners: Floats) -> float:
    """The least distance between neighbouring patches' centres."""
    sides = np.hypot(*(np.roll(corners, -1, 0) - corners).T)
    return float((sides / (COLUMNS - 1, ROWS - 1, COLUMNS - 1, ROWS - 1)).min())


def project(points: ArrayLike, corners: Floats, known: Floats = CORNERS) -> Floats:
    """Take (..., 2) points on the chart into the photo, where `known` lie at `corners`."""
    equations = []
    for (u, v), (x, y) in zip(known, corners, strict=True):
        equations += [(u, v, 1, 0, 0, 0, -u * x, -v * x), (0, 0, 0, u, v, 1, -u * y, -v * y)]
    homography = np.append(np.linalg.solve(equations, corners.ravel()), 1).reshape(3, 3)
    moved = np.asarray(points) @ homography[:, :2].T + homography[:, 2]
    return moved[..., :2] / moved[..., 2:]
