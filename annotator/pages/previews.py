"""Forms that show what a table was taken for before it is imported.

The browser sends the table again with each choice, so nothing waits on the server. It also submits
the form itself: a page that came back with a refusal would have lost the chosen file.
"""

from __future__ import annotations

from django.http import HttpRequest, HttpResponse


def is_preview(request: HttpRequest) -> bool:
    return "preview" in request.POST


def wants_part(request: HttpRequest) -> bool:
    """Whether to answer with the preview alone, and not with a whole page."""
    return is_preview(request) or "in_place" in request.POST


def onward(request: HttpRequest, redirect: HttpResponse) -> HttpResponse:
    """`fetch` would follow a redirect unseen, and use up the next page's messages."""
    if wants_part(request):
        return HttpResponse(status=204, headers={"Location": redirect["Location"]})
    return redirect
