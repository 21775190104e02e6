"""A round's results, on the page and as CSV."""

from django.contrib import messages
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from annotator import downloads
from annotator.access import chosen_run
from annotator.pages.base import page, show
from annotator.pages.browsing import browser
from annotator.results.browsing import Gallery
from automation.analysis import overview
from ratings.errors import GreycardError
from ratings.models import Round


@page(Round)
def results_page(request: HttpRequest, round: Round) -> HttpResponse:
    run = chosen_run(request.GET, round.image_set)
    gallery = Gallery(round.image_set, run, round, is_of_round=True)
    return show(
        request,
        "rounds/results.html",
        round.study,
        round=round,
        run=run,
        browser=browser(request.GET, gallery, "table"),
        advice=run and overview.advice(run),
    )


@page(Round)
def round_file(request: HttpRequest, round: Round, table: str, ending: str) -> HttpResponseBase:
    try:
        return downloads.of_round(request, round, f"{table}.{ending}")
    except GreycardError as error:
        messages.error(request, str(error))
        return redirect("round-results" if ending == "xlsx" else "round-report", round.pk)
