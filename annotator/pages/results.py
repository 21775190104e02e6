"""A round's results, on the page and as CSV."""

from django.core.paginator import Paginator
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase

from annotator import access, exports
from annotator.pages.base import csv_response, page, show
from annotator.pages.sets import chosen_run
from annotator.results import Results
from ratings.models import Role, Round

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
        page=items,
        is_wide=len(results.raters) <= MOST_COLUMNS,
    )


@page(Round)
def round_csv(request: HttpRequest, round: Round, table: str) -> HttpResponseBase:
    if table not in exports.ROUND_TABLES:
        raise Http404
    if table in exports.ADMIN_TABLES:
        access.load(request, Round, round.pk, Role.ADMIN)
    results = Results(round, chosen_run(request, round.image_set))
    round.study.log(access.user_of(request), "exported", round=round.pk, tables=[table])
    return csv_response(exports.ROUND_TABLES[table](results), f"{table}.csv")
