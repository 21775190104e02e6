from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from annotator.management import base, database
from ratings.errors import GreycardError


class Command(base.Command):
    help = "Shut an account out, in every browser, and delete its API tokens."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("name")
        parser.add_argument("--undo", action="store_true", help="let it sign in again")

    def handle(self, *args: Any, **options: Any) -> None:
        database.prepare(create=False)
        user = User.objects.filter(username=options["name"]).first()
        if user is None:
            raise GreycardError(f"There is no account “{options['name']}”.")
        user.is_active = options["undo"]
        user.save()
        if not user.is_active:
            user.api_tokens.all().delete()
        self.say(f"{user} can {'' if user.is_active else 'no longer '}sign in.")
