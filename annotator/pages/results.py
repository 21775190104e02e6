"""A round's results, on the page and as CSV."""

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect

from annotator.pages import downloads
from annotator.pages.base import page, show
from annotator.pages.sets import chosen_run
from annotator.results.rows import Results
from automation.analysis import overview
from ratings.errors import GreycardError
from ratings.models import Round

MOST_COLUMNS = 12  # with more raters than this, each photo lists its own


@page(Round)
def results_page(request: HttpRequest, round: Round) -> HttpResponse:
    results = Results(round, chosen_run(request, round.image_set))
    items = Paginator(results.items(), 50).get_page(request.GET.get("page"))
    rows = [
        (row, [(rater, row.votes.get(rater.pk)) for rater in results.raters])
        for row in results.rows(list(items))
    ]
    return show(
        request,
        "rounds/results.html",
        round.study,
        round=round,
        results=results,
        rows=rows,
        advice=results.run and overview.advice(results.run),
        page=items,
        is_wide=len(results.raters) <= MOST_COLUMNS,
    )


@page(Round)
def round_csv(request: HttpRequest, round: Round, table: str) -> HttpResponseBase:
    return downloads.of_round(
        request, Results(round, chosen_run(request, round.image_set)), f"{table}.csv"
    )


@page(Round)
def round_workbook(request: HttpRequest, round: Round) -> HttpResponseBase:
    results = Results(round, chosen_run(request, round.image_set))
    try:
        return downloads.of_round(request, results, "results.xlsx")
    except GreycardError as error:
        messages.error(request, str(error))
        return redirect("round-results", round.pk)
