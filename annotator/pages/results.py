"""A round's results, on the page and as CSV."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from annotator import downloads
from annotator.pages.base import page, show
from annotator.pages.browsing import browser, chosen_run
from annotator.results.browsing import Gallery
from automation.analysis import overview
from ratings.errors import GreycardError
from ratings.models import Round


@page(Round)
def results_page(request: HttpRequest, round: Round) -> HttpResponse:
    run = chosen_run(request.GET, round.image_set)
    return show(
        request,
        "rounds/results.html",
        round.study,
        round=round,
        run=run,
        browser=browser(
            request.GET, Gallery(round.image_set, run, round, is_of_round=True), "table"
        ),
        advice=run and overview.advice(run),
    )


@page(Round)
def round_csv(request: HttpRequest, round: Round, table: str) -> HttpResponseBase:
    return downloads.of_round(
        request, round, chosen_run(request.GET, round.image_set), f"{table}.csv"
    )


@page(Round)
def round_workbook(request: HttpRequest, round: Round) -> HttpResponseBase:
    run = chosen_run(request.GET, round.image_set)
    try:
        return downloads.of_round(request, round, run, "results.xlsx")
    except GreycardError as error:
        messages.error(request, str(error))
        return redirect("round-results", round.pk)
