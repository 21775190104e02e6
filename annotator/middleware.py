import errno
import logging
from collections.abc import Callable
from typing import Any

from django.contrib.auth.middleware import LoginRequiredMiddleware
from django.db import InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse, HttpResponseBase, JsonResponse
from django.template.loader import render_to_string

from annotator.pages.errors import not_found
from ratings.errors import GoneError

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
        """A database that is away, a full disk and a thing erased in mid-request are not bugs."""
        if isinstance(error, GoneError):
            return not_found(request, error)
        if _is_disk_full(error):
            text, status = "The server's disk is full. Free some space and try again.", 507
        elif isinstance(error, OperationalError | InterfaceError):
            text, status = "The database is not answering. Try again shortly.", 503
        else:
            return None
        logger.warning("%s (%s)", text, error)
        if request.path.startswith("/api/"):
            return JsonResponse({"detail": text}, status=status)
        # Without the request, as rendering for a user would need the database.
        page = render_to_string("notice.html", {"title": "That did not work", "text": text})
        return HttpResponse(page, status=status)


def _is_disk_full(error: Exception) -> bool:
    if isinstance(error, OperationalError):  # SQLite's words, and PostgreSQL's class of errors
        return "disk is full" in str(error) or getattr(error.__cause__, "sqlstate", "") == "53100"
    return isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT)


class SignInRequired(LoginRequiredMiddleware):
    """Every view needs an account unless it says otherwise. Those that do cost no query here."""

    def process_view(self, request: HttpRequest, view: Any, args: Any, kwargs: Any) -> Any:
        is_closed = getattr(view, "login_required", True)
        return super().process_view(request, view, args, kwargs) if is_closed else None
