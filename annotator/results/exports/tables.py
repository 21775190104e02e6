"""The tables that researchers download. Each yields its header, then its rows in a stable order."""

from __future__ import annotations

import json
from collections.abc import Callable, Iterator, Sequence
from datetime import datetime

from annotator.results.report.data import Data
from annotator.results.report.subjects import by_subject
from annotator.results.rows import Machine, Results, machines
from automation.models import Pair, Run, Sample
from automation.vision import result as vision
from ratings.batching import batched
from ratings.models import Consent, Rater, Rating, RatingSession, Round, Upload
from ratings.photos.subjects import subject_of
from ratings.rounds import progress
from ratings.stats import dawid_skene

Rows = Iterator[Sequence[object]]

_RATING_COLUMNS = (
    *("image", "rater", "rating", "fused", "kind", "standing", "excluded", "expected", "revision"),
    *("current", "position", "milliseconds", "stored_at", "session", "rater_kind", "blind"),
    *("scale", "round", "photo_id"),
)


def _time(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None


def beside(columns: Sequence[str], ours: Sequence[str], prefix: str = "meta_") -> list[str]:
    """Names for a user's columns that can be mistaken for none of ours."""
    taken = {name.casefold() for name in ours}
    names = []
    for column in columns:
        name = prefix + column if column.startswith("rater_") else column
        while name.casefold() in taken:
            name = prefix + name
        taken.add(name.casefold())
        names.append(name)
    return names


def rater_column(rater: Rater) -> str:
    return f"rater_{rater.name}"


def consensus(results: Results) -> Rows:
    round, run, raters = results.round, results.run, results.raters
    columns = round.image_set.columns
    ours = [
        *map(rater_column, raters),
        *("consensus", "rule", "n", "median", "complete", "dawid_skene"),
        *("dawid_skene_confidence", "ita", "auto_type", "auto_status"),
        *("calibrated", "flags", "shown_corrected", "withheld", "scale", "run", "engine"),
        *("correction", "ranges", "weights", "photo_id", "checksum"),
    ]
    yield ["image", *beside(columns, ["image", *ours]), *ours]
    made_by = (
        (run.pk, run.settings.engine, run.settings.correction, run.ranges_text)
        if run
        else [None] * 4
    )
    photos, matrix = results.matrix
    second = dawid_skene.of_matrix(matrix, round.rating_scale.size)
    for row in results:
        fused, found = row.consensus, row.machine.result
        place = int(photos.searchsorted(row.photo))
        is_fitted = fused.n and place < len(photos) and second.confidence[place]
        # A type on one scale must not stand beside a consensus on another.
        auto_type = found.type if found and found.ranges.scale.key == round.scale else None
        flags = dict.fromkeys([*row.photo_flags.split(), *(found.flags if found else ())])
        yield [
            row.name,
            *(row.metadata.get(column) for column in columns),
            *(row.votes.get(rater.pk) for rater in raters),
            *(fused.value, fused.rule, fused.n, fused.median, row.is_complete),
            (int(second.types[place]) or None) if is_fitted else None,
            float(f"{second.confidence[place]:.3f}") if is_fitted else None,
            *(found and found.ita, auto_type, row.machine.state, found and found.calibrated),
            *(" ".join(flags), row.shown_corrected, row.withheld, round.scale, *made_by),
            *(found and found.weights, row.photo, row.checksum),
        ]


def ratings(results: Results, *, history: bool = False) -> Rows:
    round = results.round
    seats = {seat.pk: seat.rater for seat in round.seats.select_related("rater")}
    yield _RATING_COLUMNS
    items = round.items.order_by("photo").values_list("pk", "photo", "photo__name", "expected")
    for batch in batched(list(items)):
        order = {item[0]: (position, *item[1:]) for position, item in enumerate(batch)}
        found = Rating.objects.filter(trial__item__in=order)
        rows = (found if history else found.current()).values_list(
            *("trial__item", "trial__seat", "trial__number", "revision", "value", "trial__kind"),
            *("trial__state", "is_current", "milliseconds", "stored_at", "session"),
        )
        for item, seat, number, revision, value, kind, state, current, ms, at, session in sorted(
            rows, key=lambda row: (order[row[0]][0], *row[1:4])
        ):
            rater, (_, photo, name, expected) = seats[seat], order[item]
            counts = current and kind == "main" and state == "counted" and not rater.exclusion
            yield (
                *(
                    name,
                    rater.name,
                    value,
                    counts and value > 0,
                    kind,
                    state,
                    bool(rater.exclusion),
                    expected,
                ),
                *(
                    revision,
                    current,
                    number or None,
                    ms,
                    _time(at),
                    session,
                    rater.kind,
                    rater.known_blind,
                ),
                *(round.scale, round.name, photo),
            )


def revisions(results: Results) -> Rows:
    return ratings(results, history=True)


def raters(results: Results) -> Rows:
    round = results.round
    everyone = progress.work_by_rater(round)
    asked = [question["text"] for question in round.study.questions]
    asked = list(
        dict.fromkeys([*asked, *(text for w in everyone for text in sorted(w.seat.rater.answers))])
    )
    consents = {
        c.rater_id: c for c in Consent.objects.filter(rater__seats__round=round).defer("text")
    }
    ours = (
        *("rater", "code", "participant_id", "rater_kind", "blind", "rated", "answers"),
        *("active_minutes", "checks", "checks_passed", "practice", "practice_passed", "repeats"),
        *("repeats_same", "repeats_within_one", "finished", "removed", "exclusion", "round_order"),
        *("consent", "consent_version", "consent_at"),
    )
    yield [*ours, *beside(asked, ours, "question_")]
    for work in everyone:
        seat, rater = work.seat, work.seat.rater
        consent = consents.get(rater.pk)
        yield [
            *(
                rater.name,
                rater.code,
                rater.participant_id,
                rater.kind,
                rater.known_blind,
                work.rated,
            ),
            *(work.answers, float(f"{work.active_minutes:.2f}"), work.checks, work.checks_passed),
            *(work.practice, work.practice_passed, work.repeats, work.repeats_same),
            *(work.repeats_within_one, seat.finished_at is not None, seat.is_removed),
            *(rater.exclusion, seat.position + 1 if round.series_id else None),
            *((consent.decision, consent.version, _time(consent.at)) if consent else [None] * 3),
            *(rater.answers.get(text) for text in asked),
        ]


def sessions(results: Results) -> Rows:
    yield ("session", "rater", "started_at", "display")
    found = RatingSession.objects.filter(seat__round=results.round).order_by("pk")
    for pk, name, at, display in found.values_list(
        "pk", "seat__rater__name", "started_at", "display"
    ):
        yield (pk, name, _time(at), json.dumps(display, sort_keys=True))


def subjects(results: Results) -> Rows:
    yield (
        *("subject", "photos", "people_photos", "people_median", "people_spread", "machine_photos"),
        *("machine_median", "machine_spread", "ita_median", "ita_spread", "uncalibrated_photos"),
    )
    for one in by_subject(Data.load(results)):
        yield (one.name, one.photos, *one.people, *one.machine, *one.ita[1:], one.uncalibrated)


def automated(run: Run, round: Round | None = None) -> Rows:
    """For the whole set, or for a round's photos."""
    columns = run.image_set.columns
    ours = [*vision.COLUMNS, "run", "photo_id", "checksum"]
    yield ["image", *ours, *beside(columns, ["image", *ours])]
    photos = run.image_set.photos.with_file().order_by("pk")
    photos = photos.filter(items__round=round) if round else photos
    for batch in batched(list(photos.values_list("pk", flat=True))):
        found = machines(run, batch)
        some = photos.filter(pk__in=batch)
        for pk, name, checksum, values in some.values_list("pk", "name", "checksum", "metadata"):
            machine = found.get(pk) or Machine("pending")
            row = machine.result.row() if machine.result else {"message": machine.error}
            row |= {"status": machine.state, "run": run.pk, "photo_id": pk, "checksum": checksum}
            yield [name, *map(row.get, ours), *map(values.get, columns)]


def pairs(sample: Sample) -> Rows:
    """The drawn pairs."""
    image_set, sign = sample.matcher.image_set, -1 if sample.matcher.is_distance else 1
    yield (
        "region",
        "image_a",
        "image_b",
        "score",
        "subject_a",
        "subject_b",
        "photo_id_a",
        "photo_id_b",
    )
    drawn = sample.pairs.filter(kind__in=(Pair.Kind.CENTRE, Pair.Kind.TAIL)).select_related(
        "first", "second"
    )
    for pair in drawn.order_by("pk").iterator():
        a, b = pair.first, pair.second
        subjects = (subject_of(image_set, photo.metadata, photo.name) for photo in (a, b))
        yield (pair.kind, a.name, b.name, float(f"{sign * pair.score:.7g}"), *subjects, a.pk, b.pk)


def for_researchers(results: Results) -> dict[str, Rows]:
    """The tables that the archive and the workbook share."""
    tables = {name: ROUND_TABLES[name](results) for name in ("consensus", "ratings", "subjects")}
    return tables | ({"automated": automated(results.run, results.round)} if results.run else {})


def upload_report(upload: Upload) -> Rows:
    yield ("file", "outcome", "status", "message", "photo_id")
    entries = upload.entries.order_by("pk")
    yield from entries.values_list("name", "outcome", "status", "message", "photo").iterator()


ROUND_TABLES: dict[str, Callable[[Results], Rows]] = {
    "consensus": consensus,
    "ratings": ratings,
    "subjects": subjects,
    "revisions": revisions,
    "raters": raters,
    "sessions": sessions,
}
# These hold participant ids and details of people's computers.
ADMIN_TABLES = ("raters", "sessions")
