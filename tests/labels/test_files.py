"""A set's files of labels."""

import io
import zipfile

import pytest
from django.core.management import call_command
from django.urls import reverse

from ratings.scales import UNUSABLE
from tests.support import build


@pytest.fixture
def photos(study):
    made = build.bulk_set(study, 4)
    build.describe(made, "image,subject\n0.png,a\n1.png,a\n2.png,b\n3.png,c\n")
    return made


def rated(photos, *votes, **settings):
    round = build.opened(photos, **settings)
    build.vote(round, {f"{number}.png": some for number, some in enumerate(votes)})
    return round


def read(client, photos, name, *columns, rounds=()):
    given = {"rounds": ",".join(str(round.pk) for round in rounds)}
    response = client.get(reverse("api-labels", args=[photos.pk, name]), given)
    rows = build.read_csv(build.body(response).decode())
    return [tuple(row[column] for column in columns) for row in rows]


def test_both_scales_come_in_one_file_with_how_each_label_was_reached(photos, as_admin):
    first = rated(photos, (2, 2), (2, 2), (3, 4), (5, 5))
    monk = rated(photos, (3, 3), (4, 4), (4, 6), (9, 9), scale="monk", reference="swatches")
    build.decide(first, "2.png", 4)
    build.decide(first, "3.png", UNUSABLE)
    build.decide(monk, "2.png", 6)
    columns = ("fitzpatrick", "fitzpatrick_decided_by", "fitzpatrick_unusable", "monk", "monk_rule")
    assert read(as_admin, photos, "labels.csv", "image", *columns) == [
        ("0.png", "2", "consensus", "false", "3", "unanimous"),
        ("1.png", "2", "consensus", "false", "4", "unanimous"),
        ("2.png", "4", "expert", "false", "6", "median"),
        ("3.png", "", "expert", "true", "9", "unanimous"),
    ]
    columns = ("subject", "photos", "fitzpatrick", "monk", "monk_needs_review")
    assert read(as_admin, photos, "subject-labels.csv", *columns) == [
        ("a", "2", "2", "", "true"),
        ("b", "1", "4", "6", "false"),
        ("c", "1", "", "9", "false"),
    ]


def test_of_two_rounds_an_expert_comes_first_and_then_the_later(photos, as_admin):
    first, second = (rated(photos, *[[value]] * 4) for value in (2, 3))
    build.decide(first, "1.png", 6)
    for rounds, expected in (((), "3633"), ([first], "2622"), ([second], "3333")):
        found = read(as_admin, photos, "labels.csv", "fitzpatrick", rounds=rounds)
        assert "".join(value for (value,) in found) == expected


def test_a_photo_takes_its_persons_label_and_says_so(photos, as_admin):
    round = build.opened(photos, unit="person")
    build.rate_all(
        build.seat(round), lambda trial: "abc".index(trial.item.photo.metadata["subject"]) + 1
    )
    columns = ("fitzpatrick", "fitzpatrick_rated")
    assert read(as_admin, photos, "labels.csv", *columns) == [(v, "person") for v in "1123"]
    assert read(as_admin, photos, "subject-labels.csv", *columns) == [(v, "person") for v in "123"]


def test_the_page_the_api_and_the_command_give_the_same_files(photos, as_admin, tmp_path):
    url = reverse("set-labels-file", args=[photos.pk, "labels.zip"])
    assert "no labels yet" in as_admin.get(url, follow=True).text
    rated(photos, *[(2, 2)] * 4)
    call_command("export", set=photos.name, out=tmp_path, stdout=io.StringIO())
    with zipfile.ZipFile(io.BytesIO(build.body(as_admin.get(url)))) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    assert files == {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    described = build.read_csv(files.pop("codebook.csv").decode())
    for name, data in files.items():
        assert data == build.body(as_admin.get(reverse("api-labels", args=[photos.pk, name])))
        header = list(build.read_csv(data.decode())[0])
        assert [row["column"] for row in described if row["file"] == name] == header
    assert "no round 0" in as_admin.get(url, {"rounds": 0}, follow=True).text
