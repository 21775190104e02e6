import signal
import threading
from typing import Any

from annotator.management import base
from automation.queue import sweeper, worker


class Command(base.Command):
    help = "Keep putting lost jobs back in the queue. `serve` does this too, while it runs."

    def handle(self, *args: Any, **options: Any) -> None:
        stopping = threading.Event()
        for stop_signal in (signal.SIGINT, signal.SIGTERM):
            signal.signal(stop_signal, lambda *_: stopping.set())
        while not stopping.is_set():
            worker.surviving(sweeper.sweep)
            stopping.wait(sweeper.EVERY)
