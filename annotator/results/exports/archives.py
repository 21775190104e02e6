"""The two ZIPs: everything, for the researcher; and what is safe to publish."""

from __future__ import annotations

import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import chain
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from annotator.results.exports import codebook, tables
from annotator.results.exports.photo_tables import public_votes
from annotator.results.exports.rater_tables import public_raters
from annotator.results.report import matching, methods
from annotator.results.report.report import Report
from annotator.results.rows import Results
from automation.analysis import overview
from automation.models import RoundSource
from greycard import __version__
from ratings.batching import OnProgress, unwatched
from ratings.columns import Table
from ratings.errors import GreycardError
from ratings.models import Round
from ratings.photos.subjects import subject_of
from ratings.reading.tables import column_key
from ratings.writing import csv_text

Members = Iterable[tuple[str, Iterable[str]]]

# MORPH's 040198_0F49, and LFW's First_Last_0001.
_TELLING_NAME = re.compile(r"\d{5,6}_\d+[MF]\d\d|[A-Z][a-z]+[ _-][A-Z][a-z]+")
_NAME_HEADER = re.compile(
    r"^(full|first|last|given|family|sur|fore|real|subject|person|patient|participant)?names?$|email"
)


class _Sink(io.RawIOBase):
    """Collects what ZipFile writes. It cannot seek, so ZipFile never goes back."""

    def __init__(self) -> None:
        self.pieces: list[bytes] = []

    def write(self, data: bytes) -> int:  # type: ignore[override]
        self.pieces.append(bytes(data))
        return len(data)

    def drain(self) -> bytes:
        data, self.pieces = b"".join(self.pieces), []
        return data


def zipped(members: Members) -> Iterator[bytes]:
    """A ZIP in pieces. Its entries carry no dates, so equal contents give equal bytes."""
    sink = _Sink()
    with zipfile.ZipFile(sink, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, pieces in members:
            with archive.open(name, "w") as entry:
                for piece in pieces:
                    entry.write(piece.encode())
                    yield sink.drain()
    yield sink.drain()


def with_codebook(by_name: Mapping[str, Table[Any]]) -> Members:
    for name, table in by_name.items():
        yield name, csv_text(table)
    yield "codebook.csv", csv_text(codebook.rows(by_name))


def _descriptions(report: Report, public_columns: Sequence[str] | None = None) -> Members:
    described = _protocol(report.results)
    if public_columns is not None:
        described.pop("instructions", None)  # free text, which may name people or places
    yield (
        "protocol.json",
        [json.dumps(described, indent=2, ensure_ascii=False, sort_keys=True), "\n"],
    )
    yield "methods.txt", [methods.paragraph(report, public_columns), "\n"]


def standalone_report(report: Report) -> str:
    """One HTML file that needs nothing else and shows no face. A split adds each group's report."""
    parts = [("", report.sections())]
    for group in report.groups:
        of_group = replace(report, group=group)
        vars(of_group).update(
            whole=report.whole,
            tallies=report.tallies,
            groups=report.groups,
            other_rounds=report.other_rounds,
        )
        parts.append((group, of_group.sections()))
    with open(str(finders.find("greycard.css")), encoding="utf-8") as file:  # noqa: PTH123
        style = file.read()
    context = {"round": report.results.round, "report": report, "parts": parts, "style": style}
    return render_to_string(
        "report/standalone.html", context | {"methods": methods.paragraph(report)}
    )


def everything(report: Report, on_progress: OnProgress = unwatched) -> Iterator[bytes]:
    report.groups  # noqa: B018  (a bad split is refused before the download starts)
    return zipped(_everything(report, on_progress))


def _everything(report: Report, on_progress: OnProgress) -> Members:
    shared = tables.for_researchers(report.results, on_progress)
    by_name = {f"{name}.csv": table for name, table in shared.items()}
    if sample := matching.sample_for(report.whole):
        by_name["pairs.csv"] = tables.pairs(sample)
    yield from with_codebook(by_name)
    yield from _descriptions(report)
    yield "report.html", [standalone_report(report)]


def telling_names(round: Round) -> str | None:
    """An example of a file name that seems to identify its subject, if there is one."""
    for name, values in round.items.values_list("photo__name", "photo__metadata")[:2000]:
        subject = subject_of(round.image_set, values)
        if _TELLING_NAME.search(name) or (subject and len(subject) > 2 and subject in name):
            return str(name)
    return None


def telling_columns(round: Round) -> list[str]:
    """The metadata columns that seem to name people, by their header or their content."""
    rows = list(round.items.values_list("photo__metadata", flat=True)[:2000])
    found = []
    for column in round.image_set.columns:
        values = {row.get(column, "").strip() for row in rows} - {""}
        personal = sum(map(_is_personal, values))
        # A few such values are more likely to be categories, such as "East Asian".
        is_varied = len(values) > min(8, len(rows) // 4)
        if _NAME_HEADER.search(column_key(column)) or (is_varied and 2 * personal > len(values)):
            found.append(column)
    return found


def _is_personal(value: str) -> bool:
    words = re.split(r"[ _,]+", value)
    is_name = 2 <= len(words) <= 4 and words[0][:1].isupper() and words[-1][:1].isupper()
    has_digits = any(character.isdigit() for character in value)
    return (is_name and not has_digits) or "@" in value or bool(_TELLING_NAME.match(value))


def warnings(round: Round, columns: Sequence[str], *, with_names: bool) -> list[str]:
    """Of what, in an archive for publishing, may identify the people shown."""
    found = [
        f"The column “{c}” seems to name people." for c in telling_columns(round) if c in columns
    ]
    if with_names and telling_names(round):
        found.insert(0, "The file names in votes.csv seem to identify the people shown.")
    return found


def for_publishing(
    results: Results, columns: Sequence[str], *, with_names: bool
) -> Iterator[bytes]:
    """Votes by random rater codes, checksums, and only the metadata that was asked for."""
    known = results.round.image_set.columns
    if unknown := [column for column in columns if column not in known]:
        raise GreycardError(
            f"The set has no column “{unknown[0]}”. Its columns are: {', '.join(known)}."
        )
    chosen = [column for column in known if column in columns]
    by_name: dict[str, Table[Any]] = {
        "votes.csv": public_votes(results, chosen, with_names=with_names),
        "raters.csv": public_raters(results),
    }
    lines = [f"{text}\n" for text in warnings(results.round, columns, with_names=with_names)]
    warning = [("WARNING.txt", lines)] if lines else []
    return zipped(chain(with_codebook(by_name), _descriptions(Report(results), columns), warning))


def _protocol(results: Results) -> dict[str, Any]:
    """Apart from the instructions, it names no rater and gives no time."""
    round, run, cuts = results.round, results.run, results.ranges and results.ranges.cuts
    fields = [name for name in Round.PROTOCOL + Round.WORKLOAD + Round.REVIEW if name != "panel"]
    shown = RoundSource.objects.filter(round=round).first()
    return {
        "greycard": __version__,
        "imported": round.is_imported,
        **{name: getattr(round, name) for name in (["scale"] if round.is_imported else fields)},
        "steps": round.rating_scale.labels,
        "panel": round.panel.get_source_display() if round.panel else None,
        "counterbalanced": round.series.is_counterbalanced if round.series else None,
        "photos": dict(Counter(round.items.values_list("role", flat=True).iterator())),
        "pictures_made_with": shown.run.options if shown else None,
        "analysis": run and {**run.options, "cuts": cuts, "weights": overview.weights_of(run)},
    }
