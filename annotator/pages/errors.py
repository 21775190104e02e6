from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render


def notice(request: HttpRequest, title: str, text: str, status: int = 200) -> HttpResponse:
    return render(request, "notice.html", {"title": title, "text": text}, status=status)


@login_not_required
def csrf_failure(request: HttpRequest, reason: str = "") -> HttpResponse:
    text = "Nothing was changed. Go back, reload the page and try again. Cookies must be allowed."
    return notice(request, "That form was out of date", text, 403)


def forbidden(request: HttpRequest, exception: Exception) -> HttpResponse:
    return notice(request, "Not allowed", str(exception) or "You cannot open this page.", 403)


def not_found(request: HttpRequest, exception: Exception) -> HttpResponse:
    text = "There is no such page, or it belongs to a study that you are not a member of."
    return notice(request, "Not found", text, 404)
