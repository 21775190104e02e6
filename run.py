#!/usr/bin/env python3
"""Set Greycard up in .venv and start it. Needs only Python.

python3 run.py [--port 8001 ...]   start the web app; options go to `greycard serve`
python3 run.py test [...]          run the tests; options go to pytest
"""

import hashlib
import os
import platform
import shutil
import subprocess
import sys
import sysconfig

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
    if succeeds(
        PYTHON, "-c", "import sys, pip; sys.exit(not (3, 11) <= sys.version_info < (3, 15))"
    ):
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


def lacks_torch_wheel() -> str:
    """This computer, in words, if PyTorch publishes no build for it."""
    if sys.version_info >= (3, 15):
        return "Python %d.%d. Run this with Python 3.11 to 3.14" % sys.version_info[:2]
    if sys.platform == "darwin" and platform.machine() != "arm64":
        return "Intel Macs, nor for an Intel Python on a newer Mac. Use an arm64 Python, or Docker"
    if sys.platform == "darwin" and int(platform.mac_ver()[0].split(".")[0]) < 14:
        return "macOS 13 or older. Upgrade macOS, or use Docker"
    if sys.platform == "win32" and "arm" in sysconfig.get_platform():
        return "Windows on ARM. Use an x64 Python, or WSL"
    return ""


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
    if lacks_torch_wheel() and not succeeds(PYTHON, "-c", "import torch"):
        sys.exit("Greycard needs PyTorch, which has no build for " + lacks_torch_wheel() + ".")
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
