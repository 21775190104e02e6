from __future__ import annotations

from typing import Any

from django import forms

from automation.analysis import runs
from automation.vision.ranges import NAMED, Ranges
from automation.vision.settings import GREY_CARD, Settings
from ratings.errors import GreycardError
from ratings.models import Study

BACKDROPS = (
    ("grey", "A known grey, such as the 18% grey of mugshots. Corrects colour cast and exposure."),
    ("balance", "Plain white or grey, of unknown brightness. Corrects colour cast only."),
    ("none", "Anything else, or mixed. Colours stay as they are."),
)
FACES = (
    ("detect", "Find the face in each photo"),
    ("cropped", "Each photo is already cropped to one face"),
    ("boxes", "Use the face boxes in the metadata"),
)
ENGINES = (
    ("builtin", "Built-in: fast, and needs no download"),
    ("published", "Published: DeepLab V3 and the CelebAMask-HQ BiSeNet"),
)


class SetForm(forms.Form):
    name = forms.CharField(max_length=200, help_text="Raters never see it.")
    correction = forms.ChoiceField(
        label="What is behind the faces?", choices=BACKDROPS, widget=forms.RadioSelect
    )
    target = forms.IntegerField(
        label="The known grey's level",
        initial=GREY_CARD,
        min_value=1,
        max_value=254,
        help_text="What the backdrop should read in sRGB. 18% grey is 119.",
    )
    faces = forms.ChoiceField(choices=FACES, initial="detect")
    engine = forms.ChoiceField(choices=ENGINES, initial="builtin")
    ranges = forms.CharField(
        label="ITA ranges",
        initial="paper",
        max_length=200,
        help_text=f"{', '.join(NAMED)}, or your own cuts from light to dark: 5 for Fitzpatrick, 9"
        " for Monk. Changing them measures nothing again.",
    )
    strict = forms.BooleanField(
        label="Strict replication",
        required=False,
        help_text="No detection retries, and no fallback where the Cb/Cr gate rejects the skin.",
    )

    def __init__(self, study: Study, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        self.study = study
        if saved := ", ".join(study.saved_cuts.values_list("name", flat=True)):
            self.fields["ranges"].help_text += f" Saved in this study: {saved}."

    def clean_ranges(self) -> Ranges:
        try:
            return runs.find_ranges(self.study, self.cleaned_data["ranges"])
        except GreycardError as error:
            raise forms.ValidationError(str(error)) from error

    def settings(self) -> Settings:
        data: dict[str, Any] = self.cleaned_data
        target = data["target"] if data["correction"] == "grey" else GREY_CARD
        return Settings(data["correction"], target, data["engine"], data["faces"], data["strict"])
