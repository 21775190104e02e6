"""The two ZIPs: everything, for the researcher; and what is safe to publish."""

from __future__ import annotations

import io
import json
import re
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from annotator.results.exports import codebook, tables
from annotator.results.report import matching, methods
from annotator.results.report.report import Report
from annotator.results.rows import Results
from automation.analysis import overview
from automation.models import RoundSource, Run
from greycard import __version__
from ratings.batching import batched
from ratings.errors import GreycardError
from ratings.models import Round
from ratings.photos.subjects import subject_of
from ratings.writing import csv_text

Members = Iterable[tuple[str, Iterable[str]]]

# MORPH's 040198_0F49, and LFW's First_Last_0001.
_TELLING_NAME = re.compile(r"\d{5,6}_\d+[MF]\d\d|[A-Z][a-z]+[ _-][A-Z][a-z]+")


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


def _with_codebook(by_name: Mapping[str, tables.Rows]) -> Members:
    headers = {}
    for name, rows in by_name.items():
        headers[name] = next(rows)
        yield name, csv_text(chain([headers[name]], rows))
    yield "codebook.csv", csv_text(codebook.rows(headers))


def _descriptions(report: Report, public_columns: Sequence[str] | None = None) -> Members:
    described = _protocol(report.results.round, report.results.run)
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
        of_group = Report(report.results, report.split, group)
        vars(of_group).update(
            whole=report.whole, groups=report.groups, other_rounds=report.other_rounds
        )
        parts.append((group, of_group.sections()))
    with open(str(finders.find("greycard.css")), encoding="utf-8") as file:  # noqa: PTH123
        style = file.read()
    context = {"round": report.results.round, "report": report, "parts": parts, "style": style}
    return render_to_string(
        "report/standalone.html", context | {"methods": methods.paragraph(report)}
    )


def everything(report: Report) -> Iterator[bytes]:
    report.groups  # noqa: B018  (a bad split is refused before the download starts)
    return zipped(_everything(report))


def _everything(report: Report) -> Members:
    by_name = {f"{name}.csv": rows for name, rows in tables.for_researchers(report.results).items()}
    if sample := matching.sample_for(report.whole):
        by_name["pairs.csv"] = tables.pairs(sample)
    yield from _with_codebook(by_name)
    yield from _descriptions(report)
    yield "report.html", [standalone_report(report)]


def telling_names(round: Round) -> str | None:
    """An example of a file name that seems to identify its subject, if there is one."""
    for name, values in round.items.values_list("photo__name", "photo__metadata")[:2000]:
        subject = subject_of(round.image_set, values)
        if _TELLING_NAME.search(name) or (subject and len(subject) > 2 and subject in name):
            return str(name)
    return None


def for_publishing(
    results: Results, columns: Sequence[str], *, with_names: bool
) -> Iterator[bytes]:
    """Votes by random rater codes, checksums, and only the metadata that was asked for."""
    known = results.round.image_set.columns
    if unknown := [column for column in columns if column not in known]:
        raise GreycardError(
            f"The set has no column “{unknown[0]}”. Its columns are: {', '.join(known)}."
        )
    raters = sorted(results.raters, key=lambda rater: rater.code)
    by_name = {
        "votes.csv": _votes(results, [column for column in known if column in columns], with_names),
        "raters.csv": iter(
            [("rater", "rater_kind", "blind"), *((r.code, r.kind, r.known_blind) for r in raters)]
        ),
    }
    warning = []
    if with_names and telling_names(results.round):
        warning = [
            ("WARNING.txt", ["The file names in votes.csv seem to identify the people shown.\n"])
        ]
    return zipped(chain(_with_codebook(by_name), _descriptions(Report(results), columns), warning))


def _votes(results: Results, columns: list[str], with_names: bool) -> tables.Rows:
    raters = sorted(results.raters, key=lambda rater: rater.code)
    first = ["photo", "checksum", *["image"] * with_names]
    last = [*(f"rater_{rater.code}" for rater in raters), "consensus", "rule", "n"]
    yield [*first, *tables.beside(columns, [*first, *last]), *last]
    # By checksum, as the order of upload can give away names or cohorts.
    items = (
        results.round.items.to_rate()
        .order_by("photo__checksum", "photo")
        .values_list("pk", flat=True)
    )
    rows = (
        row
        for batch in batched(list(items))
        for row in sorted(results.rows(batch), key=lambda row: row.checksum)
    )
    for number, row in enumerate(rows, 1):
        yield [
            *(number, row.checksum, *[row.name] * with_names, *map(row.metadata.get, columns)),
            *(*(row.votes.get(rater.pk) for rater in raters), *row.consensus[:3]),
        ]


def _protocol(round: Round, run: Run | None) -> dict[str, Any]:
    """Apart from the instructions, it names no rater and gives no time."""
    fields = [name for name in (*Round.PROTOCOL, *Round.WORKLOAD) if name != "panel"]
    shown = RoundSource.objects.filter(round=round).first()
    return {
        "greycard": __version__,
        "imported": round.is_imported,
        **{name: getattr(round, name) for name in (["scale"] if round.is_imported else fields)},
        "panel": round.panel.get_source_display() if round.panel else None,
        "counterbalanced": round.series.is_counterbalanced if round.series else None,
        "photos": dict(Counter(round.items.values_list("role", flat=True).iterator())),
        "pictures_made_with": shown.run.options if shown else None,
        "analysis": run
        and {**run.options, "cuts": run.ranges.cuts, "weights": overview.weights_of(run)},
    }
