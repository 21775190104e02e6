import json
from typing import Any

from annotator.management import base, database
from annotator.queries import log
from ratings.models import Event


class Command(base.Command):
    help = "Print the log of every study as CSV, erased studies included. It names only accounts."

    def handle(self, *args: Any, **options: Any) -> None:
        database.prepare(create=False)
        events = Event.objects.order_by("pk").iterator()
        self.write_csv(
            [("at", "study", "account", "action", "detail", "account_name", "user_name")]
        )
        self.write_csv(
            (
                event.at.isoformat(),
                event.study_id,
                event.actor_id,
                event.action,
                json.dumps(event.detail, sort_keys=True),
                actor,
                accounts.get("user"),
            )
            for event, actor, accounts in log.with_accounts_named(events)
        )
