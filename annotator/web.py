"""Waitress, set up so that many raters at once do not slow each other down."""

from __future__ import annotations

import gc
import math
import re
import socket
import threading
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.db import connection
from waitress.channel import HTTPChannel
from waitress.server import create_server
from waitress.task import ThreadedTaskDispatcher

from ratings import limits

THREADS = 4  # besides the desk's own
STUCK = 1.0  # seconds on one request, after which the desk's others go to the pool

_QUICK = re.compile(r"/api/v1/desk/[^/]+/(answers|trials)/")
_QUICK_OR_FACE = re.compile(r"/api/v1/desk/[^/]+/(answers|trials|faces)/")


class Lanes(ThreadedTaskDispatcher):
    """Gives the desk's requests one thread of their own, and all others a pool.

    They are short and many. On several threads they spend more time handing the interpreter
    round than working, and in a pool they would wait behind uploads and reports.
    """

    def __init__(self) -> None:
        super().__init__()
        self.set_thread_count(THREADS)
        self.desk: SimpleQueue[Any] = SimpleQueue()
        self.busy_since = math.inf
        # A picture that comes from S3 is mostly waiting, which the pool is better at.
        self.quick = _QUICK if "S3" in settings.STORAGES["default"]["BACKEND"] else _QUICK_OR_FACE
        for loop in (self._serve_desk, self._watch_desk):
            threading.Thread(target=loop, daemon=True).start()

    def add_task(self, task: Any) -> None:
        path = getattr(task.requests[0], "path", "")  # a malformed request has none
        if self.quick.match(path):
            self.desk.put(task)
        else:
            super().add_task(task)

    def _serve_desk(self) -> None:
        # The desk sends a failed request again, so it can do without a test query before each.
        connection.settings_dict = connection.settings_dict | {"CONN_HEALTH_CHECKS": False}
        while True:
            self.busy_since = math.inf
            task = self.desk.get()
            self.busy_since = time.monotonic()
            try:
                task.service()
            except Exception:
                self.logger.exception("A desk request could not be served")

    def _watch_desk(self) -> None:
        while True:
            time.sleep(STUCK / 5)
            with suppress(Empty):
                while time.monotonic() - self.busy_since > STUCK:
                    super().add_task(self.desk.get_nowait())


class _Channel(HTTPChannel):
    def handle_write(self) -> None:
        # Waitress only tries this lock, and so spins for as long as a thread is sending.
        with self.outbuf_lock:
            super().handle_write()


def create(listener: socket.socket) -> Any:
    application = get_wsgi_application()
    server: Any = create_server(
        application,
        _dispatcher=Lanes(),
        sockets=[listener],
        connection_limit=900,  # a browser keeps up to six open
        asyncore_use_poll=True,
        max_request_body_size=max(limits.ZIP_BYTES.value, 2 * limits.TABLE_BYTES.value),
        url_scheme="https" if settings.SESSION_COOKIE_SECURE else "http",
        ident="greycard",
    )
    server.channel_class = _Channel
    gc.freeze()  # or each full collection walks all of Django while raters wait
    return server
