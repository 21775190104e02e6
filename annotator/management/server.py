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

from django.conf import settings

from annotator import web
from automation.queue import jobs, sweeper, worker
from ratings.errors import GreycardError

# Linux spreads connections evenly over sockets that share a port. On one socket, whichever
# process is idle takes them all, and keeps them.
CAN_SHARE = sys.platform == "linux"
RESTART_PAUSE = 2  # seconds; a worker that cannot start must not spin

logger = logging.getLogger(__name__)


def listen(host: str, port: int, *, beside: bool = False) -> socket.socket:
    """Take the port, or with `beside` join the process that has it."""
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        if not beside:  # alone first, so that a second start fails instead of sharing the port
            socket.create_server((host, port), family=family).close()
        return socket.create_server((host, port), family=family, backlog=1024, reuse_port=CAN_SHARE)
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
    """Starts the workers and any further web processes, replaces those that die, and sweeps."""

    def __init__(self, listener: socket.socket, web_processes: int, workers: int) -> None:
        super().__init__(daemon=True)
        host, port = listener.getsockname()[:2]
        beside = ["serve", "--beside", f"--host={host}", f"--port={port}"]
        self.wanted = [beside] * (web_processes - 1 if CAN_SHARE else 0)
        if settings.REDIS_URL and workers:  # Celery is one process that runs its own children
            self.wanted.append(["worker", "--supervised", f"--processes={workers}"])
        else:
            self.wanted += [["worker", "--supervised"]] * workers
        self.processes: dict[int, subprocess.Popen[bytes]] = {}
        self.stopping = threading.Event()

    def run(self) -> None:
        next_sweep = next_start = 0.0
        while not self.stopping.is_set():
            for place, process in list(self.processes.items()):
                if process.poll() is not None:
                    logger.warning(
                        "A process ended with status %s; starting another.", process.returncode
                    )
                    self._release(self.processes.pop(place))
            if len(self.processes) < len(self.wanted) and time.monotonic() > next_start:
                for place in set(range(len(self.wanted))) - self.processes.keys():
                    self.processes[place] = self._start(self.wanted[place])
                next_start = time.monotonic() + RESTART_PAUSE
            if time.monotonic() > next_sweep:
                worker.surviving(sweeper.sweep)
                next_sweep = time.monotonic() + sweeper.EVERY
            self.stopping.wait(0.25)

    def _start(self, arguments: list[str]) -> subprocess.Popen[bytes]:
        return subprocess.Popen(
            [sys.executable, "-m", "annotator", *arguments],
            stdin=subprocess.PIPE,  # see `end_with_supervisor`
            cwd=Path(__file__).resolve().parents[2],
            env=os.environ | {"GREYCARD_DATA": str(settings.DATA)},
            # Ctrl-C is for this process to act on. A new session would do that too, but Linux
            # then gives it a CPU share of its own, whatever its niceness.
            process_group=0 if os.name == "posix" else None,
        )

    def _release(self, process: subprocess.Popen[bytes]) -> None:
        assert process.stdin
        process.stdin.close()
        worker.surviving(lambda: jobs.release_worker(process.pid))

    def stop(self) -> None:
        self.stopping.set()
        self.join()
        for process in self.processes.values():
            process.terminate()
        for process in self.processes.values():
            try:
                process.wait(15)
            except subprocess.TimeoutExpired:
                process.kill()
                process.wait()
            self._release(process)


def end_with_supervisor() -> None:
    """In a child: stop when the supervisor's pipe closes, as it does even if that is killed."""

    def watch() -> None:
        os.read(sys.stdin.fileno(), 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def serve(listener: socket.socket, supervisor: Supervisor | None) -> None:
    """Serve until Ctrl-C or SIGTERM."""
    host = listener.getsockname()[0]
    if not settings.PUBLIC_URL:
        # On a local network, raters come by whatever address or name this machine has there.
        settings.ALLOWED_HOSTS.append(host if ipaddress.ip_address(host).is_loopback else "*")
    server = web.create(listener)
    for stop_signal in (signal.SIGINT, signal.SIGTERM):
        signal.signal(stop_signal, signal.default_int_handler)
    if supervisor:
        supervisor.start()
    try:
        server.run()
    finally:
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # a second Ctrl-C must not strand workers
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        if supervisor:
            supervisor.stop()
