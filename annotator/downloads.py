"""A round's files as responses, for the pages and the API alike."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence

from django.conf import settings
from django.http import (
    FileResponse,
    Http404,
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    StreamingHttpResponse,
)
from django.shortcuts import redirect
from django.utils.http import content_disposition_header

from annotator import access
from annotator.results.exports import archives, label_tables, tables, workbook
from annotator.services import exporting, operations
from automation.models import Run
from ratings.models import ImageSet, Role, Round
from ratings.writing import csv_text

NAMES = [
    *(f"{table}.csv" for table in tables.ROUND_TABLES),
    "results.zip",
    "results.xlsx",
    "report.json",
]
SET_NAMES = [*(f"{table}.csv" for table in label_tables.NAMES), "codebook.csv", "labels.zip"]
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def as_download(response: HttpResponseBase, name: str) -> HttpResponseBase:
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


def csv_response(rows: Iterable[Sequence[object]], name: str) -> HttpResponseBase:
    return as_download(StreamingHttpResponse(csv_text(rows), "text/csv; charset=utf-8"), name)


def zip_response(pieces: Iterator[bytes], name: str) -> HttpResponseBase:
    return as_download(StreamingHttpResponse(pieces, "application/zip"), name)


def of_round(
    request: HttpRequest,
    round: Round,
    run: Run | None,
    name: str,
    asked: dict[str, str] | None = None,
) -> HttpResponseBase:
    table, is_admin = name.partition(".")[0], exporting.is_admin_of(round, access.user_of(request))
    if name not in NAMES:
        raise Http404
    if table in tables.ADMIN_TABLES:
        access.load(request, Round, round.pk, Role.ADMIN)
    round.study.log(access.user_of(request), "exported", round=round.pk, tables=[name])
    # A script gets the file, however long that takes. A browser is shown the progress.
    is_watched = "text/html" in request.headers.get("Accept", "") and table == "results"
    if is_watched and exporting.is_large(round):
        operation = exporting.start(round, run, name, asked or {}, access.user_of(request))
        operations.finish(operation, within=0)
        return redirect("operation", operation.pk)
    if name.endswith(".zip"):
        return zip_response(exporting.archive(round, run, asked or {}, is_admin), name)
    if name.endswith(".json"):
        text = archives.json_text(exporting.report(round, run, asked or {}, is_admin).as_dict())
        return as_download(HttpResponse(text, "application/json"), name)
    if name.endswith(".xlsx"):
        file = tempfile.TemporaryFile(dir=settings.DATA)  # noqa: SIM115  (the response closes it)
        workbook.write(round, run, file)
        file.seek(0)
        return as_download(FileResponse(file, content_type=_XLSX), name)
    return csv_response(tables.of_round(round, run, [table])[table], name)


def of_set(request: HttpRequest, image_set: ImageSet, name: str) -> HttpResponseBase:
    """The files of labels, from the rounds that the address names."""
    if name not in SET_NAMES:
        raise Http404
    keys = [key for given in request.GET.getlist("rounds") for key in given.split(",") if key]
    rounds = label_tables.choose_rounds(image_set, keys)
    by_name = label_tables.of_set(image_set, rounds)
    chosen = [round.pk for round in rounds]
    image_set.study.log(access.user_of(request), "exported", rounds=chosen, tables=[name])
    if name == "labels.zip":
        return zip_response(archives.zipped(archives.with_codebook(by_name)), name)
    return csv_response(by_name.get(name) or tables.codebook(by_name), name)
