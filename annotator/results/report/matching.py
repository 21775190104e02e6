"""Whether a matcher's false matches go with skin tone."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from annotator.results.charts import report_charts
from annotator.results.report.data import Data
from annotator.results.report.figures import (
    Figure,
    Section,
    percent,
    points,
    signed,
    verdict,
    written,
)
from automation.models import Job, Matcher, Pair, Run, Sample
from automation.pairs import samples
from automation.vision.ranges import Ranges
from ratings.errors import GreycardError
from ratings.reading.groups import groups_of
from ratings.scales import Scale
from ratings.stats import pairs as stats
from ratings.stats.bootstrap import Array

MIN_COVERAGE = 0.95


def sample_for(data: Data) -> Sample | None:
    """The sample whose photos are most nearly this round's; of equals, the latest."""
    done = Sample.objects.filter(matcher__image_set=data.round.image_set, state=Job.State.DONE)
    rated = set(data.photos.tolist())

    def likeness(pk: int) -> float:
        drawn = samples.regions_of(Sample(pk=pk)).keys()
        return len(drawn & rated) / max(1, len(drawn | rated))

    return done.filter(pk=max(done.values_list("pk", flat=True), key=likeness, default=0)).first()


def _was_chosen_by_score(data: Data, cohort: _Cohort) -> bool:
    """Whether the round has more of the drawn photos than a random part of the cohort would."""
    is_rated = np.isin(cohort.photos, data.photos)
    if is_rated.mean() >= MIN_COVERAGE or not is_rated.any():
        return False
    is_drawn = np.isin(cohort.photos, list(samples.regions_of(cohort.sample)))
    share = is_drawn.mean()
    slack = 2 * np.sqrt(share * (1 - share) / is_rated.sum())
    return bool(is_drawn[is_rated].all() or is_drawn[is_rated].mean() > share + slack)


@dataclass
class _Cohort:
    sample: Sample
    photos: Array  # ids, rising
    subjects: Array

    @classmethod
    def of(cls, sample: Sample) -> _Cohort:
        members = np.array(sorted(sample.members), np.int64).reshape(-1, 2)
        return cls(sample, members[:, 0], members[:, 1])

    def places(self, ids: Array) -> Array:
        ids = ids.reshape(-1, 2)
        return np.searchsorted(self.photos, ids[np.isin(ids, self.photos).all(1)])

    def pairs(self, *kinds: str) -> Array:
        return self.places(
            np.array(
                self.sample.pairs.filter(kind__in=kinds).values_list("first", "second"), np.int64
            )
        )

    def drawn(self, region: str) -> Array:
        pairs = samples.drawn_pairs(self.sample).filter(kind=region)
        return self.places(np.array(pairs.values_list("first", "second"), np.int64))

    def spread(self, photos: Array, types: Array) -> Array:
        tones, known = np.zeros(len(self.photos), int), np.isin(photos, self.photos)
        tones[np.searchsorted(self.photos, photos[known])] = types[known]
        return tones

    def rates(self) -> stats.Rates:
        excluded, listed = np.array(self.sample.excluded, np.int64).reshape(-1, 2), None
        if self.sample.matcher.kind == Matcher.Kind.SCORES:
            table, base = samples.listed_scores(self.sample.matcher), 1 << 31
            kept = ~np.isin(table["f0"] * base + table["f1"], excluded @ (base, 1))
            listed = self.places(np.stack([table["f0"], table["f1"]], 1)[kept])
        return stats.Rates(self.subjects, listed, self.places(excluded))


def _regions(cohort: _Cohort, tones: Array, scale: Scale, by: str) -> list[Figure]:
    drawn = {kind.value: cohort.drawn(kind) for kind in samples.REGIONS}
    involved = np.unique(np.concatenate(list(drawn.values())))
    drawn = {name: np.searchsorted(involved, pairs) for name, pairs in drawn.items()}
    tones = tones[involved]
    regions = stats.Regions(tones, cohort.subjects[involved], scale.size)
    counts = {
        name: np.bincount(tones[np.unique(pairs)], minlength=scale.size + 1)
        for name, pairs in drawn.items()
    }
    shift = regions.darker_by(drawn["tail"], drawn["centre"])
    same = {name: regions.same_tone(pairs) for name, pairs in drawn.items()}
    matrices = {name: stats.tone_matrix(pairs, tones, scale.size) for name, pairs in drawn.items()}
    figures = [
        Figure(
            "region-tones",
            "Tones in the centre and in the tail",
            (
                "If darker faces are falsely matched more often, the tail's bar is darker than"
                " the centre's."
            ),
            ("Region", *scale.labels, "No type"),
            [(name, *map("{:,}".format, [*some[1:], some[0]])) for name, some in counts.items()],
            report_charts.stacked(
                "Photos' types in each region", scale, [(n, c[1:]) for n, c in counts.items()]
            ),
            [
                (
                    f"Types darker in the tail's pairs: {written(shift, signed)};"
                    f" {verdict(shift, 'darker', 'lighter')}."
                )
            ],
        ),
        Figure(
            "same-tone",
            "Do false matches share a tone?",
            "Chance is what pairing that region's own photos at random would give.",
            ("Region", "Pairs", "Same tone", "By chance", "Excess (points)", "Against chance"),
            [
                (
                    name,
                    f"{matrices[name].sum():,}",
                    written(seen, percent),
                    written(chance, percent),
                    written(excess, points),
                    verdict(excess, "more", "fewer"),
                )
                for name, (seen, chance, excess) in same.items()
            ],
            report_charts.intervals(
                "Same-tone pairs over chance, in points",
                [(n, e[2]) for n, e in same.items()],
                None,
                points,
            ),
        ),
    ]
    figures += [
        Figure(
            f"tone-pairs-{name}",
            f"Tone pairs in the {name}",
            "Each pair is counted once, under its lighter and its darker photo.",
            ("Lighter photo", *scale.labels),
            [
                (label, *map("{:,}".format, row))
                for label, row in zip(scale.labels, matrix, strict=True)
            ],
            report_charts.grid(
                f"Tone pairs in the {name}", scale, matrix, "Lighter photo", "Darker photo"
            ),
        )
        for name, matrix in matrices.items()
    ]
    for figure in figures:
        figure.undefined = "" if tones.any() else f"no drawn photo has a {by} type"
    return figures


def _rate(share: float) -> str:
    return f"{100 * share:.3g}%" if share > 1e-6 or not share else f"{share:.1e}"


def _rates(cohort: _Cohort, tones: Array, scale: Scale, groups: dict[str, Array]) -> list[Figure]:
    rates, figures = cohort.rates(), []
    cells = {
        f"{prefix}{label}": within & chosen
        for prefix, within in groups.items()
        for label, chosen in [
            ("all pairs", np.ones(len(tones), bool)),
            *(
                (f"{scale.step.lower()} {scale.label(value)}".strip(), tones == value)
                for value in scale.values
            ),
        ]
    }
    for genuine, name, kinds in (
        (False, "False-match", (Pair.Kind.TAIL, Pair.Kind.FALSE_MATCH)),
        (True, "False-non-match", (Pair.Kind.FALSE_NON_MATCH,)),
    ):
        errors = cohort.pairs(*kinds)
        found = [
            (label, rates.rate(errors, chosen, genuine=genuine))
            for label, chosen in cells.items()
            if chosen.any()
        ]
        found = [(label, rate) for label, rate in found if rate.pairs]
        rows = [
            (
                label,
                f"{r.errors:,}",
                f"{r.pairs:,}",
                f"{r.subjects:,}",
                written(r.estimate, _rate)
                if r.errors
                else f"0 (under {_rate(r.estimate.high or 1)})",
            )
            for label, r in found
        ]
        figures.append(
            Figure(
                name.lower(),
                f"{name} rate by tone",
                (
                    "Over the whole cohort at one threshold; a type's row has the pairs whose"
                    " photos both have it."
                ),
                ("Pairs of", "Errors", "Pairs", "Subjects", "Rate"),
                rows,
                report_charts.intervals(
                    f"{name} rate",
                    [(label, r.estimate) for label, r in found if r.errors],
                    (0, 1e-9),
                    _rate,
                ),
                [
                    (
                        "With no errors the bound is one-sided, and counts only pairs that share"
                        " no person."
                    )
                ],
                "" if rows else "there are no such pairs",
            )
        )
    return figures


def _within(cohort: _Cohort, column: str | None) -> tuple[dict[str, Array], list[str]]:
    """The cohort's parts by a metadata column, each with its label's prefix; and notes."""
    whole = {"": np.ones(len(cohort.photos), bool)}
    image_set = cohort.sample.matcher.image_set
    drawn = [
        sample.column for sample in Sample.objects.filter(matcher__image_set=image_set).only("pk")
    ]
    if not column or column in drawn:
        return whole, ["A rate within a region would mean nothing, so these are not split."] * bool(
            column
        )
    values = dict(image_set.photos.values_list("pk", "metadata"))
    known = [values.get(pk, {}).get(column, "") for pk in cohort.photos.tolist()]
    try:
        return {f"{label}, ": chosen for label, chosen in groups_of(known, column).items()}, []
    except GreycardError as error:
        return whole, [f"Not split: over the whole cohort, {error}"]


def _automated(cohort: _Cohort, run: Run, ranges: Ranges) -> tuple[Array, str]:
    """The cohort's automated types, never mixing calibrated with uncalibrated; and a note."""
    rows = run.analyses.filter(ita__isnull=False).values_list("photo", "ita", "calibrated")
    measured = np.fromiter(rows.iterator(), "i8,f8,?")
    measured = measured[np.isin(measured["f0"], cohort.photos)]
    uncalibrated = int((~measured["f2"]).sum())
    note = "Exposure is not calibrated."
    if measured["f2"].any():
        measured = measured[measured["f2"]]
        note = f"{uncalibrated:,} with no calibrated exposure are left without a type." * bool(
            uncalibrated
        )
    types = np.array(list(map(ranges.type_of, measured["f1"].tolist())), int)
    return cohort.spread(measured["f0"], types), note


def sections(data: Data, column: str | None) -> list[Section]:
    """`column` is the metadata column to give the rates within."""
    sample = sample_for(data)
    if sample is None or not sample.members:
        return []
    cohort = _Cohort.of(sample)
    groups, notes = _within(cohort, column)
    sources = {"consensus": (cohort.spread(data.photos, data.consensus), "", data.scale)}
    if data.run:
        ranges = data.ranges or data.run.ranges
        sources["automated"] = (*_automated(cohort, data.run, ranges), ranges.scale)
    where = "".join(f", {name} = {value}" for name, value in sample.cohort.items())

    found = []
    for by, (tones, note, scale) in sources.items():
        by_tone = _rates(cohort, tones, scale, groups)
        for figure in by_tone:
            figure.notes += notes
            if by == "consensus" and _was_chosen_by_score(data, cohort):
                figure.undefined = (
                    "these photos were chosen by their scores, which would inflate the rates. Use"
                    " the automated types below, or rate the whole cohort or a random part of it"
                )
        figures = [*_regions(cohort, tones, scale, by), *by_tone]
        typed = f"{np.count_nonzero(tones):,} of its {len(tones):,} photos have a type."
        for figure in figures:
            figure.slug += f"-{by}"
            figure.notes.append(f"{sample}: {sample.matcher}{where}. {typed} {note}".strip())
        found.append(Section(f"False matches, by {by} type", figures))
    return found
