from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.core.exceptions import RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views import defaults


def notice(request: HttpRequest, title: str, text: str, status: int = 200) -> HttpResponse:
    return render(request, "notice.html", {"title": title, "text": text}, status=status)


@login_not_required
def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = "Nothing was changed. Go back, reload the page and try again. Cookies must be allowed."
    return notice(request, "That form was out of date", text, 403)


def bad_request(request: HttpRequest, exception: Exception) -> HttpResponse:
    if not isinstance(exception, RequestDataTooBig | TooManyFieldsSent | TooManyFilesSent):
        return defaults.bad_request(request, exception)
    text = (
        "The request is too large. Apart from files, it can have"
        f" {settings.DATA_UPLOAD_MAX_MEMORY_SIZE:,} bytes in"
        f" {settings.DATA_UPLOAD_MAX_NUMBER_FIELDS:,} fields. Nothing was changed."
    )
    if request.path.startswith("/api/"):
        return JsonResponse({"detail": text}, status=400)
    return notice(request, "That was too much to send", text, 400)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return notice(request, "Not allowed", str(exception) or "You cannot open this page.", 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "There is no such page, or it belongs to a study that you are not a member of."
    return notice(request, "Not found", text, 404)
