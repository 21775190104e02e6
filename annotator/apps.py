from django.apps import AppConfig
from django.conf import settings


class AnnotatorConfig(AppConfig):
    name = "annotator"

    def ready(self) -> None:
        if settings.REDIS_URL:
            from annotator import celery  # noqa: F401
