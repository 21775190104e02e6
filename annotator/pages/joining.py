"""Where an invitation link leads, and what a study asks before the first face."""

from __future__ import annotations

import re
from typing import Any

from django.contrib.auth.decorators import login_not_required
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render

from annotator import access
from annotator.forms.studies import RaterQuestionsForm
from annotator.pages.accounts import join_as_member
from annotator.pages.base import posted
from annotator.pages.errors import notice
from ratings.desk import eligibility
from ratings.errors import GreycardError
from ratings.models import Consent, Invitation, Role, Round
from ratings.studies import consent, invitations


@login_not_required
def join(request: HttpRequest, token: str) -> HttpResponse:
    link = Invitation.objects.filter(token=token).first()
    if link is None:
        text = "It may have been cut short in copying. Ask the study's organiser for it again."
        return notice(request, "This link is not known", text, 404)
    # An expired personal link still signs in, to deliver the answers that wait in the browser.
    if link.revoked_at or (link.has_expired and link.rater is None):
        title = "This link has expired" if link.has_expired else "This link no longer works"
        return notice(request, title, "Ask the study's organiser for a new one.", 410)
    if link.role != Role.RATER:
        return join_as_member(request, link)

    # An open link needs a click, or every mail scanner that follows it would become a rater.
    # A member needs one too, as it would mark this rater as not blind.
    is_member = link.study.role_of(request.user) is not None
    if request.method != "POST" and (link.rater is None or is_member):
        context = {
            "link": link,
            "is_member": is_member,
            "earlier": access.held_link(request, link.study_id),
        }
        return render(request, "rating/join.html", context)
    if link.rater is None:
        participant = request.GET.get("PROLIFIC_PID") or request.GET.get("participant", "")
        try:
            if not re.fullmatch(r"[\w.@-]{0,100}", participant):
                raise GreycardError("The participant id in this link is not filled in properly.")
            if link.round and link.round.state == Round.State.CLOSED:
                raise GreycardError("The round has closed.")
            link = invitations.join_by_open_link(link, participant)
        except GreycardError as error:
            return notice(request, "You cannot join", str(error), 410)
    seat = eligibility.next_seat(link.rater) if link.rater else None
    if seat is None:
        return notice(request, "Nothing to rate yet", "Open this link again when you are asked to.")
    access.admit_rater(request, link)
    return redirect("desk", seat.key)


@login_not_required
def ask_consent(request: HttpRequest, key: str) -> HttpResponse:
    rater = access.load_seat(request, key).seat.rater
    if not rater.study.consent_text:
        return redirect("desk", key)
    decision, version = request.POST.get("decision"), request.POST.get("version", "")
    context: dict[str, Any] = {"study": rater.study, "key": key}
    if decision in Consent.Decision.values and version.isdecimal():
        try:
            consent.decide(rater, Consent.Decision(decision), int(version))
        except GreycardError as error:
            context["error"] = error
        else:
            return redirect("desk" if decision == Consent.Decision.GIVEN else "desk-consent", key)
    context["decision"] = rater.consent
    return render(request, "rating/consent.html", context)


@login_not_required
def ask_questions(request: HttpRequest, key: str) -> HttpResponse:
    rater = access.load_seat(request, key).seat.rater
    unanswered = rater.open_questions
    if rater.lacks_consent or not unanswered:
        return redirect("desk", key)
    form = RaterQuestionsForm(unanswered, posted(request))
    if form.is_valid():
        consent.store_answers(rater, form.answers())
        return redirect("desk", key)
    return render(request, "rating/questions.html", {"study": rater.study, "form": form})
