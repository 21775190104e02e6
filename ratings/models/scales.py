from __future__ import annotations

from django.db import models

from ratings.errors import GreycardError
from ratings.models.studies import Study
from ratings.scales import SCALES, Scale, own_scale


class OwnScale(models.Model):
    """A scale that a study has defined. Rounds, panels and cuts name it by its key."""

    study = models.ForeignKey(Study, models.CASCADE, related_name="scales")
    key = models.CharField(max_length=40)  # never changed
    name = models.CharField(max_length=100)
    labels = models.JSONField()  # light to dark
    swatches = models.JSONField(default=list)  # one for each step, or none

    class Meta:
        ordering = ("id",)
        constraints = (models.UniqueConstraint(fields=("study", "key"), name="one_scale_a_key"),)

    def __str__(self) -> str:
        return self.name

    @property
    def scale(self) -> Scale:
        return own_scale(self.key, self.name, self.labels, self.swatches)

    @property
    def is_frozen(self) -> bool:
        """Once it is used, a change would alter what stored numbers mean."""
        users = (self.study.rounds, self.study.panels)
        return any(rows.filter(scale=self.key).exists() for rows in users)


def scales_of(study: int) -> dict[str, Scale]:
    """Those that a study can use, by key."""
    return SCALES | {own.key: own.scale for own in OwnScale.objects.filter(study=study)}


def find_scale(study: int, key: str) -> Scale:
    if key in SCALES:
        return SCALES[key]
    scales = scales_of(study)
    if key not in scales:
        raise GreycardError(f"The study has no scale “{key}”. It has {', '.join(scales)}.")
    return scales[key]
