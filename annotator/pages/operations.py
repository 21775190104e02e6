"""The progress of long work."""

from __future__ import annotations

from django.contrib import messages
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, redirect, render, resolve_url

from annotator import access
from annotator.models import Operation
from annotator.services import operations
from automation.queue.jobs import live_workers
from ratings.models import Study
from ratings.storage import files

PATIENCE = 1.5  # seconds that a request works on an operation before it shows the progress


def follow(
    request: HttpRequest, operation: Operation | None, then: str, done: str = ""
) -> HttpResponse:
    """Go on to a path once an operation is done: at once, or by way of its progress page."""
    if operation and not operations.finish(operation, within=PATIENCE):
        Operation.objects.filter(pk=operation.pk).update(next_path=then)
        return redirect("operation", operation.pk)
    if done:
        messages.success(request, done)
    return redirect(then)


def _own(request: HttpRequest, pk: int) -> Operation:
    return get_object_or_404(Operation, pk=pk, actor=access.user_of(request))


def operation_page(request: HttpRequest, pk: int) -> HttpResponse:
    """It names nothing, as the study may be the thing that is being erased."""
    operation = _own(request, pk)
    context = {
        "operation": operation,
        "title": operations.KINDS[operation.kind].title,
        "has_workers": operation.state != Operation.State.QUEUED or live_workers(),
        "next_path": operation.next_path or resolve_url("studies"),
    }
    return render(request, "studies/operation.html", context)


def operation_file(request: HttpRequest, pk: int) -> HttpResponseBase:
    operation = _own(request, pk)
    if not (operation.is_finished and operation.file and "name" in operation.arguments):
        raise Http404
    access.load(request, Study, operation.study_id or 0)
    name = operation.arguments["name"]
    return FileResponse(files.open_file(operation.file), as_attachment=True, filename=name)
