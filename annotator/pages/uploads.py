"""Bringing in photos and their metadata."""

from __future__ import annotations

from typing import Any

from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import render, resolve_url

from annotator.access import user_of
from annotator.downloads import csv_response
from annotator.forms.importing import FolderColumnForm, MetadataForm
from annotator.pages import previews
from annotator.pages.base import action, cleaned, page, posted, show
from annotator.pages.operations import follow
from annotator.results.exports import tables
from annotator.services import metadata_changes
from ratings.errors import GreycardError
from ratings.models import ImageSet, Role, Upload
from ratings.photos import folders, metadata
from ratings.writing import counted, listed, quoted

PHOTOS_SHOWN = 8


@page(ImageSet, Role.ADMIN)
def upload_page(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    recent = image_set.uploads.filter(received__gt=0)[:10]
    return show(request, "sets/upload.html", image_set, uploads=recent)


@page(Upload, Role.ADMIN)
def upload_report(request: HttpRequest, upload: Upload) -> HttpResponse:
    # "refused" sorts after "added", and a message after none, so problems come first.
    noted = upload.entries.exclude(outcome="skipped").exclude(message="").order_by("-outcome", "pk")
    counts, added = upload.counts(), upload.entries.filter(outcome="added").order_by("pk")
    return show(
        request,
        "sets/upload_report.html",
        upload,
        image_set=upload.image_set,
        counts=counts,
        levels=folders.levels(upload),
        sample=[entry.photo for entry in added.select_related("photo")[:PHOTOS_SHOWN]],
        unfinished=upload.received - sum(counts.values()),
        page=Paginator(noted, 100).get_page(request.GET.get("page")),
    )


@page(Upload, Role.ADMIN)
def upload_csv(request: HttpRequest, upload: Upload) -> HttpResponseBase:
    return csv_response(tables.upload_report(upload), "upload-report.csv")


@action(Upload)
def keep_folders(request: HttpRequest, upload: Upload) -> HttpResponse:
    given = cleaned(FolderColumnForm(request.POST))
    change = folders.plan_column(upload, given["column"], given["level"])
    operation = metadata_changes.start(upload.image_set, change, user_of(request))
    values = {folder for row in change.values.values() for folder in row.values()}
    found = f"{counted(len(values), 'value')}: {listed(sorted(values), 8)}"
    done = f"{quoted(given['column'])} now has {found}."
    return follow(request, operation, resolve_url("upload-report", upload.pk), done)


@page(ImageSet)
def metadata_page(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    form = MetadataForm(posted(request), request.FILES or None)
    user, results = user_of(request), metadata_changes.open_to_researchers(image_set)
    is_admin = image_set.study.role_of(user) == Role.ADMIN
    changeable = image_set.columns if is_admin else results
    context: dict[str, Any] = {
        "results": results,
        "changeable": changeable,
        "fixed": [column for column in image_set.columns if column not in changeable],
    }
    if request.method == "POST":
        try:
            context["table"] = table = form.read()
            context["replaces"] = not set(table.columns).isdisjoint(changeable)
            context["unlisted"] = form.cleaned_data["unlisted"]
            context["join"] = join = form.plan(image_set, table, user)
            if not previews.is_preview(request):
                operation = metadata_changes.start(image_set, join, user)
                what = "Metadata" if is_admin else "Results"
                joined = f"{what} joined to {counted(len(join.values), 'photo')}."
                done = " ".join([joined, *join.warnings, *join.notes])
                then = resolve_url("set", image_set.pk)
                return previews.onward(request, follow(request, operation, then, done))
        except GreycardError as error:
            context["error"] = error
        if "table" in context:
            mapping = form.mapping(context["table"], context.get("join"))
            context["mapping"] = mapping if is_admin else mapping[:1]  # only the file names
        if previews.wants_part(request):
            return render(request, "sets/metadata_preview.html", context)
    form = MetadataForm()
    return show(request, "sets/metadata.html", image_set, form=form, **context)


@action(ImageSet, Role.RESEARCHER)
def remove_columns(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    change = metadata.plan_removal(image_set, request.POST.getlist("columns"))
    operation = metadata_changes.start(image_set, change, user_of(request))
    done = f"Removed: {listed(change.columns)}."
    return follow(request, operation, resolve_url("metadata", image_set.pk), done)
