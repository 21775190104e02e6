"""Confirming an erasure."""

from __future__ import annotations

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect

from annotator.access import user_of
from annotator.pages.base import page, show
from automation.erasing import Target, erase
from ratings import metadata
from ratings.models import Photo, Rater, Role, Study


def _confirm(request: HttpRequest, target: Target, what: str) -> HttpResponse:
    if request.POST.get("confirm", "").strip().lower() == "erase":
        erase(target, user_of(request))
        messages.success(request, "It is erased. Backups made before now still hold it.")
        return redirect("studies") if target.is_whole_study else redirect("study", target.study.pk)
    return show(request, "studies/erase.html", target.study, target=target, what=what)


@page(Photo, Role.ADMIN)
def erase_photo(request: HttpRequest, photo: Photo) -> HttpResponse:
    subject = metadata.subject_of(photo.image_set, photo.metadata, photo.name)
    if subject and "subject" in request.GET:
        return _confirm(
            request, Target.of_subject(photo.image_set, subject), f"the subject {subject}"
        )
    return _confirm(request, Target(photo.study, [photo.pk]), f"the photo {photo}")


@page(Rater, Role.ADMIN)
def erase_rater(request: HttpRequest, rater: Rater) -> HttpResponse:
    return _confirm(request, Target(rater.study, rater=rater), f"the rater {rater}")


@page(Study, Role.ADMIN)
def erase_study(request: HttpRequest, study: Study) -> HttpResponse:
    return _confirm(request, Target(study, is_whole_study=True), f"the whole study {study}")
