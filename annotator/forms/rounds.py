from __future__ import annotations

import json
from typing import Any

from django import forms
from django.core.validators import URLValidator

from annotator.forms.base import DaysField, lines
from automation.analysis import runs
from ratings import rounds
from ratings.models import ImageSet, Item, Panel, Round
from ratings.photos import metadata
from ratings.studies import endings, invitations

_LABELS = {
    "reference": "Beside the photo",
    "colours": "Photos are shown",
    "crop_to_face": "Crop to the face",
    "cover_eyes": "Cover the eyes",
    "repeat_percent": "Hidden repeats (%)",
    "pass_mark": "Pass mark for practice (%)",
    "tolerance": "Tolerance (types)",
    "break_ties": "Ask for one more rating after a tie",
    "quota": "Quota per rater",
}
_HELP = {
    "name": "Raters never see it.",
    "ratings_per_photo": "Leave empty for every rater to rate every photo.",
    "quota": "The most photos that one rater is given. Needs a number of ratings per photo.",
    "cover_eyes": "Photos in which no face is found are withheld.",
    "repeat_percent": "Photos shown a second time, to measure consistency. They never count twice.",
    "pass_mark": "0 lets everyone through. Add practice photos on the round's page.",
    "tolerance": "How far from your answer a practice or check rating may be, and still pass.",
    "instructions": "Shown before the first photo, and under Help.",
}


class RoundForm(forms.ModelForm):  # type: ignore[type-arg]
    """A round's settings; once it has opened, only those that may still change."""

    class Meta:
        model = Round
        fields = ("name", *Round.PROTOCOL, *Round.WORKLOAD)
        widgets = {"instructions": lines(3)}  # noqa: RUF012
        labels, help_texts = _LABELS, _HELP

    def __init__(self, image_set: ImageSet, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        panel: Any = self.fields["panel"]
        panel.queryset = image_set.study.panels.exclude(source=Panel.Source.COMPOSITES)
        panel.empty_label = "Composite faces (built in, Fitzpatrick only)"
        if self.instance.state != Round.State.DRAFT:
            for name in Round.PROTOCOL:
                del self.fields[name]
        elif (run := runs.current_run(image_set)) and run.settings.skin == "patch":
            self.fields["crop_to_face"].label = "Crop to the marked skin"
            self.fields["cover_eyes"].widget = forms.HiddenInput()
            self.fields["cover_eyes"].label = self.fields["cover_eyes"].help_text = ""


def group_choices(image_set: ImageSet) -> list[Any]:
    """Each metadata column's values, as choices that hold [column, value] in JSON."""
    return [
        (
            column,
            [
                (json.dumps([column, v]), f"{column}: {v or '(empty)'} ({n:,})")
                for v, n in sorted(counts.items())
            ],
        )
        for column, counts in metadata.groups(image_set).items()
    ]


class PhotosForm(forms.Form):
    where = forms.ChoiceField(label="Photos", required=False)
    sample = forms.IntegerField(
        label="Random sample",
        required=False,
        min_value=1,
        help_text="How many of them; empty for all.",
    )

    def __init__(self, image_set: ImageSet, data: Any) -> None:
        super().__init__(data)
        self.image_set = image_set
        choices: list[Any] = [("", f"All {image_set.photos.with_file().count():,} in {image_set}")]
        where: Any = self.fields["where"]
        where.choices = choices + group_choices(image_set)

    def photos(self) -> list[int]:
        where = json.loads(self.cleaned_data["where"] or "null")
        return rounds.choose_photos(self.image_set, where, self.cleaned_data["sample"])


class InviteForm(forms.Form):
    names = forms.CharField(
        label="Raters' names",
        widget=lines(3),
        help_text="One a line. Each gets a personal link. A known name keeps its link.",
    )
    days = DaysField(invitations.DAYS)


class EndingsForm(forms.Form):
    completion_url = forms.URLField(
        label="Completion URL",
        required=False,
        max_length=500,
        assume_scheme="https",
        help_text="Offered to a rater who has done all of their work, as Prolific needs.",
    )

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        for name, label in endings.LABELS.items():
            self.fields[name] = forms.CharField(label=label, required=False, max_length=500)
        self.fields["complete"].help_text = "A message, shown beside any completion URL."

    def other_endings(self) -> list[forms.BoundField]:
        return [self[name] for name in endings.LABELS]

    def clean(self) -> dict[str, Any]:
        data = self.cleaned_data
        given = {name: text for name in endings.LABELS if (text := data.pop(name, ""))}
        for name, text in given.items():
            if endings.is_url(text) and name != "complete":
                try:
                    URLValidator()(text)
                except forms.ValidationError:
                    self.add_error(name, "Give a whole URL alone, or a message.")
        return data | {"endings": given}


class OpenLinkForm(EndingsForm):
    days = DaysField(invitations.DAYS)


class KnownAnswerForm(forms.Form):
    photo = forms.CharField(label="Photo's name", widget=forms.TextInput({"list": "photo-names"}))
    role = forms.ChoiceField(
        label="Use it as",
        choices=[
            (Item.Role.PRACTICE, "Practice, with feedback"),
            (Item.Role.CHECK, "A hidden check"),
        ],
    )
    expected = forms.TypedChoiceField(label="Your answer", coerce=int)

    def __init__(self, round: Round, data: Any) -> None:
        super().__init__(data)
        expected: Any = self.fields["expected"]
        expected.choices = list(enumerate(round.rating_scale.labels, 1))
