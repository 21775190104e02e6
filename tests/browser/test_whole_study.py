"""A study from an empty install to its CSV, through the browser alone."""

import harness

import re
import shutil
import zipfile

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

import greycard
from tests.support import build
from tests.support.browser import THUMBNAIL, levelled, upload
from tests.support.build import read_csv
from tests.support.desk import Desk

# What each rater presses for each photo, and what that must fuse to.
PRESSED = [
    ((2, 2, 2), "2", "unanimous"),
    ((1, 5, 5), "5", "majority"),
    ((6, 1, 3), "3", "median"),
    ((4, 4, 1), "4", "majority"),
    ((3, 6, 4), "4", "median"),
    ((6, 6, 6), "6", "unanimous"),
    ((1, 2, 1), "1", "majority"),
]


def make_account(page, link, name, button):
    page.goto(link)
    page.get_by_label("Username").fill(name)
    for field in ("password1", "password2"):
        page.fill(f"[name={field}]", "grey-card-18")
    page.get_by_role("button", name=button).click()


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("link", name=name).click()
    return read_csv(started.value.path().read_text())


@pytest.fixture(params=["demo", pytest.param("london", marks=pytest.mark.slow)])
def photos_and_angles(request, tmp_path):
    """Six faces and a wall; and the ITA that each face must get, to within so many degrees."""
    if request.param == "demo":
        (tmp_path / "wall.jpg").write_bytes(build.encoded(build.pixels_of(build.WALL), "JPEG"))
        faces = build.FACES[::8]
        angles = {path.name: greycard.rate(path, correction="balance").ita for path in faces}
        return [*faces, tmp_path / "wall.jpg"], angles, 0.01
    shared = request.getfixturevalue("shared")
    reference = read_csv((shared / "london/reference-ita.csv").read_text())
    faces = sorted((shared / "london/test").glob("*_03.jpg"))[:6]
    # The reference has no correction, and `balance` moves the angle a little.
    return [*faces, shared / "cases/wall.jpg"], {r["image"]: float(r["ita"]) for r in reference}, 8


def test_a_whole_study(photos_and_angles, new_page, tmp_path):
    photos, angles, tolerance = photos_and_angles
    names = [path.name for path in photos]
    small = [Image.open(path).resize((32, 32), Image.Resampling.BOX) for path in photos]
    looks = levelled(np.array(small, float))
    (tmp_path / "folder").mkdir()
    with zipfile.ZipFile(tmp_path / "more.zip", "w") as archive:
        for number in (2, 3):
            shutil.copy(photos[number], tmp_path / "folder")
            archive.write(photos[number + 2], names[number + 2])
    (tmp_path / "meta.csv").write_text(
        "Photo;Cohort\n" + "".join(f"{n};c{i}\n" for i, n in enumerate(names))
    )

    with harness.Server(
        tmp_path / "log", "--workers=1", env={"GREYCARD_DATA": str(tmp_path / "data")}
    ) as server:
        admin = new_page()
        make_account(
            admin, re.search(r"http\S+/setup/\S+", server.log.read_text())[0], "ada", "Make account"
        )
        admin.get_by_role("button", name="Start rating").click()
        harness.pass_display_check(admin)
        Desk(admin, None).rate(3)
        expect(admin.locator("#count")).to_have_text("1 of 48")

        admin.goto(server.url)
        admin.get_by_role("link", name="New study").click()
        admin.get_by_label("Name").fill("London")
        admin.get_by_role("button", name="Create study").click()
        admin.get_by_role("link", name="New image set").click()
        admin.get_by_label("Name").fill("Neutral")
        admin.get_by_label("Plain white or grey").check()
        admin.get_by_role("button", name="Continue to upload").click()
        upload(admin, "Choose files", [photos[0], photos[1], photos[6]], 3)
        for label, source in (("Choose a folder", "folder"), ("Choose files", "more.zip")):
            admin.get_by_role("link", name="Upload more").click()
            upload(admin, label, tmp_path / source, 2)
        admin.get_by_role("link", name="Add metadata").click()
        admin.get_by_label("Table", exact=True).set_input_files(tmp_path / "meta.csv")
        admin.get_by_role("button", name="Import for 7 photos").click()
        expect(admin.get_by_role("heading", name="Analysed 7 of 7")).to_be_visible(timeout=60_000)

        admin.get_by_role("link", name="New round").click()
        admin.get_by_role("button", name="Create round").click()
        admin.get_by_label("Raters' names").fill("Ana\nBo\nCy")
        admin.get_by_role("button", name="Make personal links").click()
        admin.get_by_role("button", name="Open round").click()

        orders = []
        for number, rater in enumerate(("Ana", "Bo", "Cy")):
            link = admin.get_by_label(f"Link for {rater}").input_value()
            desk, order = Desk(new_page(), link).start(), []
            expect(desk.page.locator(".choice img")).to_have_count(6)
            for turn in range(7):
                if rater == "Cy" and turn == 3:  # stops, and comes back on another computer
                    desk.saved()
                    desk.page.close()
                    desk = Desk(new_page(), link).start()
                desk.look()
                seen = np.reshape(desk.page.evaluate(THUMBNAIL), (32, 32, 4))[..., :3]
                order.append(int(np.abs(looks - levelled(seen)).mean((1, 2, 3)).argmin()))
                desk.rate(PRESSED[order[-1]][0][number], "click" if rater == "Bo" else "key")
            desk.says("Thank you")
            assert sorted(order) == list(range(7))
            orders.append(tuple(order))
        assert len(set(orders)) > 1
        expect(admin.get_by_text("7 of 7")).to_have_count(3, timeout=20_000)

        admin.get_by_role("link", name="People").click()
        admin.get_by_role("button", name="Invite a researcher").click()
        researcher = new_page()
        make_account(
            researcher,
            admin.get_by_label("Link for researcher").input_value(),
            "rae",
            "Make account",
        )
        researcher.get_by_role("link", name="Results").click()
        expect(researcher.get_by_role("row", name=names[1]).locator(".type")).to_contain_text(
            ["I", "V", "V", "V"]
        )
        consensus = download(researcher, "Votes and labels")
        researcher.get_by_text("More downloads").click()
        ratings = download(researcher, "Every rating")

    rows = {row["image"]: row for row in consensus}
    for number, (name, (votes, fused, rule)) in enumerate(zip(names, PRESSED, strict=True)):
        row = rows[name]
        assert tuple(int(row[f"rater_{rater}"]) for rater in ("Ana", "Bo", "Cy")) == votes
        assert (row["consensus"], row["rule"], row["Cohort"], row["complete"]) == (
            fused,
            rule,
            f"c{number}",
            "true",
        )
        assert tuple(int(r["rating"]) for r in ratings if r["image"] == name) == votes
        if name == "wall.jpg":
            assert (row["auto_status"], row["ita"], row["auto_type"]) == ("no_face", "", "")
        else:
            assert abs(float(row["ita"]) - angles[name]) < tolerance
            expected = greycard.parse_ranges("paper").type_of(float(row["ita"]))
            assert (row["auto_type"], row["shown_corrected"]) == (str(expected), "true")
    assert (len(consensus), len(ratings)) == (7, 21)
