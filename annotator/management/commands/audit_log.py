import json
from typing import Any

from annotator.management import base, database
from ratings.models import Event


class Command(base.Command):
    help = "Print the log of every study as CSV, erased studies included. It holds ids only."

    def handle(self, *args: Any, **options: Any) -> None:
        database.prepare(create=False)
        events = Event.objects.order_by("pk").iterator()
        self.write_csv([("at", "study", "account", "action", "detail")])
        self.write_csv(
            (
                e.at.isoformat(),
                e.study_id,
                e.actor_id,
                e.action,
                json.dumps(e.detail, sort_keys=True),
            )
            for e in events
        )
