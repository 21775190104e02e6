from django.apps import AppConfig
from django.conf import settings


class AnnotatorConfig(AppConfig):
    name = "annotator"

    def ready(self) -> None:
        from annotator.services import registration  # it imports models, which load only now

        registration.register()
        if settings.REDIS_URL:
            from annotator import celery  # noqa: F401
