from django.conf import settings
from django.db import models
from django.utils import timezone


class ApiToken(models.Model):
    """Only its hash is stored, so a copy of the database gives no way in."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, related_name="api_tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(default=timezone.now)

    class Meta:
        ordering = ("id",)
