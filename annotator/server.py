"""Runs the web app, and keeps its workers alive."""

from __future__ import annotations

import errno
import ipaddress
import logging
import os
import signal
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path
from typing import Any

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from waitress.server import create_server

from automation import jobs, worker
from ratings import limits
from ratings.errors import GreycardError

THREADS = 8
RESTART_PAUSE = 2  # seconds; a worker that cannot start must not spin

logger = logging.getLogger(__name__)


def listen(host: str, port: int) -> socket.socket:
    """Take the port first, so that a second start fails before it touches anything."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family, backlog=1024)
    except OverflowError:
        raise GreycardError(f"A port is a number from 0 to 65535, not {port}.") from None
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            raise GreycardError(
                f"Port {port} is in use. Stop what is using it, or add --port {port + 1}."
            ) from None
        raise GreycardError(f"Cannot listen on {host}, port {port}: {error.strerror}.") from None


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = "127.0.0.1" if ipaddress.ip_address(host).is_unspecified else host
    return settings.PUBLIC_URL or f"http://{f'[{host}]' if ':' in host else host}:{port}"


class Supervisor(threading.Thread):
    """Starts the workers, replaces any that dies, and sweeps."""

    def __init__(self, workers: int) -> None:
        super().__init__(daemon=True)
        # Celery is one process that runs its own children.
        self.count = min(workers, 1) if settings.REDIS_URL else workers
        self.command = [sys.executable, "-m", "annotator", "worker", "--supervised"]
        self.command += ["--processes", str(workers)] if settings.REDIS_URL else []
        self.processes: list[subprocess.Popen[bytes]] = []
        self.stopping = threading.Event()

    def run(self) -> None:
        next_sweep = next_start = 0.0
        while not self.stopping.is_set():
            for process in [p for p in self.processes if p.poll() is not None]:
                logger.warning(
                    "A worker ended with status %s; starting another.", process.returncode
                )
                self.processes.remove(process)
                self._release(process)
            if len(self.processes) < self.count and time.monotonic() > next_start:
                self.processes += [self._start() for _ in range(self.count - len(self.processes))]
                next_start = time.monotonic() + RESTART_PAUSE
            if time.monotonic() > next_sweep:
                worker.surviving(worker.sweep)
                next_sweep = time.monotonic() + worker.SWEEP_EVERY
            self.stopping.wait(0.25)

    def _start(self) -> subprocess.Popen[bytes]:
        # The worker watches this pipe, and ends when it closes: even if this process is killed.
        return subprocess.Popen(
            self.command,
            stdin=subprocess.PIPE,
            cwd=Path(__file__).resolve().parents[1],
            env=os.environ | {"GREYCARD_DATA": str(settings.DATA)},
            start_new_session=True,  # Ctrl-C is for this process to act on
        )

    def _release(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        process.stdin.close()
        worker.surviving(lambda: jobs.release_worker(process.pid))

    def stop(self) -> None:
        self.stopping.set()
        self.join()
        for process in self.processes:
            process.terminate()
        for process in self.processes:
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            self._release(process)


def serve(listener: socket.socket, workers: int) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    host = listener.getsockname()[0]
    if not settings.PUBLIC_URL:
        # On a local network, raters come by whatever address or name this machine has there.
        settings.ALLOWED_HOSTS.append(host if ipaddress.ip_address(host).is_loopback else "*")
    options: dict[str, Any] = {
        "sockets": [listener],
        "threads": THREADS,
        "connection_limit": 900,  # a browser keeps up to six open
        "asyncore_use_poll": True,
        "max_request_body_size": max(limits.ZIP_BYTES.value, 2 * limits.TABLE_BYTES.value),
        "url_scheme": "https" if settings.SESSION_COOKIE_SECURE else "http",
        "ident": "greycard",
    }
    server = create_server(get_wsgi_application(), **options)
    supervisor = Supervisor(workers)
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.default_int_handler)
    supervisor.start()
    try:
        server.run()
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not strand workers
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        supervisor.stop()
