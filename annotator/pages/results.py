"""A round's results, on the page and as CSV."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from annotator import downloads
from annotator.pages.base import page, show
from annotator.pages.browsing import browser, chosen_run
from annotator.results.catalogue import Catalogue
from annotator.results.rows import Results
from automation.analysis import overview
from ratings.errors import GreycardError
from ratings.models import Round


@page(Round)
def results_page(request: HttpRequest, round: Round) -> HttpResponse:
    results = Results(round, chosen_run(request.GET, round.image_set))
    return show(
        request,
        "rounds/results.html",
        round.study,
        round=round,
        results=results,
        browser=browser(request.GET, Catalogue.of_round(results), "table"),
        advice=results.run and overview.advice(results.run),
    )


@page(Round)
def round_csv(request: HttpRequest, round: Round, table: str) -> HttpResponseBase:
    return downloads.of_round(
        request, Results(round, chosen_run(request.GET, round.image_set)), f"{table}.csv"
    )


@page(Round)
def round_workbook(request: HttpRequest, round: Round) -> HttpResponseBase:
    results = Results(round, chosen_run(request.GET, round.image_set))
    try:
        return downloads.of_round(request, results, "results.xlsx")
    except GreycardError as error:
        messages.error(request, str(error))
        return redirect("round-results", round.pk)
