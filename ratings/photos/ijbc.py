"""Offers exemplar faces from a user's own copy of IJB-C."""

from __future__ import annotations

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from django.contrib.auth.models import User
from django.db import transaction

from ratings.errors import GreycardError
from ratings.models import Panel, Study
from ratings.photos import panels
from ratings.reading.images import read_file, read_image
from ratings.reading.tables import column_key, read_table_file
from ratings.scales import FITZPATRICK

MIN_FACE = 40  # pixels
GOOD_FACE = 200
MARGIN = 0.18  # of the box, on each side


@dataclass(frozen=True)
class Sighting:
    subject: str
    file: str
    box: tuple[float, float, float, float]
    tone: int
    fault: float  # 0 for a large, frontal, unoccluded face


def _number(cell: str) -> float:
    try:
        return float(cell)
    except ValueError:
        return math.nan


def read_sightings(root: Path) -> list[Sighting]:
    """Every usable face in the metadata, best first."""
    places = [root / "protocols" / "ijbc_metadata.csv", root / "ijbc_metadata.csv"]
    path = next((place for place in places if place.is_file()), None)
    if path is None:
        raise GreycardError(
            f"{places[0]} is missing. Give the folder that holds IJB-C's protocols."
        )
    table = read_table_file(path)
    subject, file, tone = map(table.index, ("SUBJECT_ID", "FILENAME", "SKINTONE"))
    box = [table.index(f"FACE_{part}") for part in ("X", "Y", "WIDTH", "HEIGHT")]
    keys = list(map(column_key, table.columns))
    angles = [keys.index(key) for key in ("yaw", "roll") if key in keys]
    regions = [position for position, key in enumerate(keys) if key.startswith("occ")]

    sightings = {}
    for _, cells in table.rows:
        x, y, width, height = (_number(cells[position]) for position in box)
        value = _number(cells[tone])
        if value not in FITZPATRICK.values or math.isnan(x + y + width + height):
            continue
        if min(width, height) < MIN_FACE:
            continue
        # What was not recorded counts as somewhat bad, so that faces known to be good come first.
        turned = sum(20 if math.isnan(a := _number(cells[p])) else abs(a) for p in angles)
        covered = sum(0.05 if math.isnan(c := _number(cells[p])) else c for p in regions)
        fault = turned / 15 + covered + 3 * max(0, 1 - min(width, height) / GOOD_FACE)
        sighting = Sighting(cells[subject], cells[file], (x, y, width, height), int(value), fault)
        sightings[sighting.file, sighting.box] = sighting
    return sorted(sightings.values(), key=lambda s: (s.fault, -s.box[2], s.file))


@transaction.atomic
def import_ijbc(
    root: Path, study: Study, actor: User | None, name: str = "IJB-C", per_tone: int = 12
) -> tuple[Panel, Counter[int], list[str]]:
    """A panel of candidates, one per person; their count by tone; and what was passed over."""
    panel = study.panels.create(name=name, source=Panel.Source.IJBC)
    offered: Counter[int] = Counter()
    subjects, problems = set(), []
    for sighting in read_sightings(root):
        if offered[sighting.tone] >= per_tone or sighting.subject in subjects:
            continue
        try:
            _offer(panel, root, sighting)
        except GreycardError as error:
            problems.append(f"{sighting.file}: {error}")
            continue
        offered[sighting.tone] += 1
        subjects.add(sighting.subject)
    if not offered:
        detail = f" The first problem: {problems[0]}" if problems else ""
        raise GreycardError(f"No usable face with a skin tone was found under {root}.{detail}")
    study.log(actor, "IJB-C imported", panel=panel.pk)
    return panel, offered, problems


def _offer(panel: Panel, root: Path, sighting: Sighting) -> None:
    relative = Path(sighting.file.replace("\\", "/"))
    if relative.is_absolute() or ".." in relative.parts:
        raise GreycardError("The name leads outside the IJB-C folder.")
    path = root / "images" / relative
    data = read_file(path if path.is_file() else root / relative)
    width, height = read_image(data, enough=100).size
    x, y, across, down = sighting.box
    left, top = max(0, x - MARGIN * across), max(0, y - MARGIN * down)
    right, bottom = min(width, x + across * (1 + MARGIN)), min(height, y + down * (1 + MARGIN))
    if min(right - left, bottom - top) < MIN_FACE:
        raise GreycardError("The face box lies outside the picture.")
    origin = f"IJB-C subject {sighting.subject}, {sighting.file}"
    panels.offer(panel, sighting.tone, data, origin, {"crop": (left, top, right, bottom)})
