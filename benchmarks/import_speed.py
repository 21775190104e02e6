"""Time and peak memory of `greycard import_images`, from its start, on distinct 480 x 600 JPEGs."""

import harness

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def measure(count: int) -> tuple[float, int]:
    with tempfile.TemporaryDirectory(prefix="greycard-") as folder:
        harness.write_photos(Path(folder, "photos"), count)
        env = {k: v for k, v in os.environ.items() if k not in ("DATABASE_URL", "REDIS_URL")}
        env["GREYCARD_DATA"] = folder
        manage = [sys.executable, str(harness.ROOT / "manage.py")]
        subprocess.run([*manage, "migrate", "-v0"], env=env, check=True)
        with Path(folder, "report.csv").open("w+") as report:
            start = time.perf_counter()
            command = [*manage, "import_images", f"{folder}/photos", "--study=speed"]
            process = subprocess.Popen(command, env=env, stdout=report)
            peak = harness.peak_until_done(process)
            seconds = time.perf_counter() - start
            report.seek(0)
            assert sum(",added,ok,," in line for line in report) == count
    return round(seconds, 1), peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--large", type=int, default=20_000)
    args = parser.parse_args()
    seconds, peak = measure(2000)
    large_seconds, large_peak = measure(args.large)
    harness.report(
        seconds=seconds,
        peak_mb=peak,
        large=args.large,
        large_seconds=large_seconds,
        large_peak_mb=large_peak,
    )


if __name__ == "__main__":
    main()
