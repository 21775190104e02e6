"""Bringing in ratings that were made elsewhere."""

from __future__ import annotations

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import render, resolve_url

from annotator.access import user_of
from annotator.forms.importing import ImportRatingsForm
from annotator.pages.base import page, posted, show
from annotator.pages.operations import follow
from annotator.services.importing import import_table
from ratings.errors import GreycardError
from ratings.models import Role, Study
from ratings.reading.rating_tables import Columns, read_ratings
from ratings.rounds import importing
from ratings.scales import SCALES

ROLES = {
    "image": "Image names",
    "rater": "Rater (one rating a row)",
    "rating": "Rating (one a row)",
}


@page(Study, Role.ADMIN)
def import_ratings(request: HttpRequest, study: Study) -> HttpResponse:
    form = ImportRatingsForm(study, posted(request), request.FILES or None)
    context: dict[str, Any] = {}
    if request.method == "POST":
        image, rater, rating = (request.POST.get(f"{role}_column") or None for role in ROLES)
        columns = Columns(image, rater, rating, () if rater else request.POST.getlist("raters"))
        try:
            context["table"] = table = form.read()
            data = form.cleaned_data
            context["ratings"] = ratings = read_ratings(table, SCALES[data["scale"]], columns)
            columns = ratings.columns
            if "preview" not in request.POST:
                round, operation = import_table(
                    study, ratings, data["scale"], data["name"], data["image_set"], user_of(request)
                )
                return follow(request, operation, resolve_url("round-report", round.pk))
            context["count"] = sum(map(len, ratings.by_image.values()))
            context["matches"] = data["image_set"] and importing.match_photos(
                data["image_set"], ratings
            )
        except GreycardError as error:
            context["error"] = error
        context["mapping"] = [
            (f"{role}_column", label, getattr(columns, role)) for role, label in ROLES.items()
        ]
        if "preview" in request.POST:
            return render(request, "rounds/import_preview.html", context | {"columns": columns})
    return show(
        request, "rounds/import.html", study, form=ImportRatingsForm(study, None, None), **context
    )
