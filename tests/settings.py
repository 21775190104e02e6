"""The real settings, on a data folder of the test run's own."""

import harness

import atexit
import os
import shutil
import tempfile

_folder = os.environ["GREYCARD_DATA"] = tempfile.mkdtemp(prefix="greycard-test-")
atexit.register(shutil.rmtree, _folder, ignore_errors=True)
for _name in ("DATABASE_URL", "REDIS_URL", "GREYCARD_URL", "GREYCARD_MODELS"):
    os.environ.pop(_name, None)
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "1"  # Playwright keeps an event loop in this thread

ON_POSTGRES = os.environ.get("GREYCARD_TEST_DATABASE") == "postgres"
if ON_POSTGRES:
    os.environ["DATABASE_URL"] = f"postgres://greycard@127.0.0.1:{harness.free_port()}/postgres"

from annotator.settings import *  # noqa: E402, F403
from annotator.settings import DATABASES  # noqa: E402

# A named database, not one in memory, so that real servers can share it with the test.
DATABASES["default"]["TEST"] = {"NAME": "greycard" if ON_POSTGRES else f"{_folder}/test.sqlite3"}
_postgres = os.environ.pop("DATABASE_URL", "").replace("/postgres", "/greycard")
TEST_DATABASE_URL = _postgres or f"sqlite:///{_folder}/test.sqlite3"
PASSWORD_HASHERS = [
    "django.contrib.auth.hashers.MD5PasswordHasher",
    "django.contrib.auth.hashers.PBKDF2PasswordHasher",
]
