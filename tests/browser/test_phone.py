"""The desk on a phone, held upright."""

import pytest
from playwright.sync_api import expect

from ratings.models import Rating
from tests.support import build
from tests.support.desk import Desk

SPILLED = """() => [...document.querySelectorAll(".bar > *, .choice > span")]
  .filter((one) => one.checkVisibility() && !one.matches("h1"))
  .filter((one) => one.getBoundingClientRect().right > innerWidth
    || one.scrollWidth > one.clientWidth + 1)
  .map((one) => one.outerHTML)"""


@pytest.fixture
def phone(new_page):
    return new_page(viewport={"width": 360, "height": 640}, has_touch=True, is_mobile=True)


@pytest.mark.slow
def test_nothing_spills_or_moves(server, study, phone):
    study.name = "A study with a name that is far too long for any phone"
    study.save()
    photos = build.image_set(study, 4)
    round = build.draft(photos, scale="monk", reference="swatches", ratings_per_photo=2)
    build.set_known_answer(round, photos.photos.first(), "practice", 10)
    build.open_round(round)
    desk = Desk.of(phone, server, round).start()

    def places():
        assert phone.evaluate(SPILLED) == []
        return [
            phone.locator(part).bounding_box() for part in ("[data-key='0']", "#undo", "header")
        ]

    desk.look()
    before = places()
    desk.rate(9, "tap")
    desk.says("The study's answer is Tone 10")
    assert places() == before
    phone.get_by_role("button", name="Next photo").tap()
    expect(phone.locator("#count")).to_have_text("0 of up to 3")
    phone.wait_for_load_state("networkidle")
    phone.context.set_offline(True)
    desk.rate(1, "tap")
    desk.says("1 not saved yet")
    phone.locator("#undo").tap()
    desk.says("You said Tone 1.")
    assert places() == before
    phone.context.set_offline(False)
    desk.saved()


def test_zoom_ends_with_the_photo_and_undo_outlives_the_visit(server, study, phone):
    desk = Desk.of(phone, server, build.opened(build.image_set(study, 3))).start()
    desk.look()
    picture = phone.locator("#stage img")
    width = picture.bounding_box()["width"]
    phone.locator("#stage").tap()
    assert picture.bounding_box()["width"] > 2 * width
    first = desk.rate(2, "tap")
    desk.look()
    assert picture.bounding_box()["width"] == width
    desk.saved()

    phone.reload()
    phone.locator("#undo:enabled").tap()
    desk.says("You said Type II.")
    assert desk.rate(5, "tap") == first
    desk.saved()
    assert Rating.objects.current().get().value == 5
    expect(phone.locator("#count")).to_have_text("1 of 3")
