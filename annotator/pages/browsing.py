"""The photo browser, which a set's page and a round's results share."""

from __future__ import annotations

from typing import Any

from django.core.paginator import Paginator
from django.http import QueryDict
from django.shortcuts import get_object_or_404

from annotator.forms.browsing import FilterForm
from annotator.results import browsing
from annotator.results.catalogue import Catalogue
from automation.analysis import runs
from automation.models import Run
from ratings.models import ImageSet, Round

VIEWS = {"grid": "Grid", "table": "Table", "types": "By type"}
ON_A_PAGE = 60
MOST_COLUMNS = 12  # with more raters than this, each photo lists its own


def chosen_run(address: QueryDict, image_set: ImageSet) -> Run | None:
    """The run that the address asks for, else the current one."""
    wanted = address.get("run", "")
    if wanted.isdecimal():
        return get_object_or_404(image_set.runs, pk=wanted)
    return runs.current_run(image_set)


def catalogue_of_set(address: QueryDict, image_set: ImageSet) -> Catalogue:
    """With the votes of the round that the address asks for, else of the latest."""
    begun, wanted = image_set.rounds.exclude(state=Round.State.DRAFT), address.get("round", "")
    round = get_object_or_404(begun, pk=wanted) if wanted.isdecimal() else begun.last()
    return Catalogue.of_set(image_set, chosen_run(address, image_set), round)


def browser(address: QueryDict, photos: Catalogue, usual_view: str) -> dict[str, Any]:
    """What `browser/browser.html` needs."""
    form = FilterForm(photos, address)
    places = form.query().find(photos)
    view, raters = address.get("view", ""), photos.results.raters if photos.results else []
    found: dict[str, Any] = {
        "photos": photos,
        "form": form,
        "count": len(places),
        "view": view if view in VIEWS else usual_view,
        "views": VIEWS,
        "rounds": photos.image_set.rounds.exclude(state=Round.State.DRAFT),
        "has_rater_columns": len(raters) <= MOST_COLUMNS,
        "rater_names": {rater.pk: rater.name for rater in raters},
    }
    if view == "types":
        rows = browsing.rows_by_type(photos, places)
        return found | {"rows": [(row, browsing.entries(photos, row.shown)) for row in rows]}
    page = Paginator(places.tolist(), ON_A_PAGE).get_page(address.get("page"))
    return found | {"page": page, "entries": browsing.entries(photos, list(page))}
