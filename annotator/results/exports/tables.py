"""The tables that researchers download, by name. Each has its rows in a stable order."""

from __future__ import annotations

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from functools import cache
from typing import Any

from annotator.results import load, load_report
from annotator.results.exports import label_tables, photo_tables, rater_tables
from automation.models import Job, Pair, Run, Sample
from automation.pairs import samples
from ratings.batching import BATCH, OnProgress
from ratings.columns import Column, Export
from ratings.models import Photo, Rating, Round, Upload, UploadEntry
from ratings.photos.subjects import subject_of

ROUND_TABLES = ("consensus", "ratings", "subjects", "revisions", "raters", "sessions", "decisions")
# These hold participant ids and details of people's computers.
ADMIN_TABLES = ("raters", "sessions")


def of_round(
    round: Round, run: Run | None, names: Collection[str], *, by_code: bool = False
) -> dict[str, Export[Any]]:
    """Some of `ROUND_TABLES`, and automated and pairs where the round has them, at one moment."""
    columns = photo_tables.LOADED if {"consensus", "subjects"} & set(names) else ["subject"]
    data = cache(lambda: load.tables(round, run, *columns, by_code=by_code))
    makers: dict[str, Callable[[], Export[Any] | None]] = {
        "consensus": lambda: photo_tables.consensus(round, run, data()),
        "ratings": lambda: rater_tables.ratings(round, data()),
        "subjects": lambda: photo_tables.subjects(data()),
        "revisions": lambda: rater_tables.ratings(round, data(), history=True),
        "raters": lambda: rater_tables.raters(round),
        "sessions": lambda: rater_tables.sessions(round, data()),
        "decisions": lambda: label_tables.decisions(round),
        "automated": lambda: photo_tables.automated(run, round) if run else None,
        "pairs": lambda: pairs(one) if (one := load_report.sample_for(round)) else None,
    }
    with load.moment(round.image_set_id):
        round = load.as_now(round)
        return {name: table for name in names if (table := makers[name]())}


def for_researchers(
    round: Round, run: Run | None, on_progress: OnProgress, *more: str, by_code: bool = False
) -> dict[str, Export[Any]]:
    """The tables that the archive and the workbook share. Reading them reports the progress."""
    decided = ["decisions"] * round.decisions.exists()
    names = ("consensus", "ratings", "subjects", *decided, "automated", *more)
    tables, read = of_round(round, run, names, by_code=by_code), 0
    rows = Rating.objects.in_round(round).count() + round.items.count() * (len(tables) - 1)

    def counted(table: Export[Any]) -> Iterator[Any]:
        nonlocal read
        for record in table.records:
            read += 1
            if read % BATCH == 0:
                on_progress(min(1, read / rows))
            yield record

    return {name: Export(table.columns, counted(table)) for name, table in tables.items()}


def codebook(tables: Mapping[str, Export[Any]]) -> Iterator[Sequence[object]]:
    """The table that explains the other tables' columns."""
    yield ("file", "column", "meaning")
    for file, table in tables.items():
        yield from ((file, column.name, column.meaning) for column in table.columns)


def pairs(sample: Sample) -> Export[Pair]:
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
    return Export(columns, list(drawn.select_related("first", "second").order_by("pk")))


def upload_report(upload: Upload) -> Export[UploadEntry]:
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
    return Export(columns, upload.entries.exclude(photo__is_hidden=True).order_by("pk").iterator())
