"""An image set: its settings, its analysis, and its gallery."""

from __future__ import annotations

from dataclasses import asdict, replace
from typing import Any

from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count, F, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseBase, QueryDict
from django.shortcuts import get_object_or_404, redirect

from annotator.access import user_of
from annotator.forms.sets import SetForm
from annotator.pages.base import action, errors_on, page, posted, show
from annotator.pages.downloads import csv_response
from annotator.results.charts import ita_charts
from annotator.results.exports import tables
from automation.analysis import marking, overview, repeatability, runs
from automation.models import Analysis, Run, Sample
from automation.vision import charts, model_files
from automation.vision.settings import GREY_CARD
from ratings.models import ImageSet, Role, Round, Study

ORDERS = {
    "name": ("Name", F("photo__name").asc()),
    "light": ("Lightest first", F("ita").desc(nulls_last=True)),
    "dark": ("Darkest first", F("ita").asc(nulls_last=True)),
    "status": ("Status", F("status").asc()),
    "flags": ("Flags", F("flags").desc()),
}
_UNMARKED = Q(flags__regex=" (card_missing|chart_missing|poor_fit) ")


def chosen_run(request: HttpRequest, image_set: ImageSet) -> Run | None:
    """The run that the address asks for, else the current one."""
    wanted = request.GET.get("run", "")
    if wanted.isdecimal():
        return get_object_or_404(image_set.runs, pk=wanted)
    return runs.current_run(image_set)


def _current_run(image_set: ImageSet) -> Run:
    return get_object_or_404(image_set.runs, is_current=True)


@page(Study, Role.ADMIN)
def new_set(request: HttpRequest, study: Study) -> HttpResponse:
    form = SetForm(study, posted(request), files=request.FILES or None)
    if form.is_valid():
        with errors_on(form):
            user, data = user_of(request), form.cleaned_data
            image_set = runs.create_image_set(
                study, data["name"], form.settings(), user, data["ranges"]
            )
            return redirect("upload", image_set.pk)
    return show(request, "sets/settings.html", study, form=form)


@page(ImageSet, Role.ADMIN)
def set_settings(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    run = _current_run(image_set)
    initial = asdict(run.settings) | {"ranges": run.ranges_text, "name": image_set.name}
    form = SetForm(image_set.study, posted(request), files=request.FILES or None, initial=initial)
    if form.is_valid():
        with errors_on(form):
            user, data, settings = user_of(request), form.cleaned_data, form.settings()
            model_files.require(settings.engine)  # so that a refusal changes nothing, not the name
            runs.rename_image_set(image_set, data["name"], user)
            runs.configure(
                image_set, settings, user, data["ranges"], afresh="again" in request.POST
            )
            return redirect("set", image_set.pk)
    return show(request, "sets/settings.html", image_set.study, image_set=image_set, form=form)


@action(ImageSet)
def change_correction(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    correction = request.POST.get("correction", "")
    settings = replace(
        _current_run(image_set).settings,
        correction=correction,
        target=GREY_CARD,
        chart=charts.DEFAULT,
        reflectance=None,
    )
    runs.configure(image_set, settings, user_of(request))
    messages.success(
        request, "The correction is changed. Rounds that have opened keep their pictures."
    )
    return redirect("set", image_set.pk)


@action(ImageSet)
def retry(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    messages.success(request, f"Trying {runs.retry_failed(image_set)} again.")
    return redirect("set", image_set.pk)


@page(ImageSet)
def set_page(request: HttpRequest, image_set: ImageSet) -> HttpResponse:
    run = chosen_run(request, image_set)
    context: dict[str, Any] = {
        "image_set": image_set,
        "run": run,
        "photo_count": image_set.photos.count(),
        "has_labels": image_set.rounds.exclude(state=Round.State.DRAFT).exists(),
    }
    context["samples"] = Sample.objects.filter(matcher__image_set=image_set).only("pk")[:5]
    if run is None:
        return show(request, "sets/set.html", image_set.study, **context)
    analyses = overview.shown(run).defer("skin_mask", "backdrop_mask")
    angles = [ita for ita in analyses.values_list("ita", flat=True) if ita is not None]
    statuses = analyses.exclude(status="").values_list("status").annotate(n=Count("pk"))
    progress, advice = overview.progress(run), overview.advice(run)
    gallery = Paginator(_filtered(analyses, run, request.GET).select_related("photo"), 60)
    return show(
        request,
        "sets/set.html",
        image_set.study,
        **context,
        all_runs=image_set.runs.all(),
        progress=progress,
        advice=advice,
        to_mark=analyses.filter(_UNMARKED).order_by("photo__name").first() if advice else None,
        markable=marking.markable(run.settings),
        # While the analysis runs, this page is asked for every second.
        repeats={} if progress.waiting else repeatability.of_run(run),
        histogram=ita_charts.histogram(angles, run.ranges) if angles else None,
        statuses=sorted(statuses),
        flags=overview.flag_counts(run).most_common(),
        orders={key: label for key, (label, _) in ORDERS.items()},
        page=gallery.get_page(request.GET.get("page")),
    )


def _filtered(analyses: QuerySet[Analysis], run: Run, query: QueryDict) -> QuerySet[Analysis]:
    asked = {
        name: query.get(name, "").replace("\0", "") for name in ("type", "status", "flag", "q")
    }
    if asked["type"] in map(str, run.ranges.scale.values):
        analyses = analyses.filter(overview.has_type(run.ranges, int(asked["type"])))
    if asked["status"] == Analysis.State.FAILED:
        analyses = analyses.filter(state=Analysis.State.FAILED)
    elif asked["status"]:
        analyses = analyses.filter(status=asked["status"])
    if asked["flag"]:
        analyses = analyses.filter(overview.has_flag(run.ranges, asked["flag"]))
    if asked["q"]:
        analyses = analyses.filter(photo__name__icontains=asked["q"])
    return analyses.order_by(ORDERS.get(query.get("sort", ""), ORDERS["name"])[1], "pk")


@page(ImageSet)
def automated_csv(request: HttpRequest, image_set: ImageSet) -> HttpResponseBase:
    run = chosen_run(request, image_set)
    if run is None:
        raise Http404
    image_set.study.log(user_of(request), "exported", run=run.pk, tables=["automated"])
    return csv_response(tables.automated(run), "automated.csv")
