"""100 simulated raters at one rating a second each, for a minute, against `greycard serve`.

Each speaks as the desk does: an exchange every four seconds, or at once when its faces run low,
and then the new pictures. A rating's time runs from when its exchange was due until the last of
those pictures has come.
The raters share the machine with the server. They come once the workers have drawn the round's
pictures, or at once with --cold. Another run of analyses is queued throughout, unless --idle.
"""

import harness

import argparse
import os
import random
import signal
import subprocess
import sys
import time
import urllib.request
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from raters import HttpRater

if TYPE_CHECKING:
    from ratings.models import Round

READ_EVERY = 5  # seconds between a researcher's looks at the report


def sit_down(rater: HttpRater) -> list[dict[str, Any]]:
    rater.sit_down()
    hand = rater.exchange([])[1]
    for trial in hand:
        rater.request(trial["image"])
    return hand


def rate(
    rater: HttpRater, hand: list[dict[str, Any]], start: float, seconds: int
) -> tuple[list[float], list[str], int]:
    """Each rating's time, the trials that were acknowledged, and the count of errors."""
    times, acknowledged, errors = list[float](), [], 0
    fetched, waiting = {trial["token"] for trial in hand}, []
    # People are not in step, so their exchanges must not all fall in the same second.
    first, sent = start + random.random(), -random.randint(1, rater.SEND_EVERY)
    recount = random.randrange(rater.RECOUNT_EVERY)
    for second in range(seconds + rater.SEND_EVERY):
        if len(times) == seconds:
            break
        time.sleep(max(0.0, first + second - time.monotonic()))
        try:
            if second < seconds:
                waiting.append(rater.answer_to(hand.pop(0), random.randint(2, 4)))
            if second - sent < rater.SEND_EVERY and len(hand) > rater.REFILL_AT:
                continue
            outcomes, hand = rater.exchange(waiting)
            errors += len(waiting) - outcomes.count("saved")
            acknowledged += [answer["trial"] for answer in waiting]
            for trial in hand:
                if trial["token"] not in fetched:
                    fetched.add(trial["token"])
                    rater.request(trial["image"])
            if second >= recount:
                recount += rater.RECOUNT_EVERY
                rater.request(f"{rater.api}/progress/")
            sent, waiting = second, []
        except (ConnectionError, IndexError):  # an empty hand would make the run an easy one
            errors += 1
        times += [time.monotonic() - first - second] * (min(second + 1, seconds) - len(times))
    return times, acknowledged, errors


def read_reports(url: str, cookie: str, start: float, seconds: int) -> list[float]:
    times = []
    for due in np.arange(start + READ_EVERY, start + seconds, READ_EVERY):
        time.sleep(max(0.0, due - time.monotonic()))
        if (began := time.monotonic()) < start + seconds:
            request = urllib.request.Request(url, headers={"Cookie": cookie})
            with urllib.request.urlopen(request, timeout=60) as page:
                assert page.read() and page.url == url, "not signed in"
            times.append(time.monotonic() - began)
    return times


def open_round(data: Path, args: argparse.Namespace) -> tuple["Round", list[str]]:
    """A round, and the links of raters who have consented to it."""
    from annotator.services import operations, round_changes
    from ratings.models import ImageSet, Study
    from ratings.rounds.drafts import create_round
    from ratings.studies import consent, invitations

    harness.write_photos(data / "photos", args.photos)
    command = [sys.executable, str(harness.ROOT / "manage.py"), "import_images", "--study=load"]
    subprocess.run([*command, str(data / "photos")], check=True, capture_output=True)
    Study.objects.update(consent_text="I agree to rate these photos.")
    workload = {
        "ratings_per_photo": args.pool,
        "break_ties": args.break_ties,
        "most_ratings": args.most_ratings,
    }
    round = create_round(ImageSet.objects.get(), "load", None, None, colours="original", **workload)
    operations.finish(round_changes.open_for_rating([round], None))
    links = [invitations.invite_rater(round, str(n), None) for n in range(args.raters)]
    for rater in round.study.raters.all():
        consent.decide(rater, consent.Decision.GIVEN, round.study.consent_version)
    return round, [link.token for link in links]


def clock_ticks(pids: list[int]) -> np.ndarray:
    """The CPU time of some processes, what the host has taken from this machine, and all time."""
    machine = [int(ticks) for ticks in Path("/proc/stat").read_text().split()[1:9]]
    stats = [Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split() for pid in pids]
    return np.array([sum(int(s[11]) + int(s[12]) for s in stats), machine[7], sum(machine)])


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--raters", type=int, default=100)
    parser.add_argument("--seconds", type=int, default=60)
    parser.add_argument("--photos", type=int, default=2000)
    parser.add_argument("--postgres", action="store_true", help="on a PostgreSQL of its own")
    parser.add_argument("--idle", action="store_true", help="with no analysis running")
    parser.add_argument("--cold", action="store_true", help="with no picture drawn beforehand")
    parser.add_argument("--pool", type=int, metavar="N", help="N ratings a photo, not everyone's")
    parser.add_argument("--break-ties", action="store_true", help="and one more for a tie")
    parser.add_argument(
        "--most-ratings", type=int, metavar="N", help="or up to N, while they disagree"
    )
    parser.add_argument("--report", action="store_true", help="as a researcher reloads the report")
    args = parser.parse_args()
    if args.photos * (args.pool or args.raters) < args.raters * (args.seconds + 20):
        parser.error("the raters would run out of photos")
    return args


def main() -> None:
    args = arguments()
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the servers are stopped
    with ExitStack() as stack:
        database = stack.enter_context(harness.Postgres()).url if args.postgres else None
        data = stack.enter_context(harness.scratch_install(database))
        from automation.analysis import runs
        from automation.models import Analysis
        from automation.vision.settings import Settings
        from ratings.models import Rating, Rendition

        print("Importing the photos", file=sys.stderr)
        round, tokens = open_round(data, args)
        cookie, done = (
            harness.cookie_of_new_member(round.study, "researcher"),
            Analysis.objects.filter(state="done"),
        )
        with harness.Server(data / "log", *["--workers=0"] * (args.idle and args.cold)) as server:
            if not args.cold:
                print("Waiting for the workers to analyse and draw them", file=sys.stderr)
                undrawn = Rendition.objects.filter(file="")
                harness.wait_for(lambda: not undrawn.exists(), 60 + args.photos / 2, "the pictures")
            time.sleep(2)  # for the second web process
            print("Rating", file=sys.stderr)
            raters = [HttpRater(server.port, token) for token in tokens]
            web = [server.process.pid, *server.web_processes()]
            with ThreadPoolExecutor(args.raters + 1) as pool:
                hands = list(pool.map(sit_down, raters))
                start = time.monotonic() + 2
                running = pool.map(partial(rate, start=start, seconds=args.seconds), raters, hands)
                url = f"{server.url}/rounds/{round.pk}/report/"
                reports = pool.submit(read_reports, url, cookie, start, args.seconds * args.report)
                time.sleep(max(0.0, start - 1 - time.monotonic()))
                if not args.idle:
                    runs.configure(round.image_set, Settings("balance"), None)
                before, ticks = done.count(), clock_ticks(web)
                times, acknowledged, errors = zip(*running, strict=True)
                analysed, (used, stolen, passed) = done.count() - before, clock_ticks(web) - ticks
        stored = set(Rating.objects.values_list("trial__token", flat=True))
        ms = np.array(times) * 1000  # a row for each rater, a column for each second
        print("Median ms in each second:", *np.median(ms, axis=0).astype(int), file=sys.stderr)
        harness.report(
            raters=args.raters,
            p95_ms=np.percentile(ms, 95).round(),
            errors=sum(errors),
            lost=sum(token not in stored for some in acknowledged for token in some),
            median_ms=np.median(ms).round(),
            ratings=len(stored),
            web_cpu_ms_per_rating=np.round(1000 * used / os.sysconf("SC_CLK_TCK") / ms.size, 1),
            cpu_stolen_percent=np.round(100 * stolen / passed),
            analysed_meanwhile=analysed,
            still_queued=Analysis.objects.filter(state="queued").count(),
            database="postgresql" if "DATABASE_URL" in os.environ else "sqlite",
            **{"report_s": np.median(reports.result()).round(1)} if args.report else {},
        )


if __name__ == "__main__":
    main()
