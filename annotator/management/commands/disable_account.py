from typing import Any

from django.contrib.auth.models import User
from django.core.management.base import CommandParser

from annotator.management import base, database
from annotator.services import accounts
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
        if options["undo"]:
            user.is_active = True
            user.save()
        else:
            accounts.disable(user)
        self.say(f"{user} can {'' if user.is_active else 'no longer '}sign in.")
