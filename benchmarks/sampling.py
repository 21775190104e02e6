"""`greycard sample_pairs` at the paper's size: 36,838 embeddings of 512 values, of 8,850 people.

The time and the memory are the whole command's, from reading the .npz to printing the pairs.
"""

import harness

import argparse
import subprocess
import sys
import time

import numpy as np


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=36_838)
    args = parser.parse_args()
    rng, people = np.random.default_rng(0), args.photos * 8850 // 36_838
    subjects = np.concatenate([np.arange(people), rng.integers(0, people, args.photos - people)])
    vectors = rng.standard_normal((people, 512), np.float32)[subjects]
    vectors += 0.8 * rng.standard_normal(vectors.shape, np.float32)
    names = [f"{subject:06}_{number}M30.JPG" for number, subject in enumerate(subjects)]
    with harness.scratch_install() as data:
        from automation.models import Sample
        from ratings.models import Photo
        from ratings.studies.editing import create_study

        image_set = create_study("sampling", None).image_sets.create(name="set")
        Photo.objects.bulk_create(Photo(image_set=image_set, name=name) for name in names)
        np.savez(data / "embeddings.npz", names=names, embeddings=vectors)
        command = [sys.executable, str(harness.ROOT / "manage.py"), "sample_pairs"]
        start = time.perf_counter()
        process = subprocess.Popen(
            [*command, f"--embeddings={data}/embeddings.npz"], stdout=subprocess.DEVNULL
        )
        peak = harness.peak_until_done(process)
        seconds, summary = time.perf_counter() - start, Sample.objects.get().summary or {}
        harness.report(
            seconds=round(seconds, 1), peak_mb=peak, impostor_pairs=summary["impostor_pairs"]
        )


if __name__ == "__main__":
    main()
