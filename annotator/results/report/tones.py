"""The tones that a round's photos hold: their final labels, their colours, and other scales."""

from __future__ import annotations

from collections.abc import Mapping, Sequence

import numpy as np

from annotator.results.charts import colour_charts, report_charts
from annotator.results.consensus import Label
from annotator.results.report import machine
from annotator.results.report.data import Data
from annotator.results.report.figures import Figure, Section, degrees, percent, written
from ratings.stats.bootstrap import Estimate
from ratings.stats.by_tone import Measure, Sample
from ratings.writing import counted

MOST_DOTS = 1500


def shares(data: Data) -> list[Estimate]:
    """Each type's share of the labelled photos. A type that none has still gets a bound."""
    if not data.final.any():
        return [Estimate(None, reason="no photo has a label")] * data.scale.size
    sample = Sample(data.scale, data.clusters, weights=data.weights)
    found = []
    for value in data.scale.values:
        has_it = Measure("share", "", (data.final == value) * 1.0, is_share=True)
        found.append(sample.break_down(np.sign(data.final), has_it).groups[0].estimate)
    return found


def final_labels(data: Data, decided: Mapping[int, Label]) -> Figure:
    final, by_expert, found = data.final, data.decisions != 0, shares(data)
    rows = []
    for value, share in zip(data.scale.values, found, strict=True):
        chosen = final == value
        counts = (chosen.sum(), (chosen & ~by_expert).sum(), (chosen & by_expert).sum())
        rows.append((data.scale.title(value), *map("{:,}".format, counts), written(share, percent)))
    is_changed = by_expert & (final > 0) & (data.consensus > 0) & (final != data.consensus)
    remarks = {
        "An expert's label differs from the consensus": is_changed,
        "Marked unusable": by_expert & (final == 0),
        "No label yet": ~by_expert & (final == 0),
    }
    notes = [
        f"{text}: {counted(some.sum(), 'photo')}." for text, some in remarks.items() if some.any()
    ]
    if outdated := sum(decided[photo].is_outdated for photo in data.photos[by_expert].tolist()):
        notes.append(f"The votes have changed since {counted(outdated, 'decision')}.")
    heading = "Share" if data.weights is None else "Weighted share"
    return Figure(
        "final-labels",
        "The tones in the set",
        "Each photo's final label: an expert's decision where there is one, else the consensus.",
        ("Label", "Photos", "By consensus", "By an expert", heading),
        rows,
        report_charts.tones(f"{heading} of the labelled photos", data.scale, found),
        notes,
        "" if final.any() else "no photo has a label yet",
    )


def _lightness_and_hue(data: Data, exposure: str) -> Figure:
    assert data.run is not None
    measured = data.run.analyses.filter(photo__items__round=data.round, ita__isnull=False)
    known = {pk: colour for pk, *colour in measured.values_list("photo", *_COLOUR).iterator()}
    colours = [known.get(photo, (None, None)) for photo in data.photos.tolist()]
    lightness, hue = np.array(colours, float).reshape(-1, 2).T
    hue = (hue + 180) % 360 - 180  # so that a bluish red lies beside red
    usable = np.isfinite(lightness) & np.isfinite(hue)
    rows = []
    for value in data.scale.values:
        if (chosen := usable & (data.final == value)).any():
            levels = (np.percentile(some[chosen], (50, 5, 95)) for some in (lightness, hue))
            cells = ("{} ({} to {})".format(*map(degrees, some)) for some in levels)
            rows.append((data.scale.title(value), f"{chosen.sum():,}", *cells))
    drawn = np.flatnonzero(usable)[:: usable.sum() // MOST_DOTS + 1]
    notes = ["Medians, with the 5th and 95th percentiles."]
    if len(drawn) < usable.sum():
        notes.append(f"The chart shows an even sample of {len(drawn):,} photos.")
    if exposure == "uncalibrated":
        notes.append(
            "These colours are not calibrated, so they show the light as well as the skin."
        )
    return Figure(
        f"lightness-hue-{exposure}",
        f"Lightness against hue ({exposure})",
        "A tone scale runs from light to dark only. Skin of one lightness also runs red to yellow.",
        ("Final label", "Photos", "Lightness (L*)", "Hue angle (degrees)"),
        rows,
        colour_charts.lightness_and_hue(
            data.scale, *(x[drawn] for x in (data.final, lightness, hue))
        ),
        notes,
        "" if rows else "no photo has both a label and a measured colour",
    )


_COLOUR = ("figures__L", "figures__hue")


def _against_scale(data: Data, other: Data) -> Figure:
    """`other` is aligned with `data`."""
    ours, theirs = data.scale, other.scale
    both = (data.final > 0) & (other.final > 0)
    cells = (data.final[both] - 1) * theirs.size + other.final[both] - 1
    table = np.bincount(cells, minlength=ours.size * theirs.size).reshape(ours.size, -1)
    title = f"{ours.name} against {theirs.name}"
    return Figure(
        f"scales-{other.round.pk}",
        title,
        "The final labels of the photos that have one on both scales.",
        (f"{ours.name} by {theirs.name}", *theirs.labels),
        [(name, *map("{:,}".format, row)) for name, row in zip(ours.labels, table, strict=True)],
        report_charts.grid(title, ours, table, ours.name, theirs.name, theirs),
        [f"{counted(both.sum(), 'photo')}; the {theirs.name} labels are from “{other.round}”."],
        "" if both.any() else "no photo has a label on both scales",
    )


def sections(
    data: Data, decided: Mapping[int, Label], other_scales: Sequence[Data]
) -> list[Section]:
    figures = [final_labels(data, decided)]
    figures += [_against_scale(data, data.aligned(other)) for other in other_scales]
    figures += [_lightness_and_hue(part, name) for name, part in machine.parts(data).items()]
    return [Section("Final labels", figures)]
