"""Rows that exist, but that nobody may see: those still being made, or being erased."""

from typing import TypeVar

from django.db import models

M = TypeVar("M", bound=models.Model)

VISIBLE = models.Q(is_hidden=False)
# The ways from a row up to one that can be hidden.
_OWNERS = ("image_set", "photo", "round", "matcher", "sample", "first", "second")


class VisibleManager(models.Manager[M]):
    """A model's default manager, so that relations such as `study.rounds` hide these rows too."""

    def get_queryset(self) -> models.QuerySet[M]:
        return super().get_queryset().filter(VISIBLE)


def is_hidden(row: models.Model) -> bool:
    """Whether a row is hidden, or belongs to one that is."""
    owners = (getattr(row, name, None) for name in _OWNERS)
    return getattr(row, "is_hidden", False) or any(is_hidden(one) for one in owners if one)
