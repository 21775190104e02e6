"""How steady a person's tone is from one photo to the next."""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterator
from statistics import median
from typing import NamedTuple

import numpy as np

from annotator.results.charts import report_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import Figure, Section, share_of
from ratings.writing import counted


class Tone(NamedTuple):
    photos: int
    median: float | None
    spread: float | None  # the greatest less the least; None for a single photo

    @classmethod
    def of(cls, values: list[float]) -> Tone:
        spread = round(max(values) - min(values), 2) if len(values) > 1 else None
        return cls(len(values), round(median(values), 2) if values else None, spread)


class Subject(NamedTuple):
    name: str
    photos: int
    people: Tone
    machine: Tone
    ita: Tone
    uncalibrated: int  # photos among those with an ITA


def by_subject(data: Data) -> Iterator[Subject]:
    places = defaultdict(list)
    for place, subject in enumerate(data.subjects.tolist()):
        places[subject].append(place)
    places.pop(-1, None)
    for subject in sorted(places, key=data.subject_names.__getitem__):
        own = places[subject]
        measured = [place for place in own if not np.isnan(data.ita[place])]
        people, machine = (
            list(filter(None, types[own].tolist())) for types in (data.consensus, data.automated)
        )
        tones = (Tone.of(people), Tone.of(machine), Tone.of(data.ita[measured].tolist()))
        yield Subject(
            data.subject_names[subject], len(own), *tones, int((~data.calibrated[measured]).sum())
        )


def sections(data: Data) -> list[Section]:
    figure = Figure(
        "subjects",
        "One person, several photos",
        (
            "The spread is a subject's darkest type less their lightest; above zero, the photo"
            " matters."
        ),
        ("By", "Subjects", "With several photos", "Spread 0", "Spread 1", "Spread 2 or more"),
        notes=["subjects.csv has each subject's median tone, spread and number of photos."],
    )
    medians = {"People": np.zeros(data.scale.size, int), "Machine": np.zeros(data.scale.size, int)}
    spreads: dict[str, Counter[float]] = {name: Counter() for name in medians}
    totals: Counter[str] = Counter()
    for subject in by_subject(data):
        for name, tone in (("People", subject.people), ("Machine", subject.machine)):
            if tone.median is not None:
                totals[name] += 1
                # A median between two types gives half to each, so that neither way is favoured.
                medians[name][int(tone.median) - 1] += 1
                medians[name][int(tone.median + 0.5) - 1] += 1
            if tone.spread is not None:
                spreads[name][min(tone.spread, 2)] += 1
    figure.rows = [
        (
            name,
            f"{totals[name]:,}",
            f"{seen.total():,}",
            *(share_of(seen[s], seen.total()) for s in range(3)),
        )
        for name, seen in spreads.items()
        if totals[name]
    ]
    figure.chart = report_charts.stacked(
        "Subjects' median types", data.scale, [(n, medians[n]) for n in totals]
    )
    if uncalibrated := int((np.isfinite(data.ita) & ~data.calibrated).sum()):
        figure.notes.append(
            f"The machine's row includes {counted(uncalibrated, 'uncalibrated photo')}."
        )
    if not figure.rows:
        has_subjects = (data.subjects >= 0).any()
        figure.undefined = (
            "no subject has a type yet" if has_subjects else "the metadata names no subjects"
        )
    return [Section("Subjects", [figure])]
