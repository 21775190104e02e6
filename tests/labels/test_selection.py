"""Choosing a round's photos, and weighting a stratified sample."""

from collections import Counter

import pytest
from django.urls import reverse

from automation.analysis import runs
from automation.models import Analysis
from automation.vision.settings import Settings
from ratings.errors import GreycardError
from ratings.models import Photo, Round
from tests.support import build
from tests.support.reports import report_of

ANGLES = {2: 35.0, 3: 12.0, 6: -65.0}
TYPES = [2] * 60 + [3] * 36 + [6] * 4


@pytest.fixture
def photos(study):
    """A hundred analysed photos, of which four are dark."""
    made = runs.create_image_set(study, "Skewed", Settings(correction="grey"), None)
    build.upload(made, {"first.jpg": build.face()})
    build.analyse()
    model = Analysis.objects.get()
    for number, value in enumerate(TYPES):
        photo = Photo.objects.create(
            image_set=made,
            name=f"{number}.jpg",
            file=model.photo.file,
            checksum=str(number),
            metadata={"type": str(value)},
        )
        figures = model.figures | {"ita": ANGLES[value]}
        flags = " small_face " if number < 7 else ""
        Analysis.objects.create(
            run=model.run,
            photo=photo,
            state="done",
            status="ok",
            ita=ANGLES[value],
            calibrated=True,
            figures=figures,
            flags=flags,
        )
    model.photo.delete()
    made.columns = ["type"]
    made.save()
    return made


def request_round(client, photos, **chosen):
    given = {"name": "R", "colours": "original", "photos": chosen}
    return client.post(reverse("api-rounds", args=[photos.pk]), given, "application/json")


def new_round(client, photos, **chosen):
    return Round.objects.get(pk=request_round(client, photos, **chosen).json()["id"])


def type_of(item):
    return int(item.photo.metadata["type"])


@pytest.mark.parametrize(
    ("chosen", "found"),
    [
        ({"automated_types": [3, 6]}, {3: 36, 6: 4}),
        ({"flag": "small_face"}, {2: 7}),
        ({"where": ["type", "6"]}, {6: 4}),
        ({"automated_types": [3], "sample": 5}, {3: 5}),
        ({"sample": 24, "stratified": True}, {2: 10, 3: 10, 6: 4}),
    ],
)
def test_choosing_photos(photos, as_admin, chosen, found):
    assert Counter(map(type_of, new_round(as_admin, photos, **chosen).items.all())) == found


@pytest.mark.parametrize(
    ("chosen", "cause"),
    [
        ({"automated_types": [1]}, "No photo"),
        ({"where": ["age", "3"]}, "no metadata column"),
        ({"stratified": True}, "size"),
        ({"stratified": True, "sample": 2}, "3 groups"),
        ({"sample": 101}, "more than the 100"),
        ({"disputed_in": 99999}, "no round"),
    ],
)
def test_a_choice_that_cannot_be_met_says_why(photos, as_admin, chosen, cause):
    response = request_round(as_admin, photos, **chosen)
    assert response.status_code == 400 and cause in response.text
    assert not Round.objects.exists()


def test_a_round_of_what_an_earlier_one_disputed(study, as_admin):
    first = build.opened(photos := build.bulk_set(study, 3))
    build.vote(first, {"0.png": (2, 2), "1.png": (2, 5), "2.png": (4, 4)})
    assert [
        item.photo.name for item in new_round(as_admin, photos, disputed_in=first.pk).items.all()
    ] == ["1.png"]


def test_a_stratified_sample_is_weighted_to_the_whole_set(photos, as_admin):
    round = new_round(as_admin, photos, sample=24, stratified=True)
    build.open_round(round)
    build.rate_all(build.seat(round, "Ana"), lambda trial: type_of(trial.item))
    build.rate_all(build.seat(round, "Bo"), lambda trial: min(4, type_of(trial.item)))
    weights = {row["type"]: float(row["sample_weight"]) for row in build.table(round)}
    assert weights == {"2": 6, "3": 3.6, "6": 1}

    report = report_of(round)
    figures = {f.slug: f for section in report.sections for f in section.figures}
    shares = [row[-1].split("%")[0] for row in figures["final-labels"].texts]
    assert list(map(float, shares)) == [0, 60, 36, 0, 4, 0]
    # The two differ on the dark photos alone: 4 of the sample's 24, and of the set's 100.
    assert float(report.headlines()[2][1].rstrip("%")) == 96
    assert "stratified" in " ".join(report.caveats())
    with pytest.raises(GreycardError, match="weights"):
        build.add_photos(round, list(photos.photos.values_list("pk", flat=True)))
