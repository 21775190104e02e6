"""What a new round is for. A purpose only fills in the form, and all of it can be changed."""

from __future__ import annotations

from typing import Any

from django import forms

from ratings.models import Round, Study
from ratings.models.scales import scales_of
from ratings.scales import FITZPATRICK

_EVERYONE_RATES_ALL = {
    "ratings_per_photo": "",
    "most_ratings": "",
    "quota": "",
    "repeat_percent": 0,
}
PURPOSES: dict[str, tuple[str, str, dict[str, Any]]] = {
    "label": (
        "Label a data set",
        "A few raters whom you know. Each rates every photo, unless you give a number below.",
        _EVERYONE_RATES_ALL,
    ),
    "replicate": (
        "Replicate Krishnapriya et al.",
        "Three rounds for the same raters: beside colour swatches, beside exemplar faces, and"
        " beside exemplars on corrected photos.",
        _EVERYONE_RATES_ALL,
    ),
    "crowd": (
        "Pay a crowd",
        "Strangers by one link, as on Prolific. Each rates a share, with hidden repeats.",
        {"ratings_per_photo": 3, "most_ratings": 5, "quota": 100, "repeat_percent": 5},
    ),
}


class PurposeForm(forms.Form):
    purpose = forms.ChoiceField(
        choices=[(key, key) for key in PURPOSES], initial="label", required=False
    )
    order = forms.ChoiceField(
        label="Order of the three rounds",
        choices=[
            ("paper", "The same for every rater, as published"),
            ("counterbalanced", "Counterbalanced, so that practice is not mistaken for protocol"),
        ],
        initial="paper",
        required=False,
        widget=forms.RadioSelect,
    )


def defaults(study: Study) -> dict[str, dict[str, dict[str, Any]]]:
    """For each choice of purpose and of scale, the other fields that follow from it."""
    panels = {panel.scale: panel.pk for panel in study.panels.all() if panel.is_complete}
    by_scale: dict[str, dict[str, Any]] = {}
    for key, scale in scales_of(study.pk).items():
        panel = "" if scale == FITZPATRICK else panels.get(key, "")
        reference = Round.Reference.SWATCHES if scale.has_colours else Round.Reference.NONE
        if scale == FITZPATRICK or panel:
            reference = Round.Reference.EXEMPLARS
        by_scale[key] = {"reference": reference, "panel": panel}
    return {"purpose": {key: fields for key, (*_, fields) in PURPOSES.items()}, "scale": by_scale}
