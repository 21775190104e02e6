"""Server time per rating, in a round of 2,000 photos and in one of 100,000.

A rating is what the desk sends for it: the picture, an exchange every fourth rating and a
recount every fiftieth. The photos share one file, and half have been rated already.
"""

import harness

import statistics
import time

RATINGS = 800


def measure(size: int, ratings_per_photo: int | None, file: str) -> tuple[float, float]:
    from django.test import Client

    from annotator.services import operations, round_changes
    from ratings.models import Photo, Trial
    from ratings.rounds.drafts import create_round
    from ratings.studies import invitations
    from ratings.studies.editing import create_study

    image_set = create_study("size", None).image_sets.create(name="set")
    Photo.objects.bulk_create(
        Photo(image_set=image_set, name=str(n), file=file) for n in range(size)
    )
    protocol = {"colours": "original", "ratings_per_photo": ratings_per_photo}
    round = create_round(image_set, "size", None, None, **protocol)
    operations.finish(round_changes.open_for_rating([round], None))
    link = invitations.invite_rater(round, "rater", None)
    seat = round.seats.get()
    Trial.objects.bulk_create(
        Trial(item_id=pk, seat=seat, number=0, state="counted")
        for pk in list(round.items.values_list("pk", flat=True))[::2]
    )
    client, api = Client(HTTP_HOST="localhost"), f"/api/v1/desk/{seat.key}"
    client.get(f"/join/{link.token}/")
    times, hand, waiting = [], list[dict[str, str]](), list[dict[str, object]]()
    for number in range(RATINGS):
        start = time.perf_counter()
        if number % 4 == 0:
            reply = client.post(f"{api}/exchange/", waiting, "application/json").json()
            assert [receipt["outcome"] for receipt in reply["receipts"]] == ["saved"] * len(waiting)
            hand, waiting = reply["trials"], []
        if number % 50 == 0:
            client.get(f"{api}/progress/")
        trial = hand.pop(0)
        assert client.get(trial["image"]).status_code == 200
        waiting.append({"id": str(number), "trial": trial["token"], "value": 3})
        times.append((time.perf_counter() - start) * 1000)
    return statistics.mean(times), statistics.median(times)


def main() -> None:
    with harness.scratch_install() as data:
        from ratings.storage import files

        file = files.store("photos", harness.write_photos(data / "photos", 1)[0].read_bytes())
        figures = {}
        for name, wanted in (("everyone", None), ("pool", 3)):
            for size in (2000, 100_000):
                mean, median = measure(size, wanted, file)
                figures[f"{name}_{size}"] = {
                    "mean_ms": round(mean, 1),
                    "median_ms": round(median, 1),
                }
        harness.report(**figures)


if __name__ == "__main__":
    main()
