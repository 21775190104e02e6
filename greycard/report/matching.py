"""Whether a matcher's false matches go with skin tone."""

from __future__ import annotations

from collections.abc import Mapping

import numpy as np

from automation.vision.ranges import PAPER
from greycard.analysis import labels, machine
from greycard.analysis.matcher import Cohort
from greycard.analysis.pair_rates import Rate
from greycard.analysis.tables import Tables
from greycard.report.charts import report_charts
from greycard.report.figures import Figure, Section
from greycard.report.numbers import estimated, percent, points, signed, verdict, written
from ratings.errors import GreycardError
from ratings.reading.groups import groups_of
from ratings.scales import Scale
from ratings.stats import pairs as stats
from ratings.stats.bootstrap import Array


def _regions(cohort: Cohort, tones: Array, weights: Array, scale: Scale, by: str) -> list[Figure]:
    regions, drawn = cohort.regions(tones, scale, weights)
    counts = {
        name: np.bincount(regions.tones[np.unique(pairs)], minlength=scale.size + 1)
        for name, pairs in drawn.items()
    }
    shift = regions.darker_by(drawn["tail"], drawn["centre"])
    side = verdict(shift, "darker", "lighter")
    same = {name: regions.same_tone(pairs) for name, pairs in drawn.items()}
    tables = {name: stats.tone_matrix(drawn[name], regions.tones, scale.size) for name in drawn}
    bars, excess = [(n, c[1:]) for n, c in counts.items()], [(n, e[2]) for n, e in same.items()]
    rows = []
    for name, (*shares, more) in same.items():
        cells = [*(estimated(share, percent) for share in shares), estimated(more, points)]
        rows.append((name, tables[name].sum(), *cells, verdict(more, "more", "fewer")))
    figures = [
        Figure(
            "region-tones",
            "Tones in the centre and in the tail",
            "If darker faces are falsely matched more often, the tail's bar is the darker.",
            ("Region", *scale.labels, "No type"),
            [(name, *some[1:], some[0]) for name, some in counts.items()],
            report_charts.stacked("Photos' types in each region", scale, bars),
            [f"Types darker in the tail's pairs: {written(shift, signed)}; {side}."],
        ),
        Figure(
            "same-tone",
            "Do false matches share a tone?",
            "Chance is what pairing that region's own photos at random would give.",
            ("Region", "Pairs", "Same tone", "By chance", "Excess (points)", "Against chance"),
            rows,
            report_charts.intervals("Same-tone pairs over chance, in points", excess, None, points),
        ),
    ]
    figures += [
        Figure(
            f"tone-pairs-{name}",
            title := f"Tone pairs in the {name}",
            "Each pair is counted once, under its lighter and its darker photo.",
            ("Lighter photo", *scale.labels),
            [(label, *row) for label, row in zip(scale.labels, table, strict=True)],
            report_charts.grid(title, scale, table, "Lighter photo", "Darker photo"),
        )
        for name, table in tables.items()
    ]
    for figure in figures:
        figure.undefined = "" if regions.tones.any() else f"no drawn photo has a {by} type"
    return figures


def _rate(share: float) -> str:
    return f"{100 * share:.3g}%" if share > 1e-6 or not share else f"{share:.1e}"


def _rates(name: str, found: Mapping[str, Rate]) -> Figure:
    drawn = [(label, rate.estimate) for label, rate in found.items() if rate.errors]
    return Figure(
        name.lower(),
        f"{name} rate by tone",
        "The whole cohort at one threshold. A type's row has the pairs of people who have it.",
        ("Pairs of", "Errors", "Pairs", "Subjects", "Rate"),
        [(label, *rate[:3], estimated(rate.estimate, _rate)) for label, rate in found.items()],
        report_charts.intervals(f"{name} rate", drawn, (0, 1e-9), _rate),
        ["A person's type comes from all of their photos. A tied person counts half in two rows."],
        "" if found else "there are no such pairs",
    )


def _within(cohort: Cohort, column: str | None) -> tuple[dict[str, Array], list[str]]:
    """The cohort's parts by a metadata column, each with its label's prefix; and notes."""
    whole = {"": np.ones(len(cohort.photos), bool)}
    if not column:
        return whole, []
    if column in cohort.columns:
        return whole, ["A rate within a region would mean nothing, so these are not split."]
    cells = [values.get(column, "") for values in cohort.photos.metadata]
    try:
        return {f"{label}, ": chosen for label, chosen in groups_of(cells, column).items()}, []
    except GreycardError as error:
        return whole, [f"Not split: over the whole cohort, {error}"]


def sections(data: Tables, cohort: Cohort, column: str | None, is_measured: bool) -> list[Section]:
    """`column` is the metadata column to give the rates within."""
    (parts, notes), photos = _within(cohort, column), cohort.photos
    fused = data.labels.consensus.reindex(photos.index, fill_value=0).to_numpy()
    person, weights = photos.person.to_numpy(), data.units.weight.reindex(photos.index).fillna(0)
    sources = {"consensus": (fused, weights.to_numpy(), cohort.typed_people(data), "", data.scale)}
    if is_measured:
        ranges, calibrated = data.ranges or PAPER, photos.calibrated.to_numpy()
        types, left = machine.unmixed(ranges.types_of(photos.ita.to_numpy()), calibrated)
        note = f"{left:,} with no calibrated exposure are left without a type." * bool(left)
        note = note if calibrated.any() else "Exposure is not calibrated."
        medians = photos.ita.where(types > 0).groupby(person).median()
        angles = medians.reindex(range(person.max(initial=-1) + 1)).to_numpy()
        people = ranges.types_of(angles), np.ones(len(angles))
        sources["automated"] = (types, np.ones(len(types)), people, note, ranges.scale)
    where = "".join(f", {name} = {value}" for name, value in cohort.where.items())

    found = []
    for by, (tones, own_weights, (of_people, their_weights), note, scale) in sources.items():
        of_type = {"all pairs": np.ones(len(of_people))}
        for value, members in zip(scale.values, labels.members(of_people, scale).T, strict=True):
            of_type[f"{scale.step.lower()} {scale.label(value)}".strip()] = members * their_weights
        groups = {a + b: (parts[a], of_type[b]) for a in parts for b in of_type}
        by_tone = [
            _rates("False-match", cohort.rates(groups, genuine=False)),
            _rates("False-non-match", cohort.rates(groups, genuine=True)),
        ]
        for figure in by_tone:
            figure.notes += notes
            if by == "consensus" and cohort.was_chosen_by_score(data):
                figure.undefined = (
                    "these photos were chosen by their scores, which would inflate the rates. Use"
                    " the automated types below, or rate the whole cohort or a random part of it"
                )
        figures = [*_regions(cohort, tones, own_weights, scale, by), *by_tone]
        typed = f"{np.count_nonzero(tones):,} of its {len(tones):,} photos have a type."
        for figure in figures:
            figure.slug += f"-{by}"
            figure.notes.append(f"{cohort.title}{where}. {typed} {note}".strip())
        found.append(Section(f"False matches, by {by} type", figures))
    return found
