from __future__ import annotations

from typing import Any

from django import forms

from ratings.models import Panel
from ratings.scales import SCALES


class PanelForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Panel
        fields = ("name", "scale")


class CandidateForm(forms.Form):
    value = forms.TypedChoiceField(label="Type", coerce=int)
    file = forms.FileField(label="Upload a picture", required=False)
    photo = forms.CharField(
        label="Or name a photo of this study",
        required=False,
        widget=forms.TextInput({"list": "photo-names"}),
        help_text="It is cropped to the face, in its set's corrected colours. A round that uses"
        " this panel does not rate it.",
    )

    def __init__(self, panel: Panel, data: Any, files: Any) -> None:
        super().__init__(data, files)
        value: Any = self.fields["value"]
        value.choices = list(enumerate(SCALES[panel.scale].labels, 1))

    def clean(self) -> None:
        if bool(self.cleaned_data.get("file")) == bool(self.cleaned_data.get("photo")):
            raise forms.ValidationError("Upload a picture or name a photo, but not both.")
