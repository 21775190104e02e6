"""Keeps the workers alive while `serve` runs."""

from __future__ import annotations

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from pathlib import Path

from django.conf import settings

from automation.queue import jobs, sweeper, worker

RESTART_PAUSE = 2  # seconds; a worker that cannot start must not spin

logger = logging.getLogger(__name__)


class Supervisor(threading.Thread):
    """Starts the workers, replaces those that die, and sweeps."""

    def __init__(self, workers: int) -> None:
        super().__init__(daemon=True)
        command = ["worker", "--supervised"]
        if settings.REDIS_URL and workers:  # Celery is one process that runs its own children
            self.wanted = [[*command, f"--processes={workers}"]]
        else:
            self.wanted = [command] * workers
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
    # On Windows, a read that waits on standard input hangs the loading of native libraries, as
    # they look at it too (numpy/numpy#24290). So the pipe moves to a descriptor of its own.
    pipe = os.dup(0)
    with open(os.devnull) as nothing:  # noqa: PTH123
        os.dup2(nothing.fileno(), 0)

    def watch() -> None:
        os.read(pipe, 1)
        os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()
