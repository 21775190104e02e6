"""The exports of final labels: for a set's photos, for its people, and each decision."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any, TypeVar

from annotator.results.exports import photo_tables
from annotator.results.exports.cells import theirs, utc
from annotator.results.exports.photo_tables import DECIDED_BY, FINAL, UNUSABLE, MeasuredPhoto
from annotator.results.labels import Finding, ScaleLabels, SetLabels
from annotator.results.rows import Results
from automation.vision.ranges import Ranges
from ratings.batching import batched
from ratings.columns import Column, Table
from ratings.models import Decision, Item

R = TypeVar("R")

_HOW: list[Column[Finding]] = [
    DECIDED_BY.of(lambda f: f.final),
    Column(
        "rule",
        lambda f: f.consensus.rule,
        "How the votes fused: unanimous, majority, median, single, tie or none.",
    ),
    Column(
        "n",
        lambda f: f.consensus.n,
        "Votes fused; for a person rated by their photos, the labels of those.",
    ),
    Column(
        "rated",
        lambda f: f.rated,
        "photo, if photos were rated singly; person, if a person's were seen together.",
    ),
    Column("complete", lambda f: f.is_complete, "Whether it has all the ratings wanted."),
    Column(
        "needs_review",
        lambda f: f.needs_review,
        "Whether it is disputed, and has no decision on its present votes.",
    ),
    UNUSABLE.of(lambda f: f.final),
    Column("round", lambda f: f.round.name if f.round else None, "The round that it is from."),
]


def _of_scale(
    labels: SetLabels,
    one: ScaleLabels,
    finding: Callable[[R], Finding | None],
    ita: Callable[[R], float | None],
) -> list[Column[R]]:
    scale = one.scale
    ranges: Ranges | None = labels.run.ranges_for(scale) if labels.run else None
    steps = ", ".join(f"{value} is {scale.label(value)}" for value in scale.values)

    def automated(record: R) -> int | None:
        angle = ita(record)
        return ranges.type_of(angle) if ranges and angle is not None else None

    final: Column[Finding] = FINAL.of(lambda f: f.final)
    cuts = f"under the cuts {ranges}" if ranges else "which is empty, as the set has no cuts for it"
    return [
        Column(
            scale.key,
            final.of(finding).value,
            f"The final {scale.name} label, from light to dark: {steps}.",
        ),
        *(Column(f"{scale.key}_{how.name}", how.of(finding).value, how.meaning) for how in _HOW),
        Column(f"{scale.key}_auto", automated, f"The ITA's type on this scale, {cuts}."),
    ]


def _of_photo(labels: SetLabels) -> list[Column[MeasuredPhoto]]:
    def on(one: ScaleLabels) -> list[Column[MeasuredPhoto]]:
        return _of_scale(labels, one, lambda photo: one.of_photo(photo.photo), _ita)

    ours: list[Column[MeasuredPhoto]] = [column for one in labels.by_scale for column in on(one)]
    return [*ours, *photo_tables.MACHINE, photo_tables.PHOTO_ID, photo_tables.CHECKSUM]


def of_photos(labels: SetLabels) -> Table[MeasuredPhoto]:
    ours = _of_photo(labels)
    first: list[Column[MeasuredPhoto]] = [photo_tables.IMAGE]
    metadata: list[Column[MeasuredPhoto]] = theirs(
        labels.image_set.columns, lambda photo: photo.metadata, first + ours
    )
    return Table(first + metadata + ours, _photos(labels))


def _photos(labels: SetLabels) -> Iterator[MeasuredPhoto]:
    return photo_tables.measured(labels.run, labels.image_set.photos.all())


def _ita(photo: MeasuredPhoto) -> float | None:
    return photo.machine.result.ita if photo.machine.result else None


@dataclass
class _Subject:
    name: str
    photos: list[int]
    angles: list[float]
    calibrated: list[bool]

    @property
    def ita(self) -> float | None:
        return round(median(self.angles), 2) if self.angles else None


def of_people(labels: SetLabels) -> Table[_Subject]:
    def records() -> Iterator[_Subject]:
        found: dict[str, _Subject] = {}
        for photo in _photos(labels):
            if name := labels.subjects.get(photo.photo):
                subject = found.setdefault(name, _Subject(name, [], [], []))
                subject.photos.append(photo.photo)
                if (result := photo.machine.result) and result.ita is not None:
                    subject.angles.append(result.ita)
                    subject.calibrated.append(result.calibrated)
        yield from (found[name] for name in sorted(found))

    def on(one: ScaleLabels) -> list[Column[_Subject]]:
        return _of_scale(labels, one, lambda s: one.of_person(s.name, s.photos), lambda s: s.ita)

    columns: list[Column[_Subject]] = [
        Column("subject", lambda s: s.name, "The subject, from the metadata."),
        Column("photos", lambda s: len(s.photos), "Their photos in the set."),
        *(column for one in labels.by_scale for column in on(one)),
        Column("ita", lambda s: s.ita, "The median ITA of their photos, in degrees."),
        Column(
            "calibrated",
            lambda s: all(s.calibrated) if s.angles else None,
            "Whether all of those have a calibrated exposure.",
        ),
    ]
    return Table(columns, records())


SET_TABLES: dict[str, Callable[[SetLabels], Table[Any]]] = {
    "labels": of_photos,
    "subject-labels": of_people,
}


def public(results: Results, columns: Sequence[str], *, with_names: bool) -> dict[str, Table[Any]]:
    """Both tables for one round's photos, naming nobody unless that was asked for."""
    round = results.round
    labels = SetLabels(round.image_set, [round])
    # As in votes.csv, by checksum: the order of upload can give away names or cohorts.
    rated = round.items.to_rate().order_by("photo__checksum", "photo")
    shown_too = round.items.filter(role=Item.Role.COMPANION).order_by("photo__checksum", "photo")
    in_order = [pk for items in (rated, shown_too) for pk in items.values_list("photo", flat=True)]
    numbers = {photo: number for number, photo in enumerate(in_order, 1)}
    people: dict[str, int] = {}
    for photo in filter(labels.subjects.__contains__, in_order):
        people.setdefault(labels.subjects[photo], len(people) + 1)

    def photos() -> Iterator[MeasuredPhoto]:
        for batch in batched(in_order):
            found = photo_tables.measured(labels.run, round.image_set.photos.filter(pk__in=batch))
            yield from sorted(found, key=lambda photo: numbers[photo.photo])

    (scale,) = labels.by_scale
    private = {"photo_id", f"{scale.scale.key}_round"} | (set() if with_names else {"image"})
    person: Column[str] = Column("person", people.get, "The person's number in this archive.")
    ours: list[Column[MeasuredPhoto]] = [
        Column("photo", lambda one: numbers[one.photo], "The photo's number, as in votes.csv."),
    ]
    if people:
        ours.append(person.of(lambda one: labels.subjects.get(one.photo)))
    usual: list[Column[MeasuredPhoto]] = [photo_tables.IMAGE, *_of_photo(labels)]
    ours += [one for one in usual if one.name not in private]
    found: dict[str, Table[Any]] = {
        "labels.csv": Table(ours + theirs(columns, lambda one: one.metadata, ours), photos())
    }
    if people:
        everyone = of_people(labels)
        private |= set() if round.image_set.subject_column in columns else {"subject"}
        kept = [one for one in everyone.columns if one.name not in private]
        records = sorted(
            (s for s in everyone.records if s.name in people), key=lambda s: people[s.name]
        )
        found["subject-labels.csv"] = Table([person.of(lambda s: s.name), *kept], records)
    return found


def decisions(results: Results) -> Table[Decision]:
    """Every one that was made, in order."""
    found = results.round.decisions.exclude(item__photo__is_hidden=True)
    latest = {
        item or subject: pk for pk, item, subject in found.values_list("pk", "item", "subject")
    }
    columns: list[Column[Decision]] = [
        Column(
            "image", lambda d: d.item.photo.name if d.item else None, "The photo that it is about."
        ),
        Column("subject", lambda d: d.subject, "Or the person."),
        Column(
            "value",
            lambda d: d.value,
            "The type; -1 for unusable; empty if it takes a decision back.",
        ),
        Column("reason", lambda d: d.reason, "As the expert gave it."),
        Column("author", lambda d: d.author, "The account, or the name on the expert's link."),
        Column("at", lambda d: utc(d.at), "When, in UTC."),
        Column(
            "current",
            lambda d: latest.get(d.item_id or d.subject) == d.pk,
            "Whether it is the latest on its photo or person.",
        ),
        Column("saw_votes", lambda d: d.saw_votes, "Whether the votes were shown with the photo."),
        Column("saw_machine", lambda d: d.saw_machine, "Whether the automated rating was."),
        Column(
            "photo_id", lambda d: d.item.photo_id if d.item else None, photo_tables.PHOTO_ID.meaning
        ),
    ]
    return Table(columns, found.select_related("item__photo", "user", "link"))
