"""What the pages share."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from django.contrib import messages
from django.forms import BaseForm
from django.http import (
    HttpRequest,
    HttpResponse,
    HttpResponseBase,
    QueryDict,
)
from django.shortcuts import redirect, render, resolve_url
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.http import require_POST

from annotator import access
from ratings.errors import GreycardError
from ratings.models import Photo, Role, Study
from ratings.models.photos import PhotoQuerySet
from ratings.reading.matching import match_names

View = Callable[..., HttpResponseBase]


def page(model: Any, role: Role = Role.RESEARCHER) -> Callable[[View], View]:
    """Hand a view the object at `pk`, if the user has the role in its study."""

    def decorate(view: View) -> View:
        @wraps(view)
        def checked(request: HttpRequest, pk: int, **route: Any) -> HttpResponseBase:
            return view(request, access.load(request, model, pk, role), **route)

        return checked

    return decorate


def action(model: Any, role: Role = Role.ADMIN) -> Callable[[View], View]:
    """A button's view. If it is refused, the user is back where they were, and is told why."""

    def decorate(view: View) -> View:
        @wraps(view)
        def attempted(request: HttpRequest, thing: Any, **route: Any) -> HttpResponseBase:
            try:
                return view(request, thing, **route)
            except GreycardError as error:
                messages.error(request, str(error))
                return go_back(request, access.study_of(thing))

        return page(model, role)(require_POST(attempted))

    return decorate


def previous_path(request: HttpRequest, study: Study) -> str:
    previous = request.headers.get("Referer", "")
    if url_has_allowed_host_and_scheme(previous, request.get_host()):
        return previous
    return resolve_url("study", study.pk)


def go_back(request: HttpRequest, study: Study) -> HttpResponse:
    return redirect(previous_path(request, study))


def show(request: HttpRequest, template: str, thing: Any, /, **context: Any) -> HttpResponse:
    """A page about a study, or a thing in one. An `ImageSet` is `image_set` there, and so on."""
    study, name = access.study_of(thing), thing._meta.verbose_name.replace(" ", "_")
    is_admin = study.role_of(request.user) == Role.ADMIN
    return render(request, template, {"study": study, name: thing, "is_admin": is_admin, **context})


def posted(request: HttpRequest) -> QueryDict | None:
    return request.POST if request.method == "POST" else None


@contextmanager
def errors_on(form: BaseForm) -> Iterator[None]:
    """Show a refusal on the form that led to it."""
    try:
        yield
    except GreycardError as error:
        form.add_error(None, str(error))


def cleaned(form: BaseForm) -> dict[str, Any]:
    """The data of a small form that has no page of its own to show errors on."""
    if not form.is_valid():
        name, errors = next(iter(form.errors.items()))
        raise GreycardError(
            f"{form[name].label}: {errors[0]}" if name in form.fields else errors[0]
        )
    return form.cleaned_data


def find_photo(photos: PhotoQuerySet, name: str) -> Photo:
    matches = match_names([name], dict(photos.with_file().values_list("pk", "name")))
    if not matches.photos:
        raise GreycardError(
            f"{'Several photos are' if matches.ambiguous else 'No photo is'} named “{name}”."
        )
    return photos.get(pk=matches.photos[name])


def jpeg_response(data: bytes) -> HttpResponse:
    return HttpResponse(data, content_type="image/jpeg")
