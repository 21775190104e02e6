"""How long a rater's answer waits while an admin does long work on 55,000 photos.

A simulated rater in the same study sends an answer five times a second, while each operation is
asked for through its page and followed to its end. The photos share one small file.
"""

import harness

import argparse
import random
import sys
import threading
import time
from collections.abc import Callable
from contextlib import ExitStack
from typing import TYPE_CHECKING, Any

import requests
from raters import HttpRater

if TYPE_CHECKING:
    from ratings.models import ImageSet, Round, Study

PAUSE = 0.2  # seconds between the rater's answers


class Probe(threading.Thread):
    """Rates without a break, and notes how long each exchange took."""

    def __init__(self, rater: HttpRater) -> None:
        super().__init__(daemon=True)
        self.rater, self.waits, self.errors = rater, list[float](), 0
        self.stopping = threading.Event()

    def run(self) -> None:
        hand = self.rater.deal()
        while not self.stopping.wait(PAUSE):
            started = time.monotonic()
            try:
                outcomes, hand = self.rater.exchange([self.rater.answer_to(hand[0], 3)])
                self.errors += outcomes != ["saved"]
            except ConnectionError:
                self.errors += 1
            self.waits.append(time.monotonic() - started)

    def wait_for_one_more(self) -> None:
        seen = len(self.waits)
        harness.wait_for(lambda: len(self.waits) > seen)


class Admin:
    def __init__(self, url: str, cookie: str) -> None:
        self.url, self.session, token = url, requests.Session(), "c" * 32
        name, _, value = cookie.partition("=")
        self.session.cookies.update({name: value, "greycard_csrf": token})
        self.session.headers["X-CSRFToken"] = token

    def post(self, path: str, files: Any = None, **data: object) -> None:
        self._follow(self.session.post(self.url + path, data, files=files))

    def download(self, path: str) -> None:
        self._follow(self.session.get(self.url + path, headers={"Accept": "text/html"}))

    def _follow(self, page: requests.Response) -> None:
        while "/operations/" in page.url and "<progress" in page.text:
            time.sleep(1)
            page = self.session.get(page.url)
        if not page.ok or "/sign-in/" in page.url or "note error" in page.text:
            sys.exit(f"{page.url} gave {page.status_code}:\n{page.text}")


def many_photos(study: "Study", name: str, count: int, file: str) -> "ImageSet":
    from ratings.models import Photo

    image_set = study.image_sets.create(name=name)
    photos = (
        Photo(image_set=image_set, name=f"p{n}.jpg", file=file, checksum=f"{name}{n}")
        for n in range(count)
    )
    Photo.objects.bulk_create(photos, batch_size=2000)
    return image_set


def as_if_rated_here(round: "Round") -> None:
    """An imported round is the quickest way to one with three ratings on every photo."""
    round.is_imported, round.state = False, "open"
    round.save()


def steps(
    admin: Admin, study: "Study", photos: "ImageSet", count: int
) -> dict[str, Callable[[], None]]:
    def rated() -> "Round":
        return study.rounds.get(name="Imported")

    def draft(number: int) -> int:
        return photos.rounds.filter(series__isnull=False)[number].pk

    def import_ratings() -> None:
        rows = (f"p{n}.jpg,{','.join(random.choices('234', k=3))}\n" for n in range(count))
        file = {"file": ("ratings.csv", "image,A,B,C\n" + "".join(rows))}
        options = {"name": "Imported", "scale": "fitzpatrick", "image_set": photos.pk}
        admin.post(f"/studies/{study.pk}/import/", file, **options)
        assert rated().items.count() == count
        as_if_rated_here(rated())

    def rater(name: str) -> str:
        return f"/raters/{study.raters.get(name=name).pk}"

    return {
        "import": import_ratings,
        "leave_out": lambda: admin.post(f"{rater('A')}/exclude/", reason="in doubt"),
        "put_back": lambda: admin.post(f"{rater('A')}/include/"),
        "workbook": lambda: admin.download(f"/rounds/{rated().pk}/results.xlsx"),
        "paper_rounds": lambda: admin.post(f"/sets/{photos.pk}/rounds/paper/"),
        "open_round": lambda: admin.post(f"/rounds/{draft(0)}/open/"),
        "delete_draft": lambda: admin.post(f"/rounds/{draft(2)}/delete/"),
        "erase_rater": lambda: admin.post(f"{rater('C')}/erase/", confirm="erase"),
        "erase_set": lambda: admin.post(f"/sets/{photos.pk}/erase/", confirm="erase"),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--photos", type=int, default=55_000)
    parser.add_argument("--postgres", action="store_true", help="on a PostgreSQL of its own")
    args = parser.parse_args()
    with ExitStack() as stack:
        database = stack.enter_context(harness.Postgres()).url if args.postgres else None
        data = stack.enter_context(harness.scratch_install(database))
        from annotator.services import operations, round_changes
        from ratings.models import Photo, Rating
        from ratings.rounds.drafts import create_round
        from ratings.storage import files
        from ratings.studies import invitations
        from ratings.studies.editing import create_study

        study = create_study("long work", None)
        jpeg = harness.write_photos(data / "photos", 1)[0].read_bytes()
        photos = many_photos(study, "large", args.photos, files.store("photos", jpeg))
        small = many_photos(study, "small", 5000, files.store("photos", jpeg))
        round = create_round(small, "probe", None, colours="original")
        operations.finish(round_changes.open_for_rating([round], None))
        link = invitations.invite_rater(round, "probe", None)
        server = stack.enter_context(harness.Server(data / "log"))
        admin = Admin(server.url, harness.cookie_of_new_member(study, "admin"))
        probe = Probe(HttpRater(server.port, link.token))
        probe.start()
        figures = {}
        for name, step in steps(admin, study, photos, args.photos).items():
            first, started = len(probe.waits), time.monotonic()
            step()
            took = time.monotonic() - started
            probe.wait_for_one_more()
            figures[name] = {
                "seconds": float(f"{took:.1f}"),
                "longest_wait_s": float(f"{max(probe.waits[first:]):.2f}"),
            }
            print(name, figures[name], file=sys.stderr)
        probe.stopping.set()
        probe.join()
        assert Photo.with_hidden.count() == 5000
        harness.report(
            photos=args.photos,
            longest_wait_s=float(f"{max(probe.waits):.2f}"),
            errors=probe.errors,
            lost=len(probe.waits) - Rating.objects.count(),
            database="postgresql" if args.postgres else "sqlite",
            operations=figures,
        )


if __name__ == "__main__":
    main()
