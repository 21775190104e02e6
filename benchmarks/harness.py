"""What the benchmarks share. The tests start their servers with it too."""

from __future__ import annotations

import importlib.util
import json
import os
import re
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from playwright.sync_api import Browser, Page

    from ratings.models import Study

ROOT = Path(__file__).resolve().parents[1]
LONDON = Path(os.environ.get("GREYCARD_TEST_DATA", ROOT.parent / "shared" / "data")) / "london"
T = TypeVar("T")


sys.path.insert(0, str(ROOT))


def _start_again_in_venv() -> None:
    """For a benchmark that was started by a Python which lacks Greycard's packages."""
    import run

    if Path(sys.prefix) == Path(run.VENV) or not Path(run.PYTHON).exists():
        sys.exit("The benchmarks need the test packages. Run python3 run.py test first.")
    sys.exit(subprocess.call([run.PYTHON, *sys.argv]))


_script = Path(sys.argv[0]).resolve()
_is_benchmark = _script.is_file() and _script.parent == ROOT / "benchmarks"
if _is_benchmark and not all(map(importlib.util.find_spec, ("axes", "playwright"))):
    _start_again_in_venv()


def report(**figures: object) -> None:
    print(json.dumps(figures))


def wait_for(condition: Callable[[], T], seconds: float = 60, what: str = "a condition") -> T:
    deadline = time.monotonic() + seconds
    while not (outcome := condition()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"Gave up waiting for {what} after {seconds} s.")
        time.sleep(0.05)
    return outcome


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return int(listener.getsockname()[1])


def peak_mb(pid: int | str = "self") -> int:
    """The most memory that a running process has had resident. Linux only."""
    found = re.search(r"VmHWM:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())
    return round(int(found[1]) * 1.024 / 1000) if found else 0


def peak_until_done(process: subprocess.Popen[bytes]) -> int:
    peak = 0
    while process.poll() is None:
        peak = max(peak, peak_mb(process.pid))
        time.sleep(0.05)
    if process.returncode:
        sys.exit(f"{process.args!r} failed.")
    return peak


def write_photos(folder: Path, count: int) -> list[Path]:
    """Distinct 480 x 600 JPEGs: of the London training photos if there, else of the demo's."""
    from PIL import Image

    demo = sorted((ROOT / "annotator" / "demo_photos").glob("*.jpg"))
    sources = sorted((LONDON / "train").glob("*.jpg")) or demo
    folder.mkdir(parents=True, exist_ok=True)
    paths = [folder / f"{number:06}.jpg" for number in range(count)]
    for start, source in enumerate(sources[:count]):
        image = Image.open(source).resize((675, 675) if source not in demo else (580, 700))
        for turn, path in enumerate(paths[start :: len(sources)]):
            left, top = (image.width - 480) // 2 + turn % 40 - 20, 20 + turn // 40
            output = BytesIO()
            image.crop((left, top, left + 480, top + 600)).save(output, "JPEG", quality=90)
            path.write_bytes(output.getvalue())
    return paths


@contextmanager
def scratch_install(url: str | None = None) -> Iterator[Path]:
    """Set Django up in this process, on an empty data folder that is deleted afterwards."""
    import django

    with tempfile.TemporaryDirectory(prefix="greycard-") as folder:
        for name in ("DATABASE_URL", "REDIS_URL", "GREYCARD_URL"):
            os.environ.pop(name, None)
        os.environ |= {"GREYCARD_DATA": folder, "DJANGO_SETTINGS_MODULE": "annotator.settings"}
        os.environ |= {"DATABASE_URL": url} if url else {}
        django.setup()
        from annotator.management import database

        database.prepare()
        yield Path(folder)


def cookie_of_new_member(study: Study, role: str) -> str:
    from django.contrib.auth.models import User
    from django.test import Client

    user, client = User.objects.create_user(role), Client()
    study.members.create(user=user, role=role)
    client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return f"greycard_session={client.cookies['greycard_session'].value}"


class Server:
    """`greycard serve` in a process of its own."""

    def __init__(self, log: Path, *options: str, env: Mapping[str, str] | None = None) -> None:
        self.log, self.port, self.env = log, free_port(), os.environ | dict(env or {})
        self.env.pop("DJANGO_SETTINGS_MODULE", None)
        self.url = f"http://127.0.0.1:{self.port}"
        self.command = [sys.executable, str(ROOT / "manage.py"), "serve", f"--port={self.port}"]
        self.command += options

    def start(self) -> Server:
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=self.env, stdout=log, stderr=log)
        wait_for(self._answers, what="the server")
        return self

    def _answers(self) -> bool:
        if self.process.poll() is not None:
            raise RuntimeError(f"The server ended:\n{self.log.read_text()}")
        try:
            urllib.request.urlopen(f"{self.url}/health/", timeout=30).close()
        except OSError:
            return False
        return True

    def stop(self, how: int = signal.SIGINT) -> int:
        self.process.send_signal(how)
        return self.process.wait(60)

    def children(self, word: str = "worker") -> list[int]:
        """The child processes that have a word among their arguments."""
        lists = Path(f"/proc/{self.process.pid}/task").glob("*/children")
        pids = [int(pid) for listing in lists for pid in listing.read_text().split()]
        found = []
        for pid in pids:
            with suppress(OSError):  # it has ended meanwhile
                if f"\0{word}\0" in Path(f"/proc/{pid}/cmdline").read_text():
                    found.append(pid)
        return found

    def web_processes(self) -> list[int]:
        return self.children("--multiprocessing-fork")

    def __enter__(self) -> Server:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()


class Postgres:
    """A PostgreSQL cluster of its own, on a loopback port."""

    def __init__(self, port: int | None = None, settings: str = "") -> None:
        self.port, self.settings = port or free_port(), settings
        self.url = f"postgres://greycard@127.0.0.1:{self.port}/postgres"

    @staticmethod
    def programs() -> Path | None:
        found = [
            *map(str, Path("/usr/lib/postgresql").glob("*/bin/initdb")),
            shutil.which("initdb"),
        ]
        return next((Path(initdb).resolve().parent for initdb in found if initdb), None)

    def _run(self, program: str, *arguments: str) -> None:
        user = "nobody" if os.geteuid() == 0 else None  # PostgreSQL refuses to run as root
        command = [f"{self.programs()}/{program}", "-D", "data", *arguments]
        subprocess.run(command, user=user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)

    def start(self) -> None:
        options = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1 {self.settings}"
        self._run("pg_ctl", "-w", "-l", "log", "-o", options, "start")

    def stop(self) -> None:
        """Without a clean shutdown, as in a crash."""
        self._run("pg_ctl", "-w", "-m", "immediate", "stop")

    def __enter__(self) -> Postgres:
        self.folder = tempfile.mkdtemp(prefix="greycard-postgres-")
        if os.geteuid() == 0:
            shutil.chown(self.folder, "nobody")
        self._run("initdb", "-U", "greycard", "-A", "trust", "-E", "UTF8", "--no-locale", "-N")
        self.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()
        shutil.rmtree(self.folder)


def find_chromium() -> str | None:
    names = (os.environ.get("GREYCARD_CHROMIUM"), "chromium", "chromium-browser", "google-chrome")
    return next(filter(None, map(shutil.which, filter(None, names))), None)


@contextmanager
def chromium(*arguments: str) -> Iterator[Browser]:
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        options: dict[str, Any] = {
            "executable_path": find_chromium(),
            "args": ["--disable-quic", *arguments],
        }
        yield playwright.chromium.launch(**options)


def pass_display_check(page: Page) -> None:
    for answer in ("All of them", "They are off", "Lamps"):
        page.get_by_label(answer).check()
    page.get_by_role("button", name="Start rating").click()
    page.wait_for_selector("#check", state="hidden")
