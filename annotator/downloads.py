"""A round's files as responses, for the pages and the API alike."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence

from django.conf import settings
from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.shortcuts import redirect
from django.utils.http import content_disposition_header

from annotator import access
from annotator.results import labels
from annotator.results.exports import archives, codebook, label_tables, tables, workbook
from annotator.results.rows import Results
from annotator.services import exporting, operations
from ratings.models import ImageSet, Role, Round
from ratings.writing import csv_text

NAMES = [*(f"{table}.csv" for table in tables.ROUND_TABLES), "results.zip", "results.xlsx"]
SET_NAMES = [*(f"{table}.csv" for table in label_tables.SET_TABLES), "codebook.csv", "labels.zip"]
_XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"


def as_download(response: HttpResponseBase, name: str) -> HttpResponseBase:
    response["Content-Disposition"] = content_disposition_header(True, name) or ""
    return response


def csv_response(rows: Iterable[Sequence[object]], name: str) -> HttpResponseBase:
    return as_download(StreamingHttpResponse(csv_text(rows), "text/csv; charset=utf-8"), name)


def zip_response(pieces: Iterator[bytes], name: str) -> HttpResponseBase:
    return as_download(StreamingHttpResponse(pieces, "application/zip"), name)


def of_round(
    request: HttpRequest, results: Results, name: str, asked: dict[str, str] | None = None
) -> HttpResponseBase:
    round, table = results.round, name.partition(".")[0]
    if name not in NAMES:
        raise Http404
    if table in tables.ADMIN_TABLES:
        access.load(request, Round, round.pk, Role.ADMIN)
    round.study.log(access.user_of(request), "exported", round=round.pk, tables=[name])
    # A script gets the file, however long that takes. A browser is shown the progress.
    is_watched = "text/html" in request.headers.get("Accept", "") and table == "results"
    if is_watched and exporting.is_large(round):
        operation = exporting.start(results, name, asked or {}, access.user_of(request))
        operations.finish(operation, within=0)
        return redirect("operation", operation.pk)
    if name.endswith(".zip"):
        report = exporting.report_for(access.user_of(request), results, asked or {})
        return zip_response(archives.everything(report), name)
    if name.endswith(".xlsx"):
        file = tempfile.TemporaryFile(dir=settings.DATA)  # noqa: SIM115  (the response closes it)
        workbook.write(results, file)
        file.seek(0)
        return as_download(FileResponse(file, content_type=_XLSX), name)
    return csv_response(tables.ROUND_TABLES[table](results), name)


def of_set(request: HttpRequest, image_set: ImageSet, name: str) -> HttpResponseBase:
    """The files of labels, from the rounds that the address names."""
    if name not in SET_NAMES:
        raise Http404
    keys = [key for given in request.GET.getlist("rounds") for key in given.split(",") if key]
    rounds = labels.choose_rounds(image_set, keys)
    found = labels.SetLabels(image_set, rounds)
    by_name = {f"{table}.csv": make(found) for table, make in label_tables.SET_TABLES.items()}
    chosen = [round.pk for round in rounds]
    image_set.study.log(access.user_of(request), "exported", rounds=chosen, tables=[name])
    if name == "labels.zip":
        return zip_response(archives.zipped(archives.with_codebook(by_name)), name)
    return csv_response(by_name.get(name) or codebook.rows(by_name), name)
