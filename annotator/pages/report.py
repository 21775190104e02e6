"""The reports of a round and of a series, their figures as files, and their archives."""

from __future__ import annotations

from collections.abc import Iterable

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, resolve_url

from annotator import downloads
from annotator.access import user_of
from annotator.downloads import as_download
from annotator.pages.base import action, go_back, page, show
from annotator.pages.browsing import chosen_run
from annotator.results.exports import archives, figure_files, publishing
from annotator.results.report import methods
from annotator.results.report.figures import Figure
from annotator.results.report.outcomes import TONES, Choice, Outcomes
from annotator.results.report.report import PAGES, Report
from annotator.results.report.series import SeriesReport
from annotator.results.rows import Results
from annotator.services import exporting
from automation.analysis import runs
from automation.vision.ranges import parse_ranges
from ratings.errors import GreycardError
from ratings.models import Role, Round, Series


def _report(request: HttpRequest, round: Round) -> Report:
    results, asked = Results(round, chosen_run(request.GET, round.image_set)), request.GET.dict()
    report = exporting.report_for(user_of(request), results, asked)
    try:
        report.groups, report.data  # noqa: B018
    except GreycardError as error:
        messages.error(request, str(error))
        return exporting.report_for(user_of(request), results, asked | {"by": "", "group": ""})
    return report


@page(Round)
def report_page(request: HttpRequest, round: Round, part: str = "summary") -> HttpResponse:
    if part not in PAGES:
        raise Http404
    report = _report(request, round)
    return show(
        request,
        "report/page.html",
        round.study,
        round=round,
        report=report,
        pages=PAGES,
        part=part,
        title=PAGES[part].title,
        sections=report.page(part),
        methods=methods.write(report) if part == "methods" else None,
        tones=TONES,
        files=resolve_url("round-report", round.pk),
        chosen=request.GET.dict(),
    )


def _file(figures: Iterable[Figure], report: Report, slug: str, format: str) -> HttpResponseBase:
    name = f"{slug}.{format}"
    if name in ("methods.txt", "references.bib"):
        prose = methods.write(report)
        text = prose.text if format == "txt" else prose.bibtex
        return as_download(HttpResponse(text, "text/plain; charset=utf-8"), name)
    figure = next((figure for figure in figures if figure.slug == slug), None)
    if figure is None or (found := figure_files.one(figure, format)) is None:
        raise Http404
    return as_download(HttpResponse(*found), name)


@page(Round)
def figure_file(request: HttpRequest, round: Round, slug: str, format: str) -> HttpResponseBase:
    report = _report(request, round)
    return _file(report.figures(), report, slug, format)


@action(Round, Role.RESEARCHER)
def save_cuts(request: HttpRequest, round: Round) -> HttpResponse:
    ranges, user = parse_ranges(request.POST.get("cuts", ""), round.rating_scale), user_of(request)
    saved = runs.save_cuts(round, request.POST.get("name", ""), ranges, user)
    run = runs.current_run(round.image_set)
    if "use" in request.POST and run and round.study.role_of(user) == Role.ADMIN:
        runs.use_cuts(round.image_set, ranges, user)
    messages.success(
        request, f"The cuts are saved. Any set of this study can use them, as “{saved.name}”."
    )
    return go_back(request, round.study)


@action(Round, Role.RESEARCHER)
def keep_outcome(request: HttpRequest, round: Round) -> HttpResponse:
    choice = Choice.of(request.POST)
    if choice and (problem := Outcomes.of(Report(Results(round)).whole, choice).problem):
        raise GreycardError(problem)
    exporting.keep_choice(round, choice, user_of(request))
    messages.success(request, "The summary, the methods and the archive now give this by tone.")
    return redirect("round-report-part", round.pk, "by-tone")


@page(Round)
def archive(request: HttpRequest, round: Round) -> HttpResponseBase:
    report = _report(request, round)
    asked = request.GET.dict() | {"by": report.split, "group": ""}
    return downloads.of_round(request, report.results, "results.zip", asked)


@page(Round)
def publish(request: HttpRequest, round: Round) -> HttpResponseBase:
    if request.method != "POST":
        return show(
            request,
            "report/publish.html",
            round.study,
            round=round,
            telling=publishing.telling_names(round),
            telling_columns=publishing.telling_columns(round),
        )
    try:
        pieces = publishing.for_publishing(
            Results(round), request.POST.getlist("columns"), with_names="names" in request.POST
        )
    except GreycardError as error:
        messages.error(request, str(error))
        return redirect("round-publish", round.pk)
    round.study.log(user_of(request), "exported", round=round.pk, tables=["for-publishing.zip"])
    return downloads.zip_response(pieces, "for-publishing.zip")


@page(Series)
def series_report(
    request: HttpRequest, series: Series, slug: str = "", format: str = ""
) -> HttpResponseBase:
    """The page; or, with a slug and a format, one of its files."""
    by_code = request.GET.get("raters") == "codes"
    report = SeriesReport(series, request.GET.get("by", ""), by_code)
    try:
        report.parts  # noqa: B018
    except GreycardError as error:
        messages.error(request, str(error))
        return (
            redirect("series-report", series.pk)
            if report.column
            else go_back(request, series.study)
        )
    if (slug, format) == ("figures", "zip"):
        series.study.log(user_of(request), "exported", series=series.pk, tables=["figures.zip"])
        return downloads.zip_response(archives.of_series(report), "figures.zip")
    if slug:
        return _file(report.figures(), report.last, slug, format)
    return show(
        request,
        "report/series.html",
        series.study,
        series=report,
        report=report.last,
        round=report.last.results.round,
        sections=report.sections(),
        methods=methods.write(report.last),
        files=request.path,
    )
