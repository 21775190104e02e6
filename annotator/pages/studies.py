from django.contrib import messages
from django.core.paginator import Paginator
from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotator import access
from annotator.forms.studies import StudyForm, StudySettingsForm
from annotator.pages.base import page, posted, show
from annotator.results import Results, consensus
from annotator.services import log, review
from automation.analysis import overview, runs
from ratings import studies
from ratings.models import Role, Study


def study_list(request: HttpRequest) -> HttpResponse:
    memberships = access.user_of(request).memberships.select_related("study").order_by("-study")
    return render(request, "studies/list.html", {"memberships": memberships})


def new_study(request: HttpRequest) -> HttpResponse:
    form = StudyForm(posted(request))
    user = access.user_of(request)
    if form.is_valid() and user.memberships.filter(study__name=form.cleaned_data["name"]).exists():
        form.add_error("name", "You have a study of this name already. It is under Studies.")
    if form.is_valid():
        study = studies.create_study(admin=user, **form.cleaned_data)
        return redirect("study", study.pk)
    return render(request, "studies/new.html", {"form": form})


@page(Study)
def study_page(request: HttpRequest, study: Study) -> HttpResponse:
    sets = []
    for image_set in study.image_sets.annotate(count=Count("photos")).order_by("pk"):
        run = runs.current_run(image_set)
        sets.append((image_set, run, run and overview.progress(run)))
    rounds = [
        (round, round.items.to_rate().count(), consensus.ratings_of(round).fused().count())
        for round in study.rounds.annotate(raters=Count("seats")).order_by("pk")
    ]
    disputed = len(list(review.queue(Results(rounds[0][0])))) if study.is_demo and rounds else 0
    return show(request, "studies/study.html", study, sets=sets, rounds=rounds, disputed=disputed)


@page(Study, Role.ADMIN)
def study_settings(request: HttpRequest, study: Study) -> HttpResponse:
    form = StudySettingsForm(posted(request), instance=Study.objects.get(pk=study.pk))
    if form.is_valid():
        studies.update_study(form.instance, access.user_of(request))
        messages.success(request, "The settings are saved.")
        return redirect("study-settings", study.pk)
    return show(request, "studies/settings.html", study, form=form)


@page(Study, Role.ADMIN)
def study_log(request: HttpRequest, study: Study) -> HttpResponse:
    events = Paginator(study.events.all(), 100).get_page(request.GET.get("page"))
    return show(
        request, "studies/log.html", study, page=events, entries=log.with_accounts_named(events)
    )
