from __future__ import annotations

from typing import Any

from django import forms
from django.contrib.auth.models import User

from annotator.forms.base import lines
from ratings.models import Study


class StudyForm(forms.ModelForm):  # type: ignore[type-arg]
    class Meta:
        model = Study
        fields = ("name", "description")
        widgets = {"description": lines(3)}  # noqa: RUF012
        help_texts = {"name": "Raters see this name, so keep cohorts and hypotheses out of it."}  # noqa: RUF012

    def __init__(self, user: User, data: Any, **options: Any) -> None:
        super().__init__(data, **options)
        self.user = user

    def clean_name(self) -> str:
        name: str = self.cleaned_data["name"]
        if name != self.instance.name and self.user.memberships.filter(study__name=name).exists():
            raise forms.ValidationError(
                "You have a study of this name already. It is under Studies."
            )
        return name


class QuestionsField(forms.CharField):
    """One question a line, with any choices after bars."""

    def prepare_value(self, value: Any) -> Any:
        if isinstance(value, list):
            return "\n".join(" | ".join([one["text"], *one["choices"]]) for one in value)
        return value

    def clean(self, value: Any) -> list[dict[str, Any]]:
        rows = (
            [part.strip() for part in line.split("|")] for line in super().clean(value).splitlines()
        )
        questions = [
            {"text": text, "choices": list(filter(None, rest))} for text, *rest in rows if text
        ]
        if len({question["text"] for question in questions}) < len(questions):
            raise forms.ValidationError("The same question is asked twice.")
        return questions


class StudySettingsForm(StudyForm):
    consent_text = forms.CharField(
        required=False,
        widget=lines(8),
        help_text="Raters must agree to this before any photo is shown. If you change it, they are"
        " asked again. Leave it empty to ask nothing.",
    )
    questions = QuestionsField(
        label="Questions for raters",
        required=False,
        widget=lines(4, "Where did you grow up? | Africa | Americas | Asia | Europe | Oceania"),
        help_text="One a line. Put any choices after it, with | between them.",
    )

    class Meta(StudyForm.Meta):
        fields = ("name", "description", "consent_text", "questions")  # type: ignore[assignment]


class RaterQuestionsForm(forms.Form):
    def __init__(self, questions: list[dict[str, Any]], data: Any) -> None:
        super().__init__(data)
        self.questions = questions
        for number, question in enumerate(questions):
            options = [(choice, choice) for choice in question["choices"]]
            field: forms.Field = forms.CharField(max_length=500)
            if options:
                choices = [*options, ("", "Prefer not to say")]
                field = forms.ChoiceField(choices=choices, widget=forms.RadioSelect)
            field.label, field.required = question["text"], False
            self.fields[f"q{number}"] = field

    def answers(self) -> dict[str, str]:
        return {q["text"]: self.cleaned_data[f"q{n}"] for n, q in enumerate(self.questions)}
