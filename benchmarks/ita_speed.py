"""Photos rated per second, from file to result, beside skin-tone-classifier on the same cores.

One photo in twenty has no face to find, and so runs the detector's retries.
The peer is GPL, so it lives in an environment of its own; --install-peer makes one.
"""

import harness

import argparse
import os
import shutil
import statistics
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from PIL import Image, ImageFilter

FACELESS = 20  # one photo in so many
PEER_FOLDER = harness.ROOT / ".venv-peer"
# Each side rates one photo to warm up, says so, waits for the start, and rates its share.
TIMED = """
import sys
{setup}
paths = sys.argv[1:]
rate(paths[0])
print(flush=True)
input()
for path in paths:
    rate(path)
print(flush=True)
"""
OURS = """
import greycard, torch
torch.set_num_threads(1)
def rate(path):
    assert greycard.rate(path, correction="grey").status in ("ok", "no_face"), path
"""
PEER = """
import cv2, stone
cv2.setNumThreads(1)
def rate(path):
    stone.process(path, image_type="color")
"""


def remove_faces(photos: list[Path]) -> None:
    """Stand-ins for profiles: a head with no features, or every third time an empty backdrop."""
    for number, path in enumerate(photos):
        image = Image.open(path).convert("RGB")
        if number % 3 == 2:
            image = image.crop((0, 0, 60, 75)).resize(image.size)
        else:
            rows, columns = np.indices((image.height, image.width))
            oval = np.hypot((columns - 256) / 108, (rows - 335) / 128) < 1
            cheek = np.median(np.asarray(image)[330:360, 185:215], (0, 1))
            shaded = cheek * (1.1 - 0.4 * ((columns - 240) / 120) ** 2)[..., None]
            blend = Image.fromarray(oval).convert("L").filter(ImageFilter.GaussianBlur(6))
            image.paste(Image.fromarray(shaded.clip(0, 255).astype(np.uint8)), mask=blend)
        image.save(path, quality=90)


def faceless_share(photos: list[Path]) -> float:
    """Of those made faceless, the share in which no face is found. Others would time too well."""
    import greycard

    return statistics.mean(greycard.rate(p, correction="grey").status == "no_face" for p in photos)


def find_peer() -> str | None:
    stone = shutil.which("stone")
    places = [os.environ.get("GREYCARD_PEER_PYTHON"), str(PEER_FOLDER / "bin" / "python")]
    for python in filter(
        None, [*places, stone and str(Path(stone).with_name("python")), sys.executable]
    ):
        check = [python, "-c", "import cv2, stone; cv2.CascadeClassifier"]
        if shutil.which(python) and subprocess.run(check, capture_output=True).returncode == 0:
            return python
    return None


def rate_of(python: str, setup: str, photos: list[Path], cores: int) -> float:
    processes = [
        subprocess.Popen(
            [python, "-c", TIMED.format(setup=setup), *map(str, photos[core::cores])],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            cwd=harness.ROOT,
            env=os.environ | {"OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"},
            bufsize=0,
        )
        for core in range(cores)
    ]
    pipes = [(p.stdin, p.stdout) for p in processes if p.stdin and p.stdout]
    for _, output in pipes:
        output.readline()
    start = time.perf_counter()
    for go, _ in pipes:
        go.write(b"\n")
    for _, output in pipes:
        output.readline()
    seconds = time.perf_counter() - start
    if any([process.wait() for process in processes]):  # noqa: C419
        sys.exit("A timed process failed.")
    return len(photos) / seconds


def command_rate(photos: list[Path], cores: int) -> float:
    """`greycard ita`, with its start-up."""
    command = [sys.executable, str(harness.ROOT / "manage.py"), "ita", str(photos[0].parent)]
    start = time.perf_counter()
    subprocess.run(
        [*command, "--correction=grey", f"--workers={cores}"], check=True, capture_output=True
    )
    return len(photos) / (time.perf_counter() - start)


def job_table_rate(data: Path, photos: list[Path], cores: int) -> tuple[float, int]:
    """Through `serve` and SQLite, with its start-up; and a worker's peak memory."""
    from automation.models import Analysis

    command = [
        sys.executable,
        str(harness.ROOT / "manage.py"),
        "import_images",
        str(photos[0].parent),
    ]
    subprocess.run(
        [*command, "--study=speed", "--correction=grey"], check=True, capture_output=True
    )
    last = Analysis.objects.filter(state="done", pk=len(photos))
    start = time.perf_counter()
    with harness.Server(data / "log", f"--workers={cores}") as server:
        while not last.exists():
            time.sleep(0.25)
        harness.wait_for(lambda: Analysis.objects.filter(state="done").count() == len(photos))
        return len(photos) / (time.perf_counter() - start), max(
            map(harness.peak_mb, server.children())
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=600)
    parser.add_argument("--cores", type=int, default=1)
    parser.add_argument("--install-peer", action="store_true")
    args = parser.parse_args()
    if args.install_peer:
        subprocess.run([sys.executable, "-m", "venv", str(PEER_FOLDER)], check=True)
        pip = [str(PEER_FOLDER / "bin" / "pip"), "install", "-q"]
        # OpenCV 5 dropped the face detector that the peer uses.
        subprocess.run([*pip, "skin-tone-classifier", "opencv-python<5"], check=True)
    peer = find_peer()
    os.sched_setaffinity(0, sorted(os.sched_getaffinity(0))[: args.cores])

    with harness.scratch_install() as data:
        photos = harness.write_photos(data / "photos", args.photos)
        faceless = photos[FACELESS // 2 :: FACELESS]
        remove_faces(faceless)
        ours, theirs = [], []
        for third in range(3):  # in turns, so that a busy spell on the machine hits both
            ours.append(rate_of(sys.executable, OURS, photos[third::3], args.cores))
            theirs += [rate_of(peer, PEER, photos[third::3], args.cores)] if peer else []
        figures = {"images_per_s": statistics.median(ours)}
        figures["faceless_percent"] = 100 * faceless_share(faceless) * len(faceless) / len(photos)
        if theirs:
            figures["peer_images_per_s"] = statistics.median(theirs)
            figures["times_peer"] = figures["images_per_s"] / figures["peer_images_per_s"]
        figures["command_images_per_s"] = command_rate(photos, args.cores)
        figures["job_images_per_s"], figures["worker_peak_mb"] = job_table_rate(
            data, photos, args.cores
        )
    harness.report(cores=args.cores, **{name: round(value, 2) for name, value in figures.items()})


if __name__ == "__main__":
    main()
