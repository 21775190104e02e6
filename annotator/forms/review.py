from __future__ import annotations

from django import forms

from annotator.forms.base import DAYS
from ratings.models import Round


class ReviewSettingsForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Round
        fields = Round.REVIEW
        labels = {  # noqa: RUF012
            "review_shows_votes": "Show the votes before the decision",
            "review_shows_machine": "Show the automated rating before the decision",
            "review_machine_gap": "Also review photos this many types from the machine",
            "review_people": "Also review people whose photos got different labels",
        }
        help_texts = {"review_machine_gap": "Leave it empty to go by the votes alone."}  # noqa: RUF012


class ExpertForm(forms.Form):
    name = forms.CharField(
        label="The expert's name", max_length=200, help_text="It goes with each of their decisions."
    )
    days = DAYS
