"""Time to open the report and to export, and the memory that a million ratings take to export."""

import harness

import argparse
import statistics
import subprocess
import sys
import time
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

if TYPE_CHECKING:
    from ratings.models import Round, Study


def simulated_rounds(study: "Study", photos: int, count: int) -> "list[Round]":
    """Rounds of three simulated raters over one analysed set, with two photos to a subject."""
    from annotator.services import operations
    from annotator.services.importing import import_table
    from automation.analysis import runs
    from automation.models import Analysis, figures_of
    from automation.vision.result import Result
    from automation.vision.settings import Settings
    from ratings.batching import batched
    from ratings.models import Photo
    from ratings.reading.rating_tables import Columns, Ratings

    rng = np.random.default_rng(0)
    image_set = runs.create_image_set(study, str(photos), Settings("grey"), None)
    image_set.columns, image_set.subject_column = ["subject", "cohort"], "subject"
    image_set.save()
    run, tones = image_set.runs.get(), rng.normal(3.5, 1.2, photos)
    for batch in batched(range(photos)):
        made = Photo.objects.bulk_create(
            Photo(
                image_set=image_set,
                name=f"{n}.jpg",
                file="none",
                checksum=f"{n:064}",
                metadata={"subject": str(n // 2), "cohort": "ab"[n % 2]},
            )
            for n in batch
        )
        angles = (87.5 - 25 * tones[batch] + rng.normal(0, 12, len(batch))).round(2).tolist()
        Analysis.objects.bulk_create(
            Analysis(
                run=run,
                photo=photo,
                state="done",
                status="ok",
                ita=ita,
                calibrated=True,
                figures=figures_of(Result("ok", ita=ita, landmarks=((1.0, 1.0),) * 5)),
            )
            for photo, ita in zip(made, angles, strict=True)
        )
    rounds = []
    for number in range(count):
        types = np.rint(tones[:, None] + rng.normal(0, 0.6, (photos, 3))).clip(1, 6).astype(int)
        votes = {
            f"{n}.jpg": dict(zip("ABC", row, strict=True)) for n, row in enumerate(types.tolist())
        }
        table = Ratings(votes, list("ABC"), Columns(), [])
        round, operation = import_table(
            study, table, "fitzpatrick", f"{photos}-{number}", image_set, None
        )
        operations.finish(operation)
        rounds.append(round)
    return rounds


def timed_export(round: int, folder: Path) -> dict[str, float]:
    """consensus.csv and ratings.csv, each by a `greycard export` of its own."""
    start, peak = time.perf_counter(), 0
    for table in ("consensus", "ratings"):
        command = [sys.executable, str(harness.ROOT / "manage.py"), "export", str(round)]
        process = subprocess.Popen(
            [*command, f"--table={table}", f"--out={folder}"], stdout=subprocess.DEVNULL
        )
        peak = max(peak, harness.peak_until_done(process))
    return {"seconds": float(f"{time.perf_counter() - start:.1f}"), "peak_mb": peak}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--ratings", type=int, default=1_000_000, help="in the largest export")
    args = parser.parse_args()
    with harness.scratch_install() as data:
        from django.contrib.auth.models import User
        from django.test import Client

        from ratings import studies

        study = studies.create_study("speed", user := User.objects.create_user("reader"))
        client = Client(HTTP_HOST="localhost")
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        last = simulated_rounds(study, 2000, 3)[-1].pk
        figures: dict[str, object] = {}
        for name, path in (
            ("report", "report/"),
            ("consensus", "consensus.csv"),
            ("ratings", "ratings.csv"),
        ):
            times = []
            for _ in range(5):
                start = time.perf_counter()
                response = client.get(f"/rounds/{last}/{path}")
                assert response.getvalue() and response.status_code == 200
                times.append(time.perf_counter() - start)
            figures[f"{name}_s"] = round(statistics.median(times), 2)
        print(figures, file=sys.stderr)
        for ratings in (args.ratings // 4, args.ratings):
            large = simulated_rounds(study, -(-ratings // 3), 1)[0]
            figures[f"export_{ratings}"] = timed_export(large.pk, data)
        harness.report(**figures)


if __name__ == "__main__":
    main()
