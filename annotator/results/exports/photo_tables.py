"""The exports with a row for each photo: consensus.csv, automated.csv, and votes to publish."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter
from typing import Any, Protocol

from annotator.results.exports.cells import theirs
from annotator.results.rows import Machine, Results, Row, machines
from automation.models import Run
from automation.vision import result as vision
from ratings.batching import batched
from ratings.columns import Column, Table
from ratings.models import Round
from ratings.stats import dawid_skene


class _Named(Protocol):
    @property
    def photo(self) -> int: ...
    @property
    def name(self) -> str: ...


@dataclass(frozen=True)
class _Photo:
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
CHECKSUM: Column[Row | _Photo] = Column(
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
_MEASURED = {column.name: column for column in vision.CSV_COLUMNS}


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
        photos, matrix = self.results.matrix
        fit = dawid_skene.of_matrix(matrix, self.results.round.rating_scale.size)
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

    def measured(name: str) -> Column[Row]:
        return Column(
            name, lambda row: getattr(row.machine.result, name, None), _MEASURED[name].meaning
        )

    def setting(name: str, value: object) -> Column[Row]:
        return Column(name, lambda _: value, _MEASURED[name].meaning)

    def auto_type(row: Row) -> int | None:
        """A type on one scale must not stand beside a consensus on another."""
        found = row.machine.result
        return found.type if found and found.ranges.scale.key == round.scale else None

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
        measured("ita"),
        Column(
            "auto_type",
            auto_type,
            "The ITA's type. Empty if the set's ranges are for another scale.",
        ),
        Column(
            "auto_status",
            lambda row: row.machine.state,
            "ok, no_face, no_skin, no_colour, pending, failed or no_file.",
        ),
        measured("calibrated"),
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
        setting("ranges", run and run.ranges_text),
        measured("weights"),
        PHOTO_ID,
        CHECKSUM,
    ]
    metadata = theirs(round.image_set.columns, _metadata, [IMAGE, *ours])
    return Table([IMAGE, *metadata, *ours], results)


def scale_of(round: Round) -> Column[object]:
    return Column("scale", lambda _: round.scale, "fitzpatrick or monk.")


def _metadata(row: Row | _Photo) -> dict[str, str]:
    return row.metadata


def automated(run: Run, round: Round | None = None) -> Table[_Photo]:
    """For the whole set, or for a round's photos."""

    def measured(name: str) -> Column[_Photo]:
        return Column(name, lambda photo: photo.cells.get(name), _MEASURED[name].meaning)

    def records() -> Iterator[_Photo]:
        photos = run.image_set.photos.with_file().order_by("pk")
        photos = photos.filter(items__round=round) if round else photos
        for batch in batched(list(photos.values_list("pk", flat=True))):
            found, some = machines(run, batch), photos.filter(pk__in=batch)
            for pk, name, checksum, values in some.values_list(
                "pk", "name", "checksum", "metadata"
            ):
                yield _Photo(pk, name, checksum, values, found.get(pk) or Machine("pending"))

    ours: list[Column[_Photo]] = [
        IMAGE,
        *map(measured, vision.COLUMNS),
        _run(run),
        PHOTO_ID,
        CHECKSUM,
    ]
    return Table([*ours, *theirs(run.image_set.columns, _metadata, ours)], records())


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
    rest = [column.of(itemgetter(1)) for column in first + metadata + last]
    return Table([number, *rest], enumerate(rows(), 1))
