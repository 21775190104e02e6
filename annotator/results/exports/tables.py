"""The tables that researchers download, by name. Each has its rows in a stable order."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator
from functools import cache
from itertools import chain
from typing import Any

from annotator.results.exports.label_tables import decisions, of_photos
from annotator.results.exports.photo_tables import DECIDED_BY, FINAL, automated, consensus, measured
from annotator.results.exports.rater_tables import raters, ratings, revisions, sessions
from annotator.results.labels import SetLabels
from annotator.results.people import Person, people_of
from annotator.results.report.data import Data
from annotator.results.report.subjects import Subject, by_subject
from annotator.results.rows import Results
from automation.models import Job, Pair, Run, Sample
from automation.pairs import samples
from ratings.batching import BATCH, OnProgress, batched
from ratings.columns import Column, Table
from ratings.models import ImageSet, Photo, Rating, Round, Upload, UploadEntry
from ratings.photos.subjects import subject_of

__all__ = ["ADMIN_TABLES", "ROUND_TABLES", "automated", "for_researchers", "pairs", "upload_report"]


def subjects(results: Results) -> Table[Subject]:
    def records() -> Iterator[Subject]:
        yield from by_subject(Data.load(results))

    columns: list[Column[Subject]] = [
        Column("subject", lambda s: s.name, "The subject, from the metadata."),
        Column("photos", lambda s: s.photos, "The subject's photos in the round."),
        Column("people_photos", lambda s: s.people.photos, "Of those, how many have a consensus."),
        Column("people_median", lambda s: s.people.median, "The median of their consensus types."),
        Column(
            "people_spread",
            lambda s: s.people.spread,
            "The darkest less the lightest. Empty for one photo.",
        ),
        Column("machine_photos", lambda s: s.machine.photos, "How many have an automated type."),
        Column(
            "machine_median", lambda s: s.machine.median, "The median of their automated types."
        ),
        Column(
            "machine_spread",
            lambda s: s.machine.spread,
            "The darkest less the lightest. Empty for one photo.",
        ),
        Column("ita_median", lambda s: s.ita.median, "The median of their ITAs."),
        Column("ita_spread", lambda s: s.ita.spread, "The highest less the lowest, in degrees."),
        Column(
            "uncalibrated_photos",
            lambda s: s.uncalibrated,
            "How many of those ITAs have no calibrated exposure.",
        ),
    ]

    @cache
    def people() -> dict[str, Person]:
        return {person.subject: person for person in people_of(results)}

    def person(subject: Subject) -> Person | None:
        return people().get(subject.name)

    of_person: list[Column[Person]] = [
        Column(
            "consensus",
            lambda p: p.consensus.value,
            "The fusion of their photos' final labels; in a round of people, of the votes.",
        ),
        Column(
            "rule", lambda p: p.consensus.rule, "unanimous, majority, median, single, tie or none."
        ),
        FINAL.of(lambda p: p.final),
        DECIDED_BY.of(lambda p: p.final),
    ]
    return Table(columns + [column.of(person) for column in of_person], records())


def consensus_of(results: Results, photos: Collection[int]) -> Table[Any]:
    """`consensus` for some of the round's photos."""
    wanted = set(photos)
    items = results.round.items.to_rate().order_by("photo").values_list("pk", "photo")
    batches = batched([item for item, photo in items if photo in wanted])
    return Table(consensus(results).columns, chain.from_iterable(map(results.rows, batches)))


def of_some(
    image_set: ImageSet, run: Run | None, round: Round | None, photos: Collection[int]
) -> Table[Any]:
    """The table of labels for some of a set's photos, from one round or none."""
    labels = SetLabels(image_set, [round] if round else [], run)
    batches = (image_set.photos.filter(pk__in=some) for some in batched(sorted(photos)))
    records = chain.from_iterable(measured(labels.run, some) for some in batches)
    return Table(of_photos(labels).columns, records)


def pairs(sample: Sample) -> Table[Pair]:
    """The drawn pairs."""
    image_set, sign = sample.matcher.image_set, -1 if sample.matcher.is_distance else 1

    def of_both(name: str, value: Callable[[Photo], object], what: str) -> list[Column[Pair]]:
        return [
            Column(
                f"{name}_a", lambda pair: value(pair.first), f"{what} of one photo of the pair."
            ),
            Column(f"{name}_b", lambda pair: value(pair.second), f"{what} of the other photo."),
        ]

    columns: list[Column[Pair]] = [
        Column("region", lambda pair: pair.kind, "Where the pair was drawn from: centre or tail."),
        *of_both("image", lambda photo: photo.name, "The name"),
        Column(
            "score",
            lambda pair: float(f"{sign * pair.score:.7g}"),
            "The matcher's score, as it gave it.",
        ),
        *of_both("subject", lambda p: subject_of(image_set, p.metadata, p.name), "The subject"),
        *of_both("photo_id", lambda photo: photo.pk, "The number"),
    ]
    drawn = samples.drawn_pairs(sample).filter(
        sample__state=Job.State.DONE,
        first__is_hidden=False,
        second__is_hidden=False,
    )
    return Table(columns, drawn.select_related("first", "second").order_by("pk").iterator())


def upload_report(upload: Upload) -> Table[UploadEntry]:
    columns: list[Column[UploadEntry]] = [
        Column("file", lambda entry: entry.name, "The file's name, with its sub-folders."),
        Column("outcome", lambda entry: entry.outcome, "added, skipped or refused."),
        Column("status", lambda entry: entry.status, "ok, no_colour, unreadable or too_large."),
        Column(
            "message",
            lambda entry: entry.message,
            "Why it was not added, or what to know about it.",
        ),
        Column("photo_id", lambda entry: entry.photo_id, "The number of the photo that it is."),
    ]
    return Table(columns, upload.entries.exclude(photo__is_hidden=True).order_by("pk").iterator())


ROUND_TABLES: dict[str, Callable[[Results], Table[Any]]] = {
    "consensus": consensus,
    "ratings": ratings,
    "subjects": subjects,
    "revisions": revisions,
    "raters": raters,
    "sessions": sessions,
    "decisions": decisions,
}
# These hold participant ids and details of people's computers.
ADMIN_TABLES = ("raters", "sessions")


def for_researchers(results: Results, on_progress: OnProgress) -> dict[str, Table[Any]]:
    """The tables that the archive and the workbook share. Reading them reports the progress."""
    round = results.round
    tables = {name: ROUND_TABLES[name](results) for name in ("consensus", "ratings", "subjects")}
    if round.decisions.exists():
        tables["decisions"] = decisions(results)
    if results.run:
        tables["automated"] = automated(results.run, round)
    rows = Rating.objects.in_round(round).count() + round.items.count() * (len(tables) - 1)
    read = 0

    def counted(table: Table[Any]) -> Iterator[Any]:
        nonlocal read
        for record in table.records:
            read += 1
            if read % BATCH == 0:
                on_progress(min(1, read / rows))
            yield record

    return {name: Table(table.columns, counted(table)) for name, table in tables.items()}
