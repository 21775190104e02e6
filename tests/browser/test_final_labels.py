"""From photos to final labels, through the browser alone."""

import numpy as np
import pytest
from django.urls import reverse
from PIL import Image
from playwright.sync_api import expect

from ratings.models import Rating
from tests.support import build
from tests.support.browser import THUMBNAIL, levelled, upload
from tests.support.desk import Desk

PHOTOS = build.FACES[::10]
SUBJECTS = "aaabc"
# What the raters press, in the order that they come. The third is asked only after a disagreement.
PRESSED = [(2, 2), (2, 3, 3), (1, 3, 5), (4, 5, 6), (6, 6)]


def photo_shown(desk):
    small = [Image.open(path).resize((32, 32), Image.Resampling.BOX) for path in PHOTOS]
    desk.look()
    seen = np.reshape(desk.page.evaluate(THUMBNAIL), (32, 32, 4))[..., :3]
    return int(np.abs(levelled(np.array(small, float)) - levelled(seen)).mean((1, 2, 3)).argmin())


def download(page, name):
    with page.expect_download() as started:
        page.get_by_role("button", name=name).click()
    return build.read_csv(started.value.path().read_text())


@pytest.mark.slow
def test_from_upload_through_asking_again_and_review_to_both_files(
    server, study, admin_page, new_page, tmp_path
):
    admin = admin_page
    rows = "".join(
        f"{path.name},{subject}\n" for path, subject in zip(PHOTOS, SUBJECTS, strict=True)
    )
    (tmp_path / "meta.csv").write_text(f"image,subject\n{rows}")
    admin.goto(server.url + reverse("new-set", args=[study.pk]))
    admin.get_by_label("Name").fill("Faces")
    admin.get_by_label("A known grey").check()
    admin.get_by_role("button", name="Continue to upload").click()
    upload(admin, "Choose files", PHOTOS, 5)
    build.analyse()
    admin.get_by_role("link", name="Add metadata").click()
    admin.get_by_label("Table", exact=True).set_input_files(tmp_path / "meta.csv")
    admin.get_by_role("button", name="Import for 5 photos").click()
    admin.get_by_role("link", name="New round").click()
    admin.wait_for_load_state()
    for summary in admin.locator("summary").all():
        summary.click()
    admin.get_by_label("Ratings per photo").fill("2")
    admin.get_by_label("Most ratings").fill("3")
    admin.get_by_role("button", name="Create round").click()
    admin.get_by_label("Raters' names").fill("Ana\nBo\nCy")
    admin.get_by_role("button", name="Make personal links").click()
    admin.get_by_role("button", name="Open round").click()

    for number, (rater, count) in enumerate({"Ana": 5, "Bo": 5, "Cy": 3}.items()):
        desk = Desk(new_page(), admin.get_by_label(f"Link for {rater}").input_value()).start()
        for _ in range(count):
            desk.rate(PRESSED[photo_shown(desk)][number])
        desk.saved()
    assert Rating.objects.count() == 13

    admin.reload()
    expect(admin.locator("dt:text('Ratings saved') + dd")).to_have_text("2")
    admin.get_by_role("link", name="Review them").click()
    expect(admin.get_by_role("heading", name="2 waiting for a decision")).to_be_visible()
    admin.get_by_label("The expert's name").fill("Dr Eze")
    admin.get_by_role("button", name="Make a link").click()
    expert = Desk(new_page(), None)
    expert.page.goto(admin.get_by_label("Link for Dr Eze").input_value())
    assert photo_shown(expert) == 2
    expert.rate(6)
    assert photo_shown(expert) == 3
    expert.page.keyboard.press("u")
    assert photo_shown(expert) == 2
    expert.page.keyboard.press("r")
    expert.page.keyboard.type("Shadow on 1 cheek\n")
    expect(expert.page.locator("#evidence")).to_have_text("Your reason: Shadow on 1 cheek")
    expert.rate(2)
    expert.rate("x")
    expert.says("Nothing more to review")

    admin.reload()
    expect(admin.get_by_role("row", name=PHOTOS[2].name)).to_contain_text("Shadow on 1 cheek")
    admin.get_by_role("navigation", name="Round").get_by_role("link", name="Results").click()
    admin.get_by_role("link", name="Final labels").click()
    photos, people = (download(admin, name) for name in ("For each photo", "For each person"))
    by_name = {row["image"]: row for row in photos}
    columns = ("fitzpatrick", "fitzpatrick_decided_by", "fitzpatrick_n", "fitzpatrick_unusable")
    assert [tuple(by_name[path.name][name] for name in columns) for path in PHOTOS] == [
        ("2", "consensus", "2", "false"),
        ("3", "consensus", "3", "false"),
        ("2", "expert", "3", "false"),
        ("", "expert", "3", "true"),
        ("6", "consensus", "2", "false"),
    ]
    assert all(row["ita"] and row["fitzpatrick_auto"] for row in photos + people)
    assert {row["subject"]: row["fitzpatrick"] for row in people} == {"a": "2", "b": "", "c": "6"}
