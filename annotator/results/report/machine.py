"""The automated rating against people's."""

from __future__ import annotations

from collections import Counter

import numpy as np

from annotator.results.charts import ita_charts, report_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import (
    Figure,
    Section,
    degrees,
    name_of,
    percent,
    points,
    share_of,
    verdict,
    written,
)
from automation.analysis.repeatability import Repeats
from automation.models import SavedCuts
from automation.vision.ranges import Ranges, ranges_on
from ratings.stats import agreement, comparisons, cuts
from ratings.stats.bootstrap import Array, Bootstrap
from ratings.writing import counted

APART = ("Same type", "1 apart", "2 apart", "More than 2 apart")
MOST_RATERS = 12


def apart(data: Data) -> dict[str, int]:
    both = (data.automated > 0) & (data.consensus > 0)
    gaps = np.abs(data.automated - data.consensus)[both].clip(0, 3)
    return dict(zip(APART, np.bincount(gaps, minlength=4).tolist(), strict=True))


def has_own_cuts(data: Data) -> bool:
    """Whether the cuts in use were fitted to ratings of this same set."""
    saved = SavedCuts.objects.filter(round__image_set=data.round.image_set_id)
    return data.ranges is not None and saved.filter(cuts=str(data.ranges)).exists()


def _why_none(data: Data) -> str:
    if data.run and data.ranges is None:
        return f"the set has no ITA cuts for the {data.scale.name} scale; fit some below"
    return "no photo has both a consensus and an automated type"


def _apart(data: Data) -> Figure:
    counts = apart(data)
    total = sum(counts.values())
    near = data.estimate(agreement.within(data.automated, data.consensus, 1))
    same = data.estimate(agreement.within(data.automated, data.consensus, 0))
    unfused = int(((data.automated > 0) & (data.consensus == 0)).sum())
    return Figure(
        "apart",
        "Automated against consensus",
        "How many types the automated rating is from the consensus, on photos that have both.",
        ("Distance", "Photos", "Share"),
        [(label, f"{count:,}", share_of(count, total)) for label, count in counts.items()],
        report_charts.bars("Distance of the automated type from the consensus", counts),
        [f"The same on {written(same, percent)}; within one type on {written(near, percent)}."]
        + [f"Tied or unrated, so not counted: {counted(unfused, 'photo')}."] * (unfused > 0),
        "" if total else _why_none(data),
    )


def _confusion(data: Data) -> Figure:
    table = comparisons.confusion(data.consensus, data.automated, data.scale.size)
    return Figure(
        "confusion",
        "Which types are confused",
        "Photos above the diagonal are darker to the machine than to people; below it, lighter.",
        ("Consensus", *data.scale.labels),
        [
            (label, *map("{:,}".format, row))
            for label, row in zip(data.scale.labels, table, strict=True)
        ],
        report_charts.grid(
            "Automated type against consensus", data.scale, table, "Consensus", "Automated"
        ),
        undefined="" if table.any() else _why_none(data),
    )


def _by_consensus(data: Data) -> dict[str, Array]:
    groups = {data.scale.title(value): data.consensus == value for value in data.scale.values}
    return groups | ({"No consensus": data.consensus == 0} if (data.consensus == 0).any() else {})


def _no_result(data: Data) -> Figure:
    assert data.run is not None
    failed = data.run.analyses.filter(ita=None, photo__items__round=data.round)
    reasons = {
        pk: status or state for pk, status, state in failed.values_list("photo", "status", "state")
    }
    rows = []
    for label, chosen in _by_consensus(data).items():
        missing = data.photos[chosen & np.isnan(data.ita)].tolist()
        why = Counter(reasons.get(photo, "no file").replace("_", " ") for photo in missing)
        listed = ", ".join(f"{count} {reason}" for reason, count in sorted(why.items()))
        rows.append(
            (
                label,
                f"{chosen.sum():,}",
                f"{len(missing):,}",
                share_of(len(missing), chosen.sum()),
                listed,
            )
        )
    return Figure(
        "no-result",
        "Photos with no automated result",
        (
            "If the failures gather in some types, every other automated figure leaves those"
            " people out."
        ),
        ("Consensus", "Photos", "No result", "Share", "Why"),
        rows,
    )


def ita_by_type(data: Data, ranges: Ranges | None) -> Figure:
    angles = {
        label: data.ita[chosen & np.isfinite(data.ita)]
        for label, chosen in _by_consensus(data).items()
    }
    rows = [
        (
            label,
            f"{len(some):,}",
            *(map(degrees, np.percentile(some, (5, 25, 50, 75, 95))) if len(some) else "–" * 5),
        )
        for label, some in angles.items()
    ]
    return Figure(
        "ita-by-type",
        "ITA of each consensus type",
        "Boxes hold the middle half of each type's photos; if the cuts fit, each sits between two.",
        ("Consensus", "Photos", "5%", "25%", "Median", "75%", "95%"),
        rows,
        ita_charts.by_type("ITA by consensus type", angles, ranges),
        undefined="" if np.isfinite(data.ita).any() else "no photo has an ITA",
    )


def cross_validated(data: Data) -> Array | None:
    """Each photo's type under cuts that never saw its subject, if there are enough to fit."""
    usable = np.isfinite(data.ita) & (data.consensus > 0)
    if usable.sum() < cuts.MIN_PHOTOS or len(set(data.clusters[usable].tolist())) < cuts.FOLDS:
        return None
    return cuts.cross_validated_types(data.ita, data.consensus, data.clusters, data.scale.size)


def _fitted(data: Data) -> tuple[Figure, Array | None]:
    """The fitted cuts' figure, and the cross-validated types."""
    figure = Figure(
        "fitted-cuts",
        "Cuts fitted to the consensus",
        (
            "Judge them by the cross-validated row, where no photo is typed by cuts that saw its"
            " subject."
        ),
        ("Cuts", "Same as consensus", "Within one"),
    )
    usable, k = np.isfinite(data.ita) & (data.consensus > 0), data.scale.size
    if (held_out := cross_validated(data)) is None:
        figure.undefined = f"fitting needs {cuts.MIN_PHOTOS} rated photos of {cuts.FOLDS} subjects"
        return figure, None
    fitted = cuts.fit_cuts(data.ita[usable], data.consensus[usable], k)
    ranges = ranges_on(data.scale, fitted, "fitted")
    candidates = {
        "Fitted, cross-validated": held_out,
        "Fitted, on the same photos (flattering)": cuts.apply_cuts(data.ita, fitted) * usable,
    }
    if data.ranges and data.automated.any():
        candidates[f"The set's own: {data.ranges.title}"] = data.automated
    figure.rows = [
        (
            label,
            *(
                written(data.estimate(agreement.within(types, data.consensus, w)), percent)
                for w in (0, 1)
            ),
        )
        for label, types in candidates.items()
    ]
    figure.cuts, figure.chart = str(ranges), ita_by_type(data, ranges).chart
    figure.notes = [f"The cuts, light to dark: {', '.join(map(degrees, fitted))}."]
    if unused := [
        data.scale.label(v) for v in data.scale.values if v not in data.consensus[usable]
    ]:
        figure.notes.append(
            f"No photo has type {', '.join(unused)}, so the cuts there are arbitrary."
        )
    return figure, held_out


def _fair_test(data: Data, machine: Array, slug: str, title: str) -> Figure:
    data = data.for_agreement
    commonest = int(data.counts.sum(0).argmax()) + 1
    everyone = [("All raters", data.ratings)]
    if len(data.raters) <= MOST_RATERS and not data.hides_raters:
        own = zip(data.raters, data.ratings.by_rater, strict=True)
        everyone += [(name_of(rater), data.ratings.where(entries)) for rater, entries in own]
    rows, drawn = [], []
    for within, measure in enumerate(("same", "within one")):
        for label, columns in everyone:
            found = comparisons.contest(columns, data.counts, machine, commonest, within)
            scores = [
                data.point(found.score(hits))
                for hits in (found.rater, found.machine, found.baseline)
            ]
            gap = data.estimate(found.score(found.machine - found.rater))
            if gap.value is not None:
                cells = [written(score, percent) for score in scores]
                rows.append(
                    (
                        f"{label}: {measure}",
                        *cells,
                        written(gap, points),
                        verdict(gap, "machine", "people"),
                    )
                )
                drawn.append((f"{label}: {measure}", gap))
    return Figure(
        slug,
        title,
        (
            "The machine takes each rater's place, and both are scored against every other rater"
            " singly."
        ),
        (
            "In place of",
            "Rater",
            "Machine",
            f"Always {data.scale.label(commonest)}",
            "Machine minus rater (points)",
            "Better",
        ),
        rows,
        report_charts.intervals("Machine minus rater, in percentage points", drawn, None, points),
        undefined="" if rows else "no photo has two ratings and an automated type",
    )


def repeatability_notes(data: Data, exposure: str) -> list[str]:
    repeats = data.repeats().get(exposure)
    return [str(repeats)] if repeats else []


def _repeatability(repeats: Repeats) -> Figure:
    estimate = Bootstrap(repeats.people).estimate
    return Figure(
        "repeatability",
        "The machine against itself",
        "Photos of one person, from the whole set: how much of a result is the photo.",
        ("Measure", "Value"),
        [
            ("People with several photos", f"{len(np.unique(repeats.people)):,}"),
            ("Two photos get the same type", written(estimate(repeats.same_type), percent)),
            ("SD within a person (degrees)", written(estimate(repeats.deviation), degrees)),
            ("ICC(1, 1)", written(estimate(repeats.icc))),
        ],
    )


def _section(data: Data, exposure: str) -> Section:
    fitted, held_out = _fitted(data)
    is_flattered = has_own_cuts(data)
    fair = _fair_test(data, data.automated, "fair-test", "A fair test of the machine")
    figures = [_apart(data), _confusion(data), fair, ita_by_type(data, data.ranges), fitted]
    if is_flattered:
        fair.undefined = (
            "the set's cuts were fitted on these photos; see the cross-validated test below"
        )
        for figure in figures[:2]:
            figure.notes.append("The cuts were fitted on these photos, which flatters this figure.")
    if held_out is not None:
        figures.append(
            _fair_test(data, held_out, "fair-test-fitted", "A fair test, with cross-validated cuts")
        )
    for figure in figures:
        figure.notes += repeatability_notes(data, exposure)
    if repeats := data.repeats().get(exposure):
        figures.append(_repeatability(repeats))
    for figure in figures:
        figure.slug += f"-{exposure}"
    return Section(f"The machine: {exposure} exposure", figures)


def parts(data: Data) -> dict[str, Data]:
    """Calibrated and uncalibrated results, which must not be pooled."""
    measured = np.isfinite(data.ita)
    kinds = {"calibrated": measured & data.calibrated, "uncalibrated": measured & ~data.calibrated}
    present = {name: chosen for name, chosen in kinds.items() if chosen.any()}
    return {name: data if len(present) == 1 else data.of_photos(c) for name, c in present.items()}


def sections(data: Data) -> list[Section]:
    if data.run is None:
        return []
    found = [_section(part, name) for name, part in parts(data).items()]
    found = found or [Section("The machine", [_apart(data)])]
    found[0].figures.insert(2, _no_result(data))
    return found
