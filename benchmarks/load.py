"""100 simulated raters at one rating a second each, for a minute, against `greycard serve`.

A rating is its answer, its share of the top-ups, and the next picture, timed from when it was due.
The raters share the machine with the server. They come once the workers have drawn the round's
pictures, or at once with --cold. Another run of analyses is queued throughout, unless --idle.
"""

import harness

import argparse
import os
import random
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial

import numpy as np
from raters import HttpRater


def rate(rater: HttpRater, start: float, seconds: int) -> tuple[list[float], list[str], int]:
    """Each rating's time, the trials that were acknowledged, and the count of errors."""
    times, acknowledged, errors = [], [], 0
    hand, first = rater.deal(), start + random.random()
    # People are not in step, so their top-ups must not all fall in the same second.
    hand = hand[: random.randint(rater.REFILL_AT + 1, len(hand))]
    recount = random.randrange(rater.RECOUNT_EVERY)
    for second in range(seconds):
        time.sleep(max(0.0, first + second - time.monotonic()))
        try:
            if hand:
                errors += rater.answer(hand[0], 3) != "saved"
                acknowledged.append(hand.pop(0)["token"])
            if len(hand) <= rater.REFILL_AT:
                hand = rater.deal()
            rater.request(hand[0]["image"])
            if second % rater.RECOUNT_EVERY == recount:
                rater.request(f"{rater.api}/progress/")
        except ConnectionError:
            errors += 1
        times.append(time.monotonic() - first - second)
    return times, acknowledged, errors


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--photos", type=int, default=2000)
    parser.add_argument("--postgres", action="store_true", help="on a PostgreSQL of its own")
    parser.add_argument("--idle", action="store_true", help="with no analysis running")
    parser.add_argument("--cold", action="store_true", help="with no picture drawn beforehand")
    args = parser.parse_args()
    with ExitStack() as stack:
        database = stack.enter_context(harness.Postgres()).url if args.postgres else None
        data = stack.enter_context(harness.scratch_install(database))
        from automation import runs
        from automation.models import Analysis
        from automation.vision.settings import Settings
        from ratings import invitations, rounds
        from ratings.models import ImageSet, Rating, Rendition

        harness.write_photos(data / "photos", args.photos)
        command = [sys.executable, str(harness.ROOT / "manage.py"), "import_images", "--study=load"]
        subprocess.run([*command, str(data / "photos")], check=True, capture_output=True)
        round = rounds.create_round(ImageSet.objects.get(), "load", None, colours="original")
        rounds.open_round(round, None)
        tokens = [invitations.invite_rater(round, str(n), None).token for n in range(args.raters)]
        with harness.Server(data / "log", *["--workers=0"] * (args.idle and args.cold)) as server:
            while not args.cold and Rendition.objects.filter(file="").exists():
                time.sleep(1)
            time.sleep(2)  # for the second web process
            raters = [HttpRater(server.port, token) for token in tokens]
            done = Analysis.objects.filter(state="done")
            with ThreadPoolExecutor(args.raters) as pool:
                start = time.monotonic() + 5
                running = pool.map(partial(rate, start=start, seconds=args.seconds), raters)
                time.sleep(4)
                if not args.idle:
                    runs.configure(round.image_set, Settings("balance"), None)
                before = done.count()
                times, acknowledged, errors = zip(*running, strict=True)
                analysed = done.count() - before
        stored = set(Rating.objects.values_list("trial__token", flat=True))
        median, p95 = np.percentile(np.concatenate(times) * 1000, (50, 95)).round().tolist()
        harness.report(
            raters=args.raters,
            p95_ms=p95,
            errors=sum(errors),
            lost=sum(token not in stored for some in acknowledged for token in some),
            median_ms=median,
            ratings=len(stored),
            analysed_meanwhile=analysed,
            still_queued=Analysis.objects.filter(state="queued").count(),
            database="postgresql" if "DATABASE_URL" in os.environ else "sqlite",
        )


if __name__ == "__main__":
    main()
