from django.apps import AppConfig
from django.conf import settings


class AnnotatorConfig(AppConfig):
    name = "annotator"

    def ready(self) -> None:
        from annotator.services import erasure
        from automation.queue import kinds

        kinds.REPAIRS.append(erasure.remove_doomed_files)
        if settings.REDIS_URL:
            from annotator import celery  # noqa: F401
