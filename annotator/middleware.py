import logging
from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.core.exceptions import ObjectDoesNotExist
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase

from annotator.pages.errors import not_found

POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:;"
    " connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'"
)

logger = logging.getLogger(__name__)


class Protect:
    """Keeps pages to this server's own content, and faces and results out of caches."""

    def __init__(self, get_response: Callable[[HttpRequest], HttpResponseBase]) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponseBase:
        response = self.get_response(request)
        response.setdefault("Content-Security-Policy", POLICY)
        response.setdefault("Cache-Control", "no-store")
        return response

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        """Neither a database that is away nor a thing erased in mid-request is a bug."""
        if isinstance(error, OperationalError | InterfaceError):
            logger.warning("The database is not answering: %s", error)
            return HttpResponse(
                "The database is not answering. Try again shortly.\n", "text/plain", 503
            )
        return not_found(request, error) if isinstance(error, ObjectDoesNotExist) else None


class SignInRequired(LoginRequiredMiddleware):
    """Every view needs an account unless it says otherwise. Those that do cost no query here."""

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> Any:
        is_closed = getattr(view, "login_required", True)
        return super().process_view(request, view, args, kwargs) if is_closed else None
