"""The command and a set read the same face boxes from the same table."""

import pytest
from django.urls import reverse
from PIL import Image

from automation.vision.result import COLUMNS
from ratings.errors import GreycardError
from ratings.photos.panels import COMPOSITES
from tests.support import build
from tests.support.services import greycard as command

# The column of names has no usual header and is not the first, so it too has to be found.
TABLE = """bbox_x,bbox_y,BBox W,BBox H,shot
448,90,144,168,boxed.png
NA,,,,empty.png
448,90,144,,partial.png
2000,90,144,168,outside.png
460,360,120,120,wall.png
"""
NAMES = ("boxed", "empty", "outside", "partial", "unlisted", "wall")


@pytest.fixture
def photos(tmp_path):
    """A large face of type 1 beside a smaller one of type 6, under each name."""
    pair = Image.new("RGB", (640, 500), (119,) * 3)
    pair.paste(Image.open(COMPOSITES / "1.jpg"))
    pair.paste(Image.open(COMPOSITES / "6.jpg").resize((240, 300)), (400, 0))
    named = dict.fromkeys((f"{name}.png" for name in NAMES), build.encoded(pair))
    (tmp_path / "in").mkdir()
    for name, data in named.items():
        (tmp_path / "in" / name).write_bytes(data)
    return named


def ita(folder, table, *options, **how):
    (folder / "faces.csv").write_text(table)
    return command("ita", folder / "in", "--metadata", folder / "faces.csv", *options, **how)


def in_a_set(client, study, photos, **settings):
    image_set = build.image_set(study, photos, correction="none", **settings)
    build.describe(image_set, TABLE)
    build.analyse()
    download = client.get(reverse("set-csv", args=[image_set.pk]))
    return figures(download.getvalue().decode("utf-8-sig"))


def figures(text):
    return {row["image"]: {name: row[name] for name in COLUMNS} for row in build.read_csv(text)}


def test_a_box_names_the_smaller_face_in_the_command_as_in_a_set(as_admin, study, photos, tmp_path):
    rows = figures(ita(tmp_path, TABLE).stdout)
    assert rows == in_a_set(as_admin, study, photos, faces="boxes")
    assert {
        name: (row["status"], row["type"], "box_missing" in row["flags"])
        for name, row in rows.items()
    } == {
        "boxed.png": ("ok", "6", False),
        "empty.png": ("ok", "1", True),
        "outside.png": ("ok", "1", True),
        "partial.png": ("ok", "1", True),
        "unlisted.png": ("ok", "1", True),
        "wall.png": ("no_skin", "", False),
    }


def test_told_to_detect_both_rate_the_largest_face(as_admin, study, photos, tmp_path):
    done = ita(tmp_path, TABLE, "--detect")
    rows = figures(done.stdout)
    assert rows == in_a_set(as_admin, study, photos)
    assert rows["boxed.png"]["type"] == "1"


def test_both_refuse_a_box_that_is_no_number_in_the_same_words(study, photos, tmp_path):
    table = TABLE.replace("2000", "left")
    with pytest.raises(GreycardError, match=r"Row 5.*bbox_x.*left") as refusal:
        build.describe(build.image_set(study, photos, faces="boxes"), table)
    done = ita(tmp_path, table, "--boxes", check=False)
    assert done.returncode and not done.stdout and str(refusal.value) in done.stderr


def test_boxes_need_a_table():
    done = command("ita", COMPOSITES / "1.jpg", "--boxes", check=False)
    assert done.returncode and not done.stdout and "Give --metadata" in done.stderr
