import os
from typing import Any

from celery import Celery, signals

from automation.vision.engine import use_one_thread

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "annotator.settings")

app = Celery("greycard", include=["automation.queue.tasks"])
app.config_from_object("django.conf:settings", namespace="CELERY")
app.set_default()  # for the web server's other threads


@signals.worker_process_init.connect
def _prepare_process(**_: Any) -> None:
    use_one_thread()
