"""Serves the desk's two commonest requests with one query each, and without the framework.

It refuses nothing: whatever is out of the ordinary goes on to the views in `desk`.
"""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.middleware.csrf import CsrfViewMiddleware

from annotator.api.desk import DAY_MS
from annotator.sessions import RATER_LINKS
from ratings.desk import answers
from ratings.photos import renditions
from ratings.storage import files
from ratings.usual_answer import store_usual_answer_by_link
from ratings.usual_face import file_of_usual_face

_ROUTE = re.compile(r"/api/v1/desk/(\w+)/(?:answers/|faces/(\w+)\.jpg)", re.ASCII)
_SHORT = re.compile(r"[1-4]?[0-9]{2}")  # under 500 bytes, which is ample for one answer
_WORD = re.compile(r"[\w-]{1,64}", re.ASCII)


class Shortcut:
    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        route = _ROUTE.fullmatch(request.path_info)
        if route and "HTTP_AUTHORIZATION" not in request.META:
            # The view will meet the same fault, and report it. An answer is safe to store twice.
            with suppress(OperationalError, InterfaceError, OSError):
                if response := _serve(request, route[1], route[2]):
                    return response
        return self.get_response(request)


def _serve(request: HttpRequest, seat_key: str, face: str | None) -> HttpResponse | None:
    # A browser holds a link for each study, and is most likely using its newest.
    link = max(request.session.get(RATER_LINKS, {}).values(), default=None)
    if link and face and request.method == "GET":
        if file := file_of_usual_face(link, seat_key, face):
            return HttpResponse(renditions.disguise_length(files.load(file)), "image/jpeg")
    elif link and not face and request.method == "POST":
        answer = _one_plain_answer(request)
        if (
            answer
            and _csrf.passes(request)
            and store_usual_answer_by_link(link, seat_key, **vars(answer))
        ):
            return JsonResponse([vars(answers.Receipt(answer.id, "saved"))], safe=False)
    return None


def _one_plain_answer(request: HttpRequest) -> answers.Answer | None:
    """Stricter than `AnswerSerializer`, so that what passes needs no converting."""
    length = request.META.get("CONTENT_LENGTH", "")
    if request.content_type != "application/json" or not _SHORT.fullmatch(length):
        return None
    try:
        match json.loads(request.body.decode()):
            case [{"id": str(id), "trial": str(trial), "value": value} as given]:
                took, session = given.get("milliseconds", 0), given.get("session", "")
            case _:
                return None
    except ValueError:
        return None
    is_plain = (
        type(value) is type(took) is int
        and 0 <= took <= DAY_MS
        and isinstance(session, str)
        and all(map(_WORD.fullmatch, (id, trial, session or id)))
    )
    return (
        answers.Answer(id, trial, value, given.get("milliseconds"), session) if is_plain else None
    )


class _Csrf(CsrfViewMiddleware):
    def _reject(self, request: HttpRequest, reason: str) -> Any:
        return reason  # instead of drawing a page

    def passes(self, request: HttpRequest) -> bool:
        return self.process_view(request, _nothing, (), {}) is None


def _nothing(request: HttpRequest) -> HttpResponse:
    return HttpResponse()


_csrf = _Csrf(_nothing)
