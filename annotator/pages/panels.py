"""Making exemplar panels, and picking their faces by eye."""

from __future__ import annotations

from typing import Any

from django.contrib import messages
from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse

from annotator.access import user_of
from annotator.forms.panels import CandidateForm, FromSetForm, PanelForm
from annotator.pages.base import (
    action,
    cleaned,
    errors_on,
    find_photo,
    jpeg_response,
    page,
    posted,
    show,
)
from annotator.pages.rounds import NAMES_OFFERED
from annotator.services import labelled_panels
from automation.analysis import framing
from ratings.models import Exemplar, Panel, Photo, Role, Study
from ratings.photos import panels
from ratings.reading.images import read_limited
from ratings.storage import files


@page(Study, Role.ADMIN)
def panel_list(request: HttpRequest, study: Study) -> HttpResponse:
    form = PanelForm(study, posted(request))
    if form.is_valid():
        return redirect("panel", study.panels.create(**form.cleaned_data).pk)
    panels.default_panel(study)
    return show(request, "panels/list.html", study, form=form, panels=study.panels.all())


@page(Panel, Role.ADMIN)
def panel_page(request: HttpRequest, panel: Panel) -> HttpResponse:
    form = CandidateForm(panel, posted(request), request.FILES or None)
    photos = Photo.objects.filter(image_set__in=panel.study.image_sets.all())
    if form.is_valid():
        with errors_on(form), transaction.atomic():
            data: dict[str, Any] = form.cleaned_data
            if data["file"]:
                origin = f"uploaded as {data['file'].name}"
                added = panels.offer(panel, data["value"], read_limited(data["file"]), origin)
            else:
                added = framing.offer_photo(panel, data["value"], find_photo(photos, data["photo"]))
            panels.choose(added, user_of(request))
            return redirect("panel", panel.pk)
    scale, exemplars = panel.rating_scale, list(panel.exemplars.all())
    types = [
        (value, scale.title(value), [one for one in exemplars if one.value == value])
        for value in scale.values
    ]
    names = photos.with_file().values_list("name", flat=True)[:NAMES_OFFERED]
    return show(
        request,
        "panels/panel.html",
        panel.study,
        panel=panel,
        types=types,
        form=form,
        names=names,
        from_set=FromSetForm(panel.study, None),
    )


@action(Panel)
def fill_from_set(request: HttpRequest, panel: Panel) -> HttpResponse:
    form = FromSetForm(panel.study, request.POST)
    key, _, column = cleaned(form)["column"].partition(":")
    if lacking := labelled_panels.fill(panel, form.sets[key], column, user_of(request)):
        messages.warning(request, f"The set has no usable photo for: {', '.join(lacking)}.")
    return redirect("panel", panel.pk)


@action(Exemplar)
def choose(request: HttpRequest, exemplar: Exemplar) -> HttpResponse:
    panels.choose(exemplar, user_of(request))
    return redirect(f"{reverse('panel', args=[exemplar.panel_id])}#type-{exemplar.value}")


@page(Exemplar)
def exemplar_image(request: HttpRequest, exemplar: Exemplar) -> HttpResponse:
    return jpeg_response(files.load(exemplar.file))
