"""The built-in engine on people whom it was never trained or tuned on."""

import csv

import accuracy
import numpy as np
import pytest

import greycard
from automation.vision.builtin import WEIGHTS
from ratings.photos import panels
from tests.support.build import FACES, read_csv
from tests.support.services import greycard as command


@pytest.fixture(scope="module")
def sitters(shared):
    found = accuracy.sitters(shared / "london", "test")
    assert len(found) == 28
    return found


def test_agreement_with_the_outlines(sitters):
    overlaps, errors = zip(*map(accuracy.against_outline, sitters), strict=True)
    assert np.median(overlaps) >= 0.92
    assert np.median(errors) <= 1
    assert max(errors) <= 3.5


@pytest.mark.slow
def test_grey_recovers_the_ita_under_bad_light(sitters):
    errors = [error for visit in sitters for error in accuracy.recovery(visit, casts=2)]
    assert np.isfinite(errors).all()
    assert np.median(errors) <= 2


def test_dark_faces_are_found_in_hard_photos(sitters):
    dark = [visit for visit in sitters if visit.band == "V-VI"]
    assert len(dark) == 4
    for visit in dark:
        for name, pixels in accuracy.hardships(visit.pixels()).items():
            assert greycard.rate(pixels).status == "ok", (visit, name)


def test_landmarks_are_where_the_outlines_put_them(sitters, shared):
    for visit in sitters:
        outline = np.loadtxt(
            shared / f"london/outlines/{visit.photo.stem}.csv", delimiter=",", skiprows=1
        )
        found = np.array(greycard.rate(visit.photo).landmarks)[[0, 1, 3, 4]]
        assert np.hypot(*(found - outline[[0, 1, 87, 93]]).T).max() < 9, visit


def test_every_case_through_the_command(shared):
    rows = {row["image"]: row for row in read_csv(command("ita", shared / "cases").stdout)}
    with (shared / "cases/expected.csv").open() as file:
        for case in csv.DictReader(file):
            row = rows[case["file"]]
            assert row["status"] == case["status"], case
            if case["status"] == "ok":
                assert abs(float(row["ita"]) - float(rows["plain.png"]["ita"])) <= float(
                    case["ita_within"]
                )
            else:
                assert row["message"]
                assert row["ita"] == row["type"] == ""
    assert "turned" in rows["sideways.jpg"]["flags"]
    assert "several_faces" in rows["two-faces.jpg"]["flags"]
    assert "broken_profile" in rows["broken-profile.jpg"]["flags"]


def test_the_weights_fit_the_package():
    assert WEIGHTS.stat().st_size < 8_000_000


def test_each_default_exemplar_is_mid_range():
    for value, middle in enumerate((62.5, 37.5, 12.5, -12.5, -37.5, -62.5), 1):
        assert greycard.rate(panels.COMPOSITES / f"{value}.jpg").ita == pytest.approx(middle, abs=2)


def test_the_demo_photos_are_corrected_to_what_they_were_made_as():
    made = {
        row["image"]: float(row["made_ita"])
        for row in read_csv((FACES[0].parent / "metadata.csv").read_text())
    }
    errors = [abs(greycard.rate(path, correction="grey").ita - made[path.name]) for path in FACES]
    assert len(errors) == 48
    assert np.median(errors) < 2
