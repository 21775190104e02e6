"""Confirming an erasure."""

from __future__ import annotations

from django.contrib import messages
from django.http import HttpRequest, HttpResponse
from django.shortcuts import resolve_url

from annotator.access import user_of
from annotator.pages.base import page, show
from annotator.pages.operations import follow
from annotator.services.erasure import erase
from annotator.services.erasure_targets import Target
from ratings.errors import GreycardError
from ratings.models import ImageSet, Photo, Rater, Role, Study, Upload
from ratings.photos.subjects import subject_of


def _confirm(request: HttpRequest, target: Target, what: str, back: str, then: str) -> HttpResponse:
    if request.POST.get("confirm", "").strip().lower() == "erase":
        try:
            done = "It is erased. Backups made before now still hold it."
            return follow(request, erase(target, user_of(request)), then, done)
        except GreycardError as error:
            messages.error(request, str(error))
    return show(request, "studies/erase.html", target.study, target=target, what=what, back=back)


@page(Photo, Role.ADMIN)
def erase_photo(request: HttpRequest, photo: Photo) -> HttpResponse:
    subject = subject_of(photo.image_set, photo.metadata, photo.name)
    target, what = Target(photo.study, [photo.pk]), f"the photo {photo}"
    if subject and "subject" in request.GET:
        target, what = Target.of_subject(photo.image_set, subject), f"the subject {subject}"
    back, then = resolve_url("photo", photo.pk), resolve_url("set", photo.image_set_id)
    return _confirm(request, target, what, back, then)


@page(Upload, Role.ADMIN)
def erase_upload(request: HttpRequest, upload: Upload) -> HttpResponse:
    target, what = Target(upload.study, upload=upload), "the photos that this upload added"
    back, then = resolve_url("upload-report", upload.pk), resolve_url("upload", upload.image_set_id)
    return _confirm(request, target, what, back, then)


@page(ImageSet, Role.ADMIN)
def erase_set(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    target, what = Target(image_set.study, image_set=image_set), f"the image set {image_set}"
    back, then = resolve_url("set", image_set.pk), resolve_url("study", image_set.study_id)
    return _confirm(request, target, what, back, then)


@page(Rater, Role.ADMIN)
def erase_rater(request: HttpRequest, rater: Rater) -> HttpResponse:
    people = resolve_url("people", rater.study_id)
    return _confirm(request, Target(rater.study, rater=rater), f"the rater {rater}", people, people)


@page(Study, Role.ADMIN)
def erase_study(request: HttpRequest, study: Study) -> HttpResponse:
    target, what = Target(study, is_whole_study=True), f"the whole study {study}"
    return _confirm(request, target, what, resolve_url("study", study.pk), resolve_url("studies"))
