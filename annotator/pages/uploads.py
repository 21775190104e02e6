"""Bringing in photos and their metadata."""

from __future__ import annotations

from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import redirect, render

from annotator.access import user_of
from annotator.forms.base import TableForm
from annotator.pages.base import action, page, posted, show
from annotator.pages.downloads import csv_response
from annotator.results.exports import tables
from automation.analysis import runs
from ratings.errors import GreycardError
from ratings.models import ImageSet, Role, Upload
from ratings.photos import metadata

BOX_PARTS = ("x", "y", "width", "height")
PHOTOS_SHOWN = 8


@page(ImageSet, Role.ADMIN)
def upload_page(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    recent = image_set.uploads.filter(received__gt=0)[:10]
    return show(request, "sets/upload.html", image_set.study, image_set=image_set, uploads=recent)


@page(Upload, Role.ADMIN)
def upload_report(request: HttpRequest, upload: Upload) -> HttpResponse:
    # "refused" sorts after "added", and a message after none, so problems come first.
    noted = upload.entries.exclude(outcome="skipped").exclude(message="").order_by("-outcome", "pk")
    counts, added = upload.counts(), upload.entries.filter(outcome="added").order_by("pk")
    return show(
        request,
        "sets/upload_report.html",
        upload.study,
        upload=upload,
        image_set=upload.image_set,
        counts=counts,
        sample=[entry.photo for entry in added.select_related("photo")[:PHOTOS_SHOWN]],
        unfinished=upload.received - sum(counts.values()),
        page=Paginator(noted, 100).get_page(request.GET.get("page")),
    )


@page(Upload, Role.ADMIN)
def upload_csv(request: HttpRequest, upload: Upload) -> HttpResponseBase:
    return csv_response(tables.upload_report(upload), "upload-report.csv")


@page(ImageSet, Role.ADMIN)
def metadata_page(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    """The browser sends the table again with each choice, so nothing waits on the server."""
    form = TableForm(posted(request), request.FILES or None)
    context: dict[str, Any] = {}
    if request.method == "POST":
        chosen = request.POST
        try:
            context["table"] = table = form.read()
            boxes = [chosen[f"box_{part}"] for part in BOX_PARTS if chosen.get(f"box_{part}")]
            context["join"] = join = metadata.plan_join(
                image_set,
                table,
                chosen.get("image_column"),
                chosen.get("subject_column"),
                boxes if "box_x" in chosen else None,
            )
            if "preview" not in chosen:
                runs.import_metadata(image_set, join, user_of(request))
                messages.success(request, f"Metadata joined to {len(join.values):,} photos.")
                return redirect("set", image_set.pk)
        except GreycardError as error:
            context["error"] = error
        context |= _mapping(chosen, context.get("join"))
        if "preview" in chosen:
            return render(request, "sets/metadata_preview.html", context)
    form = TableForm()
    return show(
        request, "sets/metadata.html", image_set.study, image_set=image_set, form=form, **context
    )


@action(ImageSet)
def remove_columns(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    columns = request.POST.getlist("columns")
    metadata.remove_columns(image_set, columns, user_of(request))
    messages.success(request, f"Removed: {', '.join(columns)}.")
    return redirect("metadata", image_set.pk)


def _mapping(chosen: Any, join: metadata.Join | None) -> dict[str, Any]:
    """What each drop-down shows: the user's own choice, else what was found."""
    boxes = dict(zip(BOX_PARTS, join.box_columns if join else (), strict=False))
    found = [
        ("image_column", "File names", join.image_column if join else ""),
        ("subject_column", "Subject", join.subject_column if join else ""),
        *((f"box_{part}", f"Face box {part}", boxes.get(part, "")) for part in BOX_PARTS),
    ]
    return {"mapping": [(name, label, chosen.get(name) or value) for name, label, value in found]}
