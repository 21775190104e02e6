"""A round's report, its charts, and its archives."""

from __future__ import annotations

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from annotator.access import user_of
from annotator.pages import downloads
from annotator.pages.base import action, go_back, page, show
from annotator.pages.downloads import as_download
from annotator.pages.sets import chosen_run
from annotator.results.exports import archives
from annotator.results.report import methods
from annotator.results.report.report import Report
from annotator.results.rows import Results
from annotator.services import exporting
from automation.analysis import runs
from automation.vision.ranges import parse_ranges
from ratings.errors import GreycardError
from ratings.models import Role, Round


def _report(request: HttpRequest, round: Round) -> Report:
    results = Results(round, chosen_run(request, round.image_set))
    report = exporting.report_for(
        user_of(request), results, request.GET.get("by", ""), request.GET.get("group", "")
    )
    try:
        report.groups, report.data  # noqa: B018
    except GreycardError as error:
        messages.error(request, str(error))
        return Report(results)
    return report


@page(Round)
def report_page(request: HttpRequest, round: Round) -> HttpResponse:
    report = _report(request, round)
    context = {
        "report": report,
        "sections": report.sections(),
        "methods": methods.paragraph(report),
    }
    return show(request, "report/page.html", round.study, round=round, **context)


@page(Round)
def chart(request: HttpRequest, round: Round, slug: str) -> HttpResponseBase:
    for section in _report(request, round).sections():
        for figure in section.figures:
            if figure.slug == slug and figure.chart:
                return as_download(
                    HttpResponse(figure.chart, "image/svg+xml; charset=utf-8"), f"{slug}.svg"
                )
    raise Http404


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


@page(Round)
def archive(request: HttpRequest, round: Round) -> HttpResponseBase:
    report = _report(request, round)
    return downloads.of_round(request, report.results, "results.zip", report.split)


@page(Round)
def publish(request: HttpRequest, round: Round) -> HttpResponseBase:
    if request.method != "POST":
        return show(
            request,
            "report/publish.html",
            round.study,
            round=round,
            telling=archives.telling_names(round),
            telling_columns=archives.telling_columns(round),
        )
    try:
        pieces = archives.for_publishing(
            Results(round), request.POST.getlist("columns"), with_names="names" in request.POST
        )
    except GreycardError as error:
        messages.error(request, str(error))
        return redirect("round-publish", round.pk)
    round.study.log(user_of(request), "exported", round=round.pk, tables=["for-publishing.zip"])
    return downloads.zip_response(pieces, "for-publishing.zip")
