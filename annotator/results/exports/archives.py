"""The ZIPs of everything that a round or a series found."""

from __future__ import annotations

import io
import json
import zipfile
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from django.contrib.staticfiles import finders
from django.template.loader import render_to_string

from annotator.results.exports import codebook, figure_files, tables
from annotator.results.report import matching, methods
from annotator.results.report.figures import Section
from annotator.results.report.report import Report
from annotator.results.report.series import SeriesReport
from annotator.results.rows import Results
from automation.analysis import overview
from automation.models import RoundSource
from greycard import __version__
from ratings.batching import OnProgress, unwatched
from ratings.columns import Table
from ratings.models import Round
from ratings.writing import csv_text

Members = Iterable[tuple[str, Iterable[str | bytes]]]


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
                    entry.write(piece.encode() if isinstance(piece, str) else piece)
                    yield sink.drain()
    yield sink.drain()


def with_codebook(by_name: Mapping[str, Table[Any]]) -> Iterator[tuple[str, Iterable[str]]]:
    for name, table in by_name.items():
        yield name, csv_text(table)
    yield "codebook.csv", csv_text(codebook.rows(by_name))


def descriptions(report: Report, public_columns: Sequence[str] | None = None) -> Members:
    described = _protocol(report.results)
    if public_columns is not None:
        described.pop("instructions", None)  # free text, which may name people or places
    yield (
        "protocol.json",
        [json.dumps(described, indent=2, ensure_ascii=False, sort_keys=True), "\n"],
    )
    prose = methods.write(report, public_columns)
    yield "methods.txt", [prose.text]
    yield "references.bib", [prose.bibtex]


def standalone_report(report: Report, sections: list[Section]) -> str:
    """One HTML file that needs nothing else and shows no face. A split adds each group's report."""
    # A group's figures are worked out as the template comes to them, and then let go.
    parts = [("", sections), *((name, report.of_group(name).sections) for name in report.groups)]
    with open(str(finders.find("greycard.css")), encoding="utf-8") as file:  # noqa: PTH123
        style = file.read()
    context = {"round": report.results.round, "report": report, "parts": parts, "style": style}
    return render_to_string("report/standalone.html", context | {"methods": methods.write(report)})


def everything(report: Report, on_progress: OnProgress = unwatched) -> Iterator[bytes]:
    report.groups  # noqa: B018  (a bad split is refused before the download starts)
    return zipped(_everything(report, on_progress))


def _everything(report: Report, on_progress: OnProgress) -> Members:
    shared = tables.for_researchers(report.results, on_progress)
    by_name = {f"{name}.csv": table for name, table in shared.items()}
    if sample := matching.sample_for(report.whole):
        by_name["pairs.csv"] = tables.pairs(sample)
    yield from with_codebook(by_name)
    yield from descriptions(report)
    sections = report.sections()
    yield "report.html", [standalone_report(report, sections)]
    yield from figure_files.every(one for section in sections for one in section.figures)


def of_series(report: SeriesReport) -> Iterator[bytes]:
    figures = list(report.figures())  # so that a bad split is refused before the download starts
    return zipped(chain(descriptions(report.last), figure_files.every(figures)))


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
