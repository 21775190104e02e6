"""A model's or a device's results by skin tone, from columns."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ratings.errors import GreycardError
from ratings.reading.groups import clusters_of, groups_of
from ratings.reading.outcomes import Cells, parse_bands, read_measures, read_tones
from ratings.reading.tables import is_missing
from ratings.scales import SCALES
from ratings.stats.by_tone import Breakdown, Gap, Group, Sample
from ratings.writing import counted, quoted


@dataclass(frozen=True)
class ByTone:
    """`groups` and `gap` are those of the first measure: the outcome's own, or accuracy."""

    measures: list[Breakdown]
    notes: list[str]  # such as the rows that were left out

    @property
    def groups(self) -> list[Group]:
        return self.measures[0].groups

    @property
    def gap(self) -> Gap | None:
        return self.measures[0].gap

    def as_dict(self) -> dict[str, Any]:
        first, *rates = (measure.as_dict() for measure in self.measures)
        return first | {rate["measure"]: rate for rate in rates} | {"notes": self.notes}


def by_tone(
    tones: Iterable[object],
    outcomes: Iterable[object],
    *,
    scale: str = "fitzpatrick",
    subjects: Iterable[object] | None = None,
    bands: str = "",
    by: Iterable[object] | None = None,
    truth: Iterable[object] | None = None,
    positive: object = None,
    other_tones: Mapping[str, Iterable[object]] | None = None,
) -> ByTone:
    """Each tone's result with its 95% interval, and the widest gap between tones.

    Each column is a list, an array or a pandas Series, with one value for each photo; None and NaN
    are missing. `outcomes` are right or wrong, or scores; with `truth`, they are predictions, and
    `positive` is the class for the error rates if that is not 1. `subjects` makes the intervals
    allow for several photos of one person. `bands` is such as "1-3,4-6", and `by` is a second
    column to cross with the tones. The gap is measured again under each of `other_tones`, such as
    single raters' labels.
    """

    def cells(name: str, values: Iterable[object]) -> Cells:
        return Cells(name, [str(value).strip() for value in values], "Position {}".format)

    return of_cells(
        cells("tones", tones),
        cells("outcomes", outcomes),
        scale=scale,
        subjects=None if subjects is None else cells("subjects", subjects),
        bands=bands,
        by=None if by is None else cells("by", by),
        truth=None if truth is None else cells("truth", truth),
        positive="" if positive is None else str(positive),
        others=[cells(name, values) for name, values in (other_tones or {}).items()],
    )


def of_cells(
    tone: Cells,
    outcome: Cells,
    *,
    scale: str,
    subjects: Cells | None,
    bands: str,
    by: Cells | None,
    truth: Cells | None,
    positive: str,
    others: Sequence[Cells],
) -> ByTone:
    if scale not in SCALES:
        raise GreycardError(f"The scale is {' or '.join(SCALES)}, not {quoted(scale)}.")
    for column in filter(None, (outcome, subjects, by, truth, *others)):
        if len(column.texts) != len(tone.texts):
            raise GreycardError(f"{quoted(column.name)} is not as long as {quoted(tone.name)}.")
    steps = SCALES[scale]
    tones, banded = read_tones(tone, steps), parse_bands(bands, steps)
    other_tones = {column.name: read_tones(column, steps) for column in others}
    is_typed = np.any([tones, *other_tones.values()], 0)
    if not tones.any():
        raise GreycardError(f"The column {quoted(tone.name)} has no tones.")

    def of_typed(column: Cells) -> Cells:
        """So that a row of totals, which has no tone, cannot turn a share into a mean."""
        texts = [text if kept else "" for text, kept in zip(column.texts, is_typed, strict=True)]
        return replace(column, texts=texts)

    def known(column: Cells) -> list[str]:
        return ["" if is_missing(text) else text for text in of_typed(column).texts]

    measures, notes = read_measures(of_typed(outcome), truth and of_typed(truth), positive)
    clusters = clusters_of(known(subjects)) if subjects else np.arange(len(tones))
    crossed = groups_of(known(by), by.name) if by else None
    sample = Sample(steps, clusters, bands=banded, by=crossed)
    found = [sample.break_down(tones, measure, other_tones) for measure in measures]
    usable = (tones > 0) & np.isfinite(measures[0].values)
    left_out = {
        "no tone": (tones == 0).sum(),
        "no outcome": ((tones > 0) & ~usable).sum(),
        "a tone in no band": max(0, usable.sum() - sum(group.n for group in found[0].groups)),
    }
    notes += [f"Left out, with {why}: {counted(n, 'row')}." for why, n in left_out.items() if n]
    return ByTone(found, notes)
