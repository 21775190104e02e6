"""Bringing in ratings that were made elsewhere, and renaming or deleting their round."""

from __future__ import annotations

from typing import Any

from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render, resolve_url

from annotator.access import user_of
from annotator.forms.base import NameForm
from annotator.forms.importing import ImportRatingsForm
from annotator.pages import previews
from annotator.pages.base import action, cleaned, page, posted, show
from annotator.pages.operations import follow
from annotator.services.importing import delete_import, import_table
from ratings.errors import GreycardError
from ratings.models import Role, Round, Study
from ratings.models.scales import find_scale
from ratings.reading.layouts.choices import Columns, Unclear
from ratings.reading.rating_tables import read_ratings
from ratings.rounds import importing


@page(Study, Role.ADMIN)
def import_ratings(request: HttpRequest, study: Study) -> HttpResponse:
    form = ImportRatingsForm(study, posted(request), request.FILES or None)
    context: dict[str, Any] = {"form": form}
    if request.method == "POST":
        found = Columns()
        try:
            context["table"] = table = form.read()
            data = form.cleaned_data
            context["ratings"] = ratings = read_ratings(
                table, find_scale(study.pk, data["scale"]), form.columns()
            )
            found, image_set = ratings.columns, data["image_set"]
            context["notes"] = ratings.notes[len(table.notes) :]
            context["matches"] = matches = importing.match_photos(
                image_set, ratings, data["ignore_folders"]
            )
            context["notes"] += matches.notes()
            if not previews.is_preview(request):
                round, operation = import_table(
                    study,
                    ratings,
                    data["scale"],
                    data["name"],
                    image_set,
                    user_of(request),
                    matches,
                )
                then, done = resolve_url("round-report", round.pk), " ".join(context["notes"])
                return previews.onward(request, follow(request, operation, then, done))
        except Unclear as doubt:
            if "ratings" not in context:
                found = Columns(layout=doubt.layout)
            context |= {"error": doubt, "is_doubt": True}
        except GreycardError as error:
            context["error"] = error
        if "table" in context:
            context |= form.choices(context["table"], found)
        if previews.wants_part(request):
            return render(request, "rounds/import_preview.html", context)
    return show(request, "rounds/import.html", study, **context)


@action(Round)
def rename_round(request: HttpRequest, round: Round) -> HttpResponse:
    importing.rename(round, cleaned(NameForm(request.POST))["name"], user_of(request))
    return redirect("round", round.pk)


@action(Round)
def delete_round(request: HttpRequest, round: Round) -> HttpResponse:
    operation, then = delete_import(round, user_of(request)), resolve_url("study", round.study_id)
    return follow(request, operation, then, "The imported round is deleted.")
