"""The exports about what raters did: their ratings, themselves, and their sessions."""

from __future__ import annotations

import json
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from annotator.results import consensus
from annotator.results.exports.cells import theirs, utc
from annotator.results.exports.photo_tables import IMAGE, PHOTO_ID, scale_of
from annotator.results.rows import Results
from ratings.batching import batched
from ratings.columns import Column, Table
from ratings.models import Consent, Rater, Rating, RatingSession
from ratings.rounds.progress import Work, work_by_rater

NAME: Column[Rater] = Column("rater", lambda rater: rater.name, "The rater's name.")
KIND: Column[Rater] = Column(
    "rater_kind", lambda rater: rater.kind, "person, simulated or imported."
)
BLIND: Column[Rater] = Column(
    "blind",
    lambda rater: rater.known_blind,
    "False if the rater could read the study's results. Empty if imported.",
)


class _Rating(NamedTuple):
    photo: int
    name: str
    expected: int | None
    rater: Rater
    number: int
    revision: int
    value: int
    fused: bool
    kind: str
    state: str
    is_current: bool
    milliseconds: int | None
    stored_at: datetime
    session: int | None


def _ratings(results: Results, *, history: bool) -> Iterator[_Rating]:
    raters = {seat.pk: seat.rater for seat in results.seats}
    items = results.round.items.filter(photo__is_hidden=False).order_by("photo")
    for batch in batched(list(items.values_list("pk", "photo", "photo__name", "expected"))):
        photos = {item[0]: item[1:] for item in batch}
        found = Rating.objects.filter(trial__item__in=photos)
        rows = consensus.with_fused(found if history else found.current()).values_list(
            "trial__item",
            "trial__seat",
            "trial__number",
            "revision",
            "value",
            "fused",
            "trial__kind",
            "trial__state",
            "is_current",
            "milliseconds",
            "stored_at",
            "session",
        )
        for row in sorted(rows, key=lambda row: (photos[row[0]][0], row[1:4])):
            if rater := raters.get(row[1]):  # unless they have withdrawn, or are being erased
                yield _Rating._make((*photos[row[0]], rater, *row[2:]))


def ratings(results: Results, *, history: bool = False) -> Table[_Rating]:
    round = results.round

    def rater(rating: _Rating) -> Rater:
        return rating.rater

    columns: list[Column[_Rating]] = [
        IMAGE,
        NAME.of(rater),
        Column(
            "rating", lambda r: r.value, "The type given, from 1 (lightest); -1 for “cannot tell”."
        ),
        Column(
            "fused",
            lambda r: r.fused,
            "Whether this is a type that goes into the consensus. Filter on it before analysis.",
        ),
        Column("kind", lambda r: r.kind, "main, repeat, practice or check."),
        Column(
            "standing",
            lambda r: r.state,
            "counted; surplus if the photo had all that it wanted; or late.",
        ),
        Column("excluded", lambda r: bool(r.rater.exclusion), "Whether the rater is left out."),
        Column(
            "expected", lambda r: r.expected, "The admin's answer for a practice or check photo."
        ),
        Column(
            "revision", lambda r: r.revision, "1 for a first answer, and one more for each change."
        ),
        Column("current", lambda r: r.is_current, "Whether this revision is the one that stands."),
        Column(
            "position",
            lambda r: r.number or None,
            "The place of the photo in the rater's order, from 1.",
        ),
        Column("milliseconds", lambda r: r.milliseconds, "From the photo appearing to the answer."),
        Column("stored_at", lambda r: utc(r.stored_at), "When the server stored it, in UTC."),
        Column("session", lambda r: r.session, "The rating session's number."),
        KIND.of(rater),
        BLIND.of(rater),
        scale_of(round),
        Column("round", lambda _: round.name, "The round's name."),
        PHOTO_ID,
    ]
    return Table(columns, _ratings(results, history=history))


def revisions(results: Results) -> Table[_Rating]:
    return ratings(results, history=True)


def raters(results: Results) -> Table[Work]:
    round = results.round
    everyone = work_by_rater(round)
    # Someone who has withdrawn stays as a record of that, and of the work to be paid for.
    withdrawn = consensus.withdrawn(round.study_id)
    for work in everyone:
        if work.seat.rater_id in withdrawn:
            work.seat.rater.answers = {}
    asked = [question["text"] for question in round.study.questions]
    asked += [text for work in everyone for text in sorted(work.seat.rater.answers)]
    decisions = Consent.objects.filter(rater__seats__round=round).defer("text")
    latest = {decision.rater_id: decision for decision in decisions}

    def rater(work: Work) -> Rater:
        return work.seat.rater

    def consent(work: Work) -> Consent | None:
        return latest.get(work.seat.rater_id)

    of_consent: list[Column[Consent]] = [
        Column("consent", lambda c: c.decision, "given, declined or withdrawn."),
        Column(
            "consent_version", lambda c: c.version, "The version of the text that this was about."
        ),
        Column("consent_at", lambda c: utc(c.at), "When, in UTC."),
    ]
    ours: list[Column[Work]] = [
        NAME.of(rater),
        Column("code", lambda w: w.seat.rater.code, "The rater's random code."),
        Column(
            "participant_id",
            lambda w: w.seat.rater.participant_id,
            "The id that came with an open link.",
        ),
        KIND.of(rater),
        BLIND.of(rater),
        Column(
            "rated",
            lambda w: w.rated,
            "Photos rated and counted, without repeats, checks and practice.",
        ),
        Column("answers", lambda w: w.answers, "Photos answered, of every kind."),
        Column(
            "active_minutes",
            lambda w: float(f"{w.active_minutes:.2f}"),
            "Time looking at photos, at most a minute for each.",
        ),
        Column("checks", lambda w: w.checks, "Hidden checks answered."),
        Column(
            "checks_passed",
            lambda w: w.checks_passed,
            "Of those, how many were within the round's tolerance.",
        ),
        Column("practice", lambda w: w.practice, "Practice photos answered."),
        Column(
            "practice_passed",
            lambda w: w.practice_passed,
            "Of those, how many were within the round's tolerance at the first try.",
        ),
        Column("repeats", lambda w: w.repeats, "Photos typed twice."),
        Column("repeats_same", lambda w: w.repeats_same, "Of those, how many got the same type."),
        Column(
            "repeats_within_one",
            lambda w: w.repeats_within_one,
            "Of those, how many got the same or a neighbouring type.",
        ),
        Column(
            "finished",
            lambda w: w.seat.finished_at is not None,
            "Whether the rater has reached the end of the round.",
        ),
        Column(
            "removed", lambda w: w.seat.is_removed, "Whether the rater was removed from the round."
        ),
        Column(
            "exclusion", lambda w: w.seat.rater.exclusion, "Why the rater is left out, if they are."
        ),
        Column(
            "round_order",
            lambda w: w.seat.position + 1 if round.series_id else None,
            "This round's place in the rater's series.",
        ),
        *(column.of(consent) for column in of_consent),
    ]
    questions: list[Column[Work]] = theirs(
        list(dict.fromkeys(asked)), lambda w: rater(w).answers, ours, "question_"
    )
    return Table([*ours, *questions], everyone)


def public_raters(results: Results) -> Table[Rater]:
    code: Column[Rater] = Column("rater", lambda rater: rater.code, "The rater's random code.")
    return Table([code, KIND, BLIND], sorted(results.raters, key=lambda rater: rater.code))


def sessions(results: Results) -> Table[RatingSession]:
    columns: list[Column[RatingSession]] = [
        Column("session", lambda s: s.pk, "The rating session's number."),
        NAME.of(lambda s: s.seat.rater),
        Column("started_at", lambda s: utc(s.started_at), "When the session began, in UTC."),
        Column(
            "display",
            lambda s: json.dumps(s.display, sort_keys=True),
            "The display check's answers and the browser's own, as JSON.",
        ),
    ]
    found = RatingSession.objects.filter(seat__in=results.seats)
    return Table(columns, found.select_related("seat__rater").defer("seat__plan").order_by("pk"))
