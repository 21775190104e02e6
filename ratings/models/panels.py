from __future__ import annotations

from django.db import models

from ratings.models.photos import Photo
from ratings.models.scales import find_scale
from ratings.models.studies import Study, study_through
from ratings.scales import Scale


class Panel(models.Model):
    class Source(models.TextChoices):
        COMPOSITES = "composites", "composite faces, model-selected stand-ins chosen by ITA"
        IJBC = "ijbc", "IJB-C faces, chosen by eye"
        OWN = "own", "the study's own pictures, chosen by eye"
        LABELLED = "labelled", "a set's photos, by the tones that its metadata gives"

    study = models.ForeignKey(Study, models.CASCADE, related_name="panels")
    name = models.CharField(max_length=200)
    scale = models.CharField(max_length=40, default="fitzpatrick")  # a key of `scales_of`
    source = models.CharField(max_length=16, choices=Source, default=Source.OWN)

    class Meta:
        ordering = ("id",)

    def __str__(self) -> str:
        return self.name

    @property
    def rating_scale(self) -> Scale:
        return find_scale(self.study_id, self.scale)

    def chosen(self) -> models.QuerySet[Exemplar]:
        return self.exemplars.filter(is_chosen=True).order_by("value")

    @property
    def is_complete(self) -> bool:
        return self.chosen().count() == self.rating_scale.size

    @property
    def is_frozen(self) -> bool:
        return self.source == self.Source.COMPOSITES or self.rounds.exclude(state="draft").exists()


class Exemplar(models.Model):
    """A face offered for one type of a panel; one of each type is chosen."""

    panel = models.ForeignKey(Panel, models.CASCADE, related_name="exemplars")
    value = models.PositiveSmallIntegerField()
    is_chosen = models.BooleanField(default=False)
    file = models.CharField(max_length=200)
    origin = models.TextField()  # where it came from, in words
    checksum = models.CharField(max_length=64)  # of the file that it was cut from
    photo = models.ForeignKey(Photo, models.PROTECT, null=True, related_name="exemplars")
    study = study_through("panel")

    class Meta:
        ordering = ("id",)
        constraints = (
            models.UniqueConstraint(
                fields=("panel", "value"),
                condition=models.Q(is_chosen=True),
                name="one_exemplar_a_type",
            ),
        )
