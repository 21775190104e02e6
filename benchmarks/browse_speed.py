"""Time to filter and sort a large set, with three simulated ratings a photo, in the browser."""

import harness

import argparse
import statistics
import time

from report_speed import simulated_rounds

QUERIES = {
    "none": "view=grid",
    "name": "q=123",
    "metadata": "column=cohort&value=a",
    "subject": "subject=777",
    "label": "label=5",
    "disputed": "votes=disputed",
    "automated": "type=2&sort=dark",
    "flag": "flag=near_cut",
    "distance": "distance=2&sort=distance",
    "by_type": "view=types",
    "all_at_once": "q=1&column=cohort&value=a&votes=differ&distance=1&sort=light",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=55_000)
    args = parser.parse_args()
    with harness.scratch_install():
        from django.contrib.auth.models import User
        from django.test import Client

        from ratings.studies.editing import create_study

        study = create_study("speed", user := User.objects.create_user("reader"))
        client = Client(HTTP_HOST="localhost")
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
        (round,) = simulated_rounds(study, args.photos, 1)

        def seconds(path: str) -> float:
            times = []
            for _ in range(5):
                start = time.perf_counter()
                assert client.get(path).status_code == 200
                times.append(time.perf_counter() - start)
            return float(f"{statistics.median(times):.2f}")

        pages = {"set": f"/sets/{round.image_set_id}/", "results": f"/rounds/{round.pk}/results/"}
        harness.report(
            **{
                f"{page}_s": {name: seconds(f"{path}?{query}") for name, query in QUERIES.items()}
                for page, path in pages.items()
            },
            overview_s=seconds(pages["set"]),
            home_s=seconds(f"/studies/{study.pk}/"),
        )


if __name__ == "__main__":
    main()
