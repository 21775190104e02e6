"""The exports with a row for each photo: consensus.csv, automated.csv, and votes to publish."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter, itemgetter
from typing import Any, Protocol

from django.db.models import QuerySet

from annotator.results.consensus import Label
from annotator.results.exports.cells import giving_way, theirs
from annotator.results.rows import Machine, Results, Row, machines
from automation.models import Run
from automation.vision import result as vision
from ratings.batching import batched
from ratings.columns import Column, Table
from ratings.models import Photo, Round
from ratings.stats import dawid_skene


class _Named(Protocol):
    @property
    def photo(self) -> int: ...
    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class MeasuredPhoto:
    photo: int
    name: str
    checksum: str
    metadata: dict[str, str]
    machine: Machine

    @cached_property
    def cells(self) -> dict[str, Any]:
        machine = self.machine
        found = machine.result.row() if machine.result else {"message": machine.error}
        return found | {"status": machine.state}


IMAGE: Column[_Named] = Column(
    "image", lambda row: row.name, "The photo's name as uploaded, with its sub-folders."
)
PHOTO_ID: Column[_Named] = Column(
    "photo_id",
    lambda row: row.photo,
    "The photo's number in this install. It tells apart two photos with one name.",
)
CHECKSUM: Column[Row | MeasuredPhoto] = Column(
    "checksum", lambda row: row.checksum, "SHA-256 of the uploaded file."
)
FUSION: list[Column[Row]] = [
    Column(
        "consensus",
        lambda row: row.consensus.value,
        "The majority's type, else the median. Empty for a tie or no rating.",
    ),
    Column(
        "rule", lambda row: row.consensus.rule, "unanimous, majority, median, single, tie or none."
    ),
    Column("n", lambda row: row.consensus.n, "Ratings fused. “Cannot tell” is not counted."),
]
FINAL: Column[Label] = Column(
    "final",
    lambda label: label.value,
    "The expert's decision, else the consensus. Empty if unusable.",
)
DECIDED_BY: Column[Label] = Column(
    "decided_by", lambda label: label.decided_by, "consensus or expert. Empty if there is no label."
)
UNUSABLE: Column[Label] = Column(
    "unusable",
    lambda label: label.is_unusable,
    "Whether an expert found that it can have no label.",
)
_FINAL_LABEL: list[Column[Row]] = [
    column.of(attrgetter("final")) for column in (FINAL, DECIDED_BY, UNUSABLE)
]
_WEIGHT: Column[Row] = Column(
    "sample_weight",
    lambda row: round(1 / row.chance, 6),
    "How many of the set's photos it stands for, in a stratified sample.",
)
_SHOWN_WITH: Column[Row] = Column(
    "shown_with",
    lambda row: " | ".join(row.shown_with),
    "The person's other photos, which were rated with this one. The ITA is this one's alone.",
)
_MEASURED = {column.name: column for column in vision.CSV_COLUMNS}


def _of_result(name: str) -> Column[Row | MeasuredPhoto]:
    return Column(
        name, lambda row: getattr(row.machine.result, name, None), _MEASURED[name].meaning
    )


_STATUS: Column[Row | MeasuredPhoto] = Column(
    "auto_status",
    lambda row: row.machine.state,
    "ok, no_face, no_skin, no_colour, pending, failed or no_file.",
)
MACHINE: list[Column[MeasuredPhoto]] = [
    _of_result("ita"),
    _STATUS,
    _of_result("calibrated"),
    Column("flags", lambda photo: photo.cells.get("flags"), _MEASURED["flags"].meaning),
]


def _votes_of(rater: int, label: str) -> Column[Row]:
    meaning = "That rater's type, from 1 (lightest); -1 for “cannot tell”; empty if not rated."
    return Column(f"rater_{label}", lambda row: row.votes.get(rater), meaning)


def _run(run: Run | None) -> Column[object]:
    return Column(
        "run",
        lambda _: run.pk if run else None,
        "The number of the analysis run that these results are from.",
    )


class _SecondConsensus:
    """Dawid and Skene's model, which is fitted to the whole round when the first row needs it."""

    def __init__(self, results: Results) -> None:
        self.results = results

    @cached_property
    def _by_photo(self) -> dict[int, tuple[int, float]]:
        photos = self.results.photos
        fit = dawid_skene.of_matrix(self.results.ratings, self.results.round.rating_scale.size)
        found = zip(photos.tolist(), fit.types.tolist(), fit.confidence.tolist(), strict=True)
        return {photo: (value, chance) for photo, value, chance in found if chance}

    def type(self, row: Row) -> int | None:
        found = self._by_photo.get(row.photo) if row.consensus.n else None
        return (int(found[0]) or None) if found else None

    def confidence(self, row: Row) -> float | None:
        found = self._by_photo.get(row.photo) if row.consensus.n else None
        return float(f"{found[1]:.3f}") if found else None


def consensus(results: Results) -> Table[Row]:
    round, run, second = results.round, results.run, _SecondConsensus(results)

    def setting(name: str, value: object) -> Column[Row]:
        return Column(name, lambda _: value, _MEASURED[name].meaning)

    def flags(row: Row) -> str:
        of_result = row.machine.result.flags if row.machine.result else ()
        return " ".join(dict.fromkeys([*row.photo_flags.split(), *of_result]))

    ours: list[Column[Row]] = [
        *(_votes_of(rater.pk, rater.name) for rater in results.raters),
        *FUSION,
        Column(
            "median",
            lambda row: row.consensus.median,
            "The median rating, which can lie between two types.",
        ),
        Column(
            "complete",
            lambda row: row.is_complete,
            "Whether the photo has all the ratings that the round wants.",
        ),
        Column(
            "dawid_skene",
            second.type,
            "The consensus by Dawid and Skene's model. Empty if two types are as likely.",
        ),
        Column(
            "dawid_skene_confidence",
            second.confidence,
            "That model's chance, from 0 to 1, that its type is right.",
        ),
        _of_result("ita"),
        Column(
            "auto_type",
            lambda row: row.auto_type,
            "The ITA's type. Empty if the set has no cuts for the round's scale.",
        ),
        _STATUS,
        _of_result("calibrated"),
        Column("flags", flags, _MEASURED["flags"].meaning),
        Column(
            "shown_corrected",
            lambda row: row.shown_corrected,
            "Whether raters saw the photo colour-corrected.",
        ),
        Column(
            "withheld",
            lambda row: row.withheld,
            "Why raters were not shown it: exemplar, no_face, several_faces or failed.",
        ),
        scale_of(round),
        _run(run),
        setting("engine", run and run.settings.engine),
        setting("correction", run and run.settings.correction),
        setting("ranges", results.ranges and str(results.ranges)),
        _of_result("weights"),
        PHOTO_ID,
        CHECKSUM,
    ]
    metadata = theirs(round.image_set.columns, _metadata, [IMAGE, *ours])
    waiting: Column[Row] = Column(
        "needs_review",
        lambda row: " ".join(row.to_review),
        "Why it waits for a decision: tie, no_majority, wide_spread, cannot_tell, far_from_machine,"
        " or votes_changed since the last one.",
    )
    last = [*_FINAL_LABEL, waiting, *_design(results)]
    last += [_SHOWN_WITH] * (round.unit == Round.Unit.PERSON)
    return Table([IMAGE, *metadata, *ours, *giving_way(last, metadata)], results)


def _design(results: Results) -> list[Column[Row]]:
    return [_WEIGHT] if results.is_weighted else []


def scale_of(round: Round) -> Column[object]:
    return Column(
        "scale", lambda _: round.scale, "fitzpatrick, monk, or the key of the study's own."
    )


def _metadata(row: Row | MeasuredPhoto) -> dict[str, str]:
    return row.metadata


def measured(run: Run | None, photos: QuerySet[Photo]) -> Iterator[MeasuredPhoto]:
    """In the order of upload."""
    photos = photos.order_by("pk")
    for batch in batched(list(photos.values_list("pk", flat=True))):
        found, some = machines(run, batch), photos.filter(pk__in=batch)
        for pk, name, checksum, values in some.values_list("pk", "name", "checksum", "metadata"):
            machine = found.get(pk) or Machine("pending" if checksum else "no_file")
            yield MeasuredPhoto(pk, name, checksum, values, machine)


def automated(run: Run, round: Round | None = None) -> Table[MeasuredPhoto]:
    """For the whole set, or for a round's photos."""

    def cell(name: str) -> Column[MeasuredPhoto]:
        return Column(name, lambda photo: photo.cells.get(name), _MEASURED[name].meaning)

    photos = run.image_set.photos.with_file()
    records = measured(run, photos.filter(items__round=round) if round else photos)
    first_added = vision.COLUMNS.index("message") + 1  # since 0.1
    ours: list[Column[MeasuredPhoto]] = [
        IMAGE,
        *map(cell, vision.COLUMNS[:first_added]),
        _run(run),
        PHOTO_ID,
        CHECKSUM,
    ]
    metadata: list[Column[MeasuredPhoto]] = theirs(run.image_set.columns, _metadata, ours)
    added = giving_way([cell(name) for name in vision.COLUMNS[first_added:]], metadata)
    return Table([*ours, *metadata, *added], records)


def public_votes(
    results: Results, columns: Sequence[str], *, with_names: bool
) -> Table[tuple[int, Row]]:
    """Under raters' random codes, with only the metadata columns that were asked for."""

    def rows() -> Iterator[Row]:
        # By checksum, as the order of upload can give away names or cohorts.
        items = results.round.items.to_rate().order_by("photo__checksum", "photo")
        for batch in batched(list(items.values_list("pk", flat=True))):
            yield from sorted(results.rows(batch), key=lambda row: row.checksum)

    number: Column[tuple[int, Row]] = Column(
        "photo", lambda pair: pair[0], "The photo's number in this archive."
    )
    raters = sorted(results.raters, key=lambda rater: rater.code)
    first: list[Column[Row]] = [CHECKSUM, IMAGE] if with_names else [CHECKSUM]
    last = [*(_votes_of(rater.pk, rater.code) for rater in raters), *FUSION]
    metadata: list[Column[Row]] = theirs(columns, _metadata, [number, *first, *last])
    last += giving_way([*_FINAL_LABEL, *_design(results)], metadata)
    rest = [column.of(itemgetter(1)) for column in first + metadata + last]
    return Table([number, *rest], enumerate(rows(), 1))
