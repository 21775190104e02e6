from typing import Any

from django import forms
from django.forms.renderers import TemplatesSetting

from ratings import limits
from ratings.errors import GreycardError
from ratings.reading.tables import Table, read_table


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


def lines(count: int, placeholder: str = "") -> forms.Textarea:
    return forms.Textarea({"rows": count, "placeholder": placeholder})


class DaysField(forms.IntegerField):
    def __init__(self, initial: int) -> None:
        super().__init__(label="Days until it expires", min_value=1, max_value=365, initial=initial)


class TableForm(forms.Form):
    """A table, and which of its columns is which. The choices follow from the file."""

    file = forms.FileField(
        label="Table",
        help_text="CSV, tab-separated text or xlsx.",
        widget=forms.FileInput({"accept": ".csv,.tsv,.txt,.xlsx"}),
    )
    sheet = forms.CharField(required=False, help_text="Only for a workbook with several tables.")

    def read(self) -> Table:
        if not self.is_valid():
            raise GreycardError(" ".join(str(e) for errors in self.errors.values() for e in errors))
        upload: Any = self.cleaned_data["file"]
        limits.TABLE_BYTES.check(upload.size, "The table")
        return read_table(upload.read(), self.cleaned_data["sheet"] or None)
