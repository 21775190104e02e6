"""Scripts for `greycard shell`, and a full disk, for the tests of real processes."""

import shutil

INVITE = """
from ratings import models
from ratings.studies import invitations
print(invitations.invite_rater(models.Round.objects.get(), "Ana", None).token)
"""


TOKEN = """
from annotator.services import accounts
from ratings.studies.members import adopt_studies
adopt_studies(user := User.objects.create_user("ada"))
print(accounts.create_token(user, "test"))
"""


def fill(disk, leaving):
    with (disk / "ballast").open("ab") as ballast:
        ballast.write(bytes(max(0, shutil.disk_usage(disk).free - leaving)))
