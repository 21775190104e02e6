from typing import Any

from django.core.exceptions import TooManyFilesSent
from rest_framework.response import Response
from rest_framework.views import exception_handler

from ratings.errors import GoneError, GreycardError, MissingFileError
from ratings.reading.layouts.choices import Unclear


def handle(error: Exception, context: dict[str, Any]) -> Response | None:
    if isinstance(error, TooManyFilesSent):
        return Response({"detail": "Too many files in one request. Send fewer, or a ZIP."}, 400)
    if isinstance(error, MissingFileError):
        return None  # the middleware logs its name, which a rater must not be given
    if isinstance(error, GoneError):
        return Response({"detail": str(error)}, 404)
    if isinstance(error, Unclear):
        return Response({"detail": str(error), "options": error.options}, 400)
    if isinstance(error, GreycardError):
        return Response({"detail": str(error)}, 400)
    return exception_handler(error, context)
