from django.contrib import messages
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotator import access
from annotator.forms.studies import StudyForm, StudySettingsForm
from annotator.pages.base import page, posted, show
from annotator.queries import log
from annotator.queries.home import Home
from ratings.models import Role, Study
from ratings.studies.editing import create_study, update_study


def study_list(request: HttpRequest) -> HttpResponse:
    memberships = access.user_of(request).memberships.select_related("study").order_by("-study")
    return render(request, "studies/list.html", {"memberships": memberships})


def new_study(request: HttpRequest) -> HttpResponse:
    user = access.user_of(request)
    form = StudyForm(user, posted(request))
    if form.is_valid():
        study = create_study(admin=user, **form.cleaned_data)
        return redirect("study", study.pk)
    return render(request, "studies/new.html", {"form": form})


@page(Study)
def study_page(request: HttpRequest, study: Study) -> HttpResponse:
    return show(request, "studies/study.html", study, home=Home(study))


@page(Study, Role.ADMIN)
def study_settings(request: HttpRequest, study: Study) -> HttpResponse:
    form = StudySettingsForm(
        access.user_of(request), posted(request), instance=Study.objects.get(pk=study.pk)
    )
    if form.is_valid():
        update_study(form.instance, access.user_of(request))
        messages.success(request, "The settings are saved.")
        return redirect("study-settings", study.pk)
    return show(request, "studies/settings.html", study, form=form)


@page(Study, Role.ADMIN)
def study_log(request: HttpRequest, study: Study) -> HttpResponse:
    events = Paginator(study.events.all(), 100).get_page(request.GET.get("page"))
    return show(
        request, "studies/log.html", study, page=events, entries=log.with_accounts_named(events)
    )
