from typing import Any

from django import forms

from annotator.forms.base import TableForm
from ratings.models import ImageSet, Study
from ratings.models.studies import SCALE_CHOICES


class ImportRatingsForm(TableForm):
    name = forms.CharField(
        label="Name of the new round", max_length=200, initial="Imported ratings"
    )
    scale = forms.ChoiceField(choices=SCALE_CHOICES)
    image_set: Any = forms.ModelChoiceField(
        ImageSet.objects.none(), label="Photos", required=False, empty_label="None: names only"
    )

    def __init__(self, study: Study, data: Any, files: Any) -> None:
        super().__init__(data, files)
        image_set: Any = self.fields["image_set"]
        image_set.queryset = study.image_sets.all()
