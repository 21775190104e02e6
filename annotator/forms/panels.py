from __future__ import annotations

from typing import Any

from django import forms

from annotator.forms.scales import scale_choices
from ratings.models import Panel, Study


class PanelForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Panel
        fields = ("name", "scale")

    def __init__(self, study: Study, data: Any) -> None:
        super().__init__(data)
        self.fields["scale"] = forms.ChoiceField(choices=scale_choices(study))


class FromSetForm(forms.Form):
    column = forms.ChoiceField(label="Column of tones")

    def __init__(self, study: Study, data: Any) -> None:
        super().__init__(data)
        column: Any = self.fields["column"]
        self.sets = {str(one.pk): one for one in study.image_sets.all() if one.columns}
        column.choices = [
            (one.name, [(f"{key}:{name}", name) for name in one.columns])
            for key, one in self.sets.items()
        ]


class CandidateForm(forms.Form):
    """An upload. In its place, a photo of the study can be named."""

    value = forms.TypedChoiceField(label="Type", coerce=int)
    file = forms.FileField(
        label="Picture", required=False, widget=forms.FileInput({"required": True})
    )
    crop = forms.BooleanField(
        label="Crop it to the face",
        initial=True,
        required=False,
        help_text="If no face is found, it stays whole. Its colours are not corrected.",
    )
    photo = forms.CharField(required=False, widget=forms.HiddenInput)

    def __init__(self, panel: Panel, data: Any, files: Any) -> None:
        super().__init__(data, files)
        value: Any = self.fields["value"]
        value.choices = list(enumerate(panel.rating_scale.labels, 1))

    def clean(self) -> None:
        if bool(self.cleaned_data.get("file")) == bool(self.cleaned_data.get("photo")):
            raise forms.ValidationError("Upload a picture or name a photo, but not both.")
