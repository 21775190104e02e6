#!/usr/bin/env python3
"""Set Greycard up in .venv and start it. Needs only Python.

python3 run.py [--port 8001 ...]   start the web app; options go to `greycard serve`
python3 run.py test [...]          run the tests; options go to pytest
"""

import hashlib
import os
import shutil
import subprocess
import sys

ROOT = os.path.dirname(os.path.abspath(__file__))
VENV = os.path.join(ROOT, ".venv")
PYTHON = os.path.join(VENV, *(["Scripts", "python.exe"] if os.name == "nt" else ["bin", "python"]))
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
OWN_SOURCES = ("index-url", "find-links", "no-index")


def say(text: str) -> None:
    print(text, file=sys.stderr, flush=True)


def succeeds(*command: str) -> bool:
    try:
        return subprocess.call(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) == 0
    except OSError:
        return False


def make_venv() -> None:
    if succeeds(PYTHON, "-c", "import sys, pip; sys.exit(sys.version_info < (3, 11))"):
        return
    say("Making a Python environment in .venv")
    if subprocess.call([sys.executable, "-m", "venv", "--clear", VENV], stdout=sys.stderr):
        sys.exit("Could not make .venv. On Debian or Ubuntu, install python3-venv and try again.")


def pip_install(*arguments: str) -> bool:
    command = [PYTHON, "-m", "pip", "install", "--disable-pip-version-check"]
    return subprocess.call(command + list(arguments), cwd=ROOT, stdout=sys.stderr) == 0


def wants_cpu_torch() -> bool:
    """PyPI's torch for Linux brings gigabytes of CUDA. A pip with its own sources is left alone."""
    if sys.platform != "linux" or shutil.which("nvidia-smi"):
        return False
    config = subprocess.check_output([PYTHON, "-m", "pip", "config", "list"]).decode()
    return not any(source in config for source in OWN_SOURCES)


def read(name: str) -> str:
    with open(os.path.join(ROOT, name), encoding="utf-8") as file:
        return file.read()


def install(extra: str) -> None:
    """Install, unless this checkout's requirements were installed before."""
    lists = ["pyproject.toml", "requirements.txt"]
    if extra:
        lists += ["requirements/" + name for name in sorted(os.listdir(ROOT + "/requirements"))]
    wanted = hashlib.sha256("".join([ROOT, *map(read, lists)]).encode()).hexdigest()
    stamp = os.path.join(VENV, "installed-" + (extra or "app"))
    if os.path.exists(stamp) and read(stamp) == wanted:
        return
    say("Installing what Greycard needs. The first time takes a few minutes.")
    if wants_cpu_torch():
        torch = next(
            line for line in read("requirements.txt").split() if line.startswith("torch==")
        )
        if not pip_install(
            "--retries=0", "--timeout=10", "--no-deps", "--index-url", CPU_INDEX, torch
        ):
            say("PyTorch's CPU build is out of reach, so the larger one comes from PyPI.")
    if not pip_install("--editable", ".[" + extra + "]" if extra else "."):
        sys.exit(
            "The install failed, for the reason that pip gives above. Check the network and the"
            " free disk space, then run this again."
        )
    with open(stamp, "w", encoding="utf-8") as file:
        file.write(wanted)


def main() -> None:
    if sys.version_info < (3, 11):
        sys.exit("Greycard needs Python 3.11 or newer, and this is %d.%d." % sys.version_info[:2])
    arguments = sys.argv[1:]
    testing = arguments[:1] == ["test"]
    make_venv()
    install("dev" if testing else "")
    if testing:
        os.chdir(ROOT)
        command = [PYTHON, "-m", "pytest", "--numprocesses=2", *arguments[1:]]
    else:
        command = [PYTHON, os.path.join(ROOT, "manage.py"), "serve", *arguments]
    if os.name != "nt":
        os.execv(PYTHON, command)  # so that Ctrl-C and other signals go straight to it
    sys.exit(subprocess.call(command))


if __name__ == "__main__":
    try:
        main()
    except KeyboardInterrupt:
        sys.exit(130)
