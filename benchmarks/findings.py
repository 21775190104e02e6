"""How often results by tone are right, on simulated studies that have every awkward feature.

Each cell crosses six features, each off or on. A study has a truth, so an interval covers or does
not; and it is run with no gap between tones, and with one.
"""

from __future__ import annotations

import harness

import argparse
import itertools
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from greycard.analysis import by_tone, labels
from greycard.analysis.outcomes import Cells
from ratings.scales import FITZPATRICK
from ratings.stats.bootstrap import Array
from ratings.stats.fusion import fuse

RIGHT, GAP = 0.85, 0.35  # the gap is taken from types V and VI
LEVEL_GAP = 0.1  # between the two levels of the crossed column, on every tone


class Cell(NamedTuple):
    clustering: bool  # 1 to 7 photos a person, who has an error rate of their own
    thin: bool  # 9 people each of types V and VI, not 60
    weights: bool  # 1 or 5, and the heavy photos are harder
    ties: bool  # two raters, not three
    noise: bool  # a rater's type is off with an SD of 0.7, not 0.3
    crossed: bool  # with a column that matters, and that goes with tone


class Study(NamedTuple):
    tones: Array
    right: Array
    subjects: Array
    weights: Array
    levels: Array


CELLS = [Cell(*values) for values in itertools.product((False, True), repeat=len(Cell._fields))]


def simulate(cell: Cell, gap: float, rng: np.random.Generator, times: int = 1) -> Study:
    true = np.repeat(np.arange(1, 7), np.array([60] * 4 + [9 if cell.thin else 60] * 2) * times)
    level = (rng.random(len(true)) < np.where(true > 3, 0.65, 0.35)) & cell.crossed
    is_heavy = (rng.random(len(true)) < 0.3) & cell.weights
    rate = RIGHT - LEVEL_GAP * level - 0.1 * is_heavy - gap * (true >= 5)
    own = rng.beta(2 * rate, 2 * (1 - rate)) if cell.clustering else rate
    person = np.repeat(
        np.arange(len(true)), rng.integers(1, 8, len(true)) if cell.clustering else 1
    )
    errors = rng.normal(0, 0.7 if cell.noise else 0.3, (len(person), 2 if cell.ties else 3))
    votes = np.sort((true[person, None] + errors).round().clip(1, 6).astype(int))
    patterns, pattern_of = np.unique(votes, axis=0, return_inverse=True)
    fused = np.array([one.value or one.median for one in map(fuse, patterns.tolist())], float)
    right = rng.random(len(person)) < own[person]
    return Study(fused[pattern_of], right, person, 1.0 + 4 * is_heavy[person], level[person])


def analyse(cell: Cell, study: Study, bands: str = "") -> by_tone.ByTone:
    def column(values: Array) -> Cells:
        return Cells("simulated", values.astype(int).astype(str).tolist(), str)

    people, levels = study.subjects.astype(str).tolist(), column(study.levels)
    given = FITZPATRICK, study.tones, column(study.right), people, study.weights
    return by_tone.of_cells(*given, bands=bands, by=levels if cell.crossed else None)


def truth(cell: Cell, gap: float) -> dict[tuple[Any, Any], float]:
    """Each group's share in a study 500 times the size, by plain arithmetic."""
    big = simulate(cell, gap, np.random.default_rng(0), 500)
    members = labels.members(big.tones, FITZPATRICK) * big.weights[:, None]
    return {
        (tone, str(level) if cell.crossed else None): float(
            np.average(big.right, weights=members[:, tone - 1] * (big.levels == level))
        )
        for tone in FITZPATRICK.values
        for level in range(1 + cell.crossed)
    }


def measure(cell: Cell, runs: int) -> dict[str, float]:
    """`coverage` is that of the worst kind of interval: a common tone's, a rare one's, a gap's."""
    rng = np.random.default_rng([1, *map(int, cell)])
    covered: dict[str, list[bool]] = {"common": [], "rare": [], "gap": []}
    reported, in_bands = {0.0: 0, GAP: 0}, 0
    for gap in reported:
        true = truth(cell, gap)
        for _ in range(runs):
            found = analyse(cell, study := simulate(cell, gap, rng))
            value = {group.label: true[group.tone, group.by] for group in found.groups}
            for group in found.groups:
                kind = "rare" if group.tone in (5, 6) else "common"
                covered[kind].append(_holds(group, value[group.label]))
            widest = found.gap
            assert widest is not None
            covered["gap"].append(_holds(widest, value[widest.highest] - value[widest.lowest]))
            reported[gap] += widest.significant
            if gap and (banded := analyse(cell, study, "1-4,5-6").gap):
                in_bands += banded.significant
    shares = {kind: float(np.mean(hits)) for kind, hits in covered.items()}
    found_gaps = {"false_gaps": reported[0.0] / runs, "power": reported[GAP] / runs}
    found_gaps["power_in_bands"] = in_bands / runs
    return shares | {"coverage": min(shares.values())} | found_gaps


def _holds(interval: by_tone.Group | by_tone.Gap, value: float) -> bool:
    assert interval.low is not None and interval.high is not None
    return interval.low <= value <= interval.high


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--runs", type=int, default=200, help="in each cell, with a gap and without"
    )
    runs = parser.parse_args().runs
    with ProcessPoolExecutor() as pool:
        found = list(pool.map(partial(measure, runs=runs), CELLS))
    for cell, one in zip(CELLS, found, strict=True):
        print(cell, {name: round(value, 3) for name, value in one.items()})
    rows = {"all": found, "none": found[:1], "every one": found[-1:]}
    for name in Cell._fields:
        rows[name] = [one for cell, one in zip(CELLS, found, strict=True) if getattr(cell, name)]
    rows["not thin"] = [one for cell, one in zip(CELLS, found, strict=True) if not cell.thin]
    harness.report(**{name: _summary(some) for name, some in rows.items()})


def _summary(cells: list[dict[str, float]]) -> dict[str, float]:
    ways: dict[str, Any] = {"coverage": min, "false_gaps": max}
    ways |= {"power": np.mean, "power_in_bands": np.mean}
    return {name: round(float(way([one[name] for one in cells])), 3) for name, way in ways.items()}


if __name__ == "__main__":
    main()
