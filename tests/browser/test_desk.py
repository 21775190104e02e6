import harness

import numpy as np
import pytest
from playwright.sync_api import expect

from ratings.models import Rating, RatingSession, Trial
from ratings.photos import panels, renditions
from ratings.rounds.drafts import create_paper_rounds
from ratings.scales import FITZPATRICK
from ratings.storage import files
from tests.support import build
from tests.support.desk import Desk


@pytest.fixture
def photos(server, study):
    made = build.image_set(study, 8)
    build.analyse()
    return made


def values():
    return list(Rating.objects.order_by("pk").values_list("value", flat=True))


def screenshot(locator):
    return build.pixels_of(locator.screenshot()).astype(int)


def centre(pixels):
    height, width = pixels.shape[:2]
    return pixels[height // 2 - 2 : height // 2 + 2, width // 2 - 2 : width // 2 + 2].mean((0, 1))


@pytest.mark.slow
def test_the_papers_three_rounds_follow_each_other(server, study, page):
    three = create_paper_rounds(build.image_set(study, 1), None, counterbalanced=False)
    build.analyse()
    desk = Desk.of(page, server, three[0])
    page.goto(desk.link)
    desk.says("This round has not opened yet")
    for round in three:
        build.open_round(round)
    walls = []
    for key, (swatches, faces) in enumerate([(6, 0), (0, 6), (0, 6)], 1):
        if key > 1:  # the display check remembers their answers
            expect(page.get_by_label("Lamps")).to_be_checked()
        harness.pass_display_check(page)
        assert (page.locator(".choice svg").count(), page.locator(".choice img").count()) == (
            swatches,
            faces,
        )
        desk.look()
        shown = screenshot(page.locator("#stage img"))
        walls.append(shown[60:160, shown.shape[1] // 2 - 205].mean(0))
        desk.rate(key)
        if key < 3:
            page.get_by_role("link", name="Go on to the next round").click()
    desk.says("all of it is saved")
    assert [build.table(round)[0]["consensus"] for round in three] == ["1", "2", "3"]
    assert [np.ptp(wall) < 3 for wall in walls] == [False, False, True]


@pytest.mark.parametrize("reference", ["none", "swatches", "exemplars"])
@pytest.mark.parametrize("scale", ["fitzpatrick", "monk"])
@pytest.mark.slow
def test_every_protocol_fits_a_small_laptop(server, study, photos, page, scale, reference):
    size = 10 if scale == "monk" else 6
    panel = study.panels.create(name="p", scale=scale)
    for value in range(1, size + 1):
        panels.choose(panels.offer(panel, value, build.face(20 + value), "a test"), None)
    options = {"crop_to_face": True, "cover_eyes": True} if reference == "none" else {}
    round = build.opened(
        photos, scale=scale, reference=reference, panel=panel, direction="dark_first", **options
    )
    desk = Desk.of(page, server, round).start()
    desk.look()
    choices = page.locator(".choice").all()
    assert [int(choice.get_attribute("data-value")) for choice in choices] == list(
        range(size, 0, -1)
    )
    for part in (*choices, page.locator("#stage img"), page.locator("#undo")):
        expect(part).to_be_in_viewport(ratio=1)
    for key in (size % 10, "x"):
        desk.rate(key)
    desk.saved()
    assert values() == [size, -1]


def test_touch_on_a_tablet(server, photos, new_page):
    page = new_page(viewport={"width": 768, "height": 950}, has_touch=True, is_mobile=True)
    desk = Desk.of(page, server, build.opened(photos)).start()
    for part in (*page.locator(".choice").all(), page.locator("#stage img")):
        expect(part).to_be_in_viewport(ratio=1)
    desk.rate(5, "tap")
    page.locator("#undo").tap()
    page.wait_for_timeout(400)
    desk.rate(2, "tap")
    desk.saved()
    assert values() == [5, 2]
    assert (
        RatingSession.objects.get().display.items()
        >= {"touch": True, "room_light": "lamps"}.items()
    )


def test_undo_adds_a_revision(server, photos, page):
    desk = Desk.of(page, server, build.opened(photos)).start()
    first, second = desk.rate(1), desk.rate(2)
    page.keyboard.press("u")
    page.keyboard.press("Backspace")
    desk.says("You said Type I.")
    assert (desk.rate(6), desk.rate(2)) == (first, second)
    desk.saved()
    assert list(
        Rating.objects.order_by("pk").values_list("trial__token", "value", "is_current")
    ) == [
        (first, 1, False),
        (second, 2, True),
        (first, 6, True),
    ]
    expect(page.locator("#count")).to_have_text("2 of 8")


def test_a_held_key_a_bounce_and_a_double_click_each_rate_one_face(server, photos, page):
    desk = Desk.of(page, server, build.opened(photos)).start()
    desk.look()
    page.wait_for_timeout(500)
    for _ in range(4):
        page.keyboard.down("1")
        page.wait_for_timeout(150)
    page.keyboard.up("1")
    page.evaluate("""async () => {
      for (const type of ["keydown", "keyup", "keydown", "keyup"]) {
        dispatchEvent(new KeyboardEvent(type, { key: "2", code: "Digit2" }));
        await new Promise((resolve) => setTimeout(resolve, 5));
      }
    }""")
    page.wait_for_timeout(500)
    page.locator("[data-key='3']").dblclick()
    page.keyboard.press("?")
    desk.says("Go back and change a rating")
    page.wait_for_timeout(200)
    page.keyboard.press("4")
    desk.saved()
    assert values() == [1, 2, 3]


@pytest.mark.slow
def test_time_runs_from_display_and_a_break_is_asked_for(server, photos, page):
    page.clock.install()
    desk = Desk.of(page, server, build.opened(photos))
    page.goto(desk.link)
    page.wait_for_selector("#check[open]")
    page.clock.fast_forward("10:00")
    harness.pass_display_check(page)
    for _ in range(7):
        desk.look()
        expect(page.locator("#rest")).to_be_hidden()
        page.clock.fast_forward("04:30")
        desk.rate(3)
        desk.saved()
    desk.says("Time for a break")
    assert all(270_000 <= rating.milliseconds < 290_000 for rating in Rating.objects.all())


def test_practice_shows_the_answer(server, photos, page):
    round = build.draft(photos, instructions="Mind the cheeks.")
    build.set_known_answer(round, photos.photos.first(), "practice", 4)
    build.open_round(round)
    desk = Desk.of(page, server, round).start()
    practice = desk.rate(2)
    desk.says("You said Type II. The study's answer is Type IV.")
    page.keyboard.press("Space")
    assert desk.rate(2) != practice
    expect(page.locator("#count")).to_have_text("1 of 7")


@pytest.mark.parametrize("reference", ["swatches", "exemplars"])
@pytest.mark.parametrize("mode", ["dark", "automatic dark", "forced colours"])
def test_no_display_mode_changes_face_reference_or_surround(server, study, page, mode, reference):
    light = build.encoded(np.full((300, 240, 3), (236, 200, 180)))
    round = build.opened(build.image_set(study, {"light.png": light}), reference=reference)
    page.emulate_media(
        color_scheme="dark", forced_colors="active" if mode == "forced colours" else "none"
    )
    if mode == "automatic dark":
        page.context.new_cdp_session(page).send(
            "Emulation.setAutoDarkModeOverride", {"enabled": True}
        )
    Desk.of(page, server, round).start().look()

    served = build.pixels_of(renditions.jpeg_of(Trial.objects.get().item.rendition))
    assert centre(screenshot(page.locator("#stage img"))) == pytest.approx(centre(served), abs=1)
    assert build.pixels_of(page.screenshot())[300, 5].tolist() == [119, 119, 119]
    for value, part in enumerate(page.locator(".choice > :is(img, svg)").all(), 1):
        if reference == "swatches":
            assert centre(screenshot(part)).tolist() == list(
                bytes.fromhex(FITZPATRICK.swatches[value - 1][1:])
            )
        else:
            stored = build.pixels_of(files.load(round.panel.chosen().get(value=value).file))
            assert centre(screenshot(part)) == pytest.approx(
                stored[245:255, 195:205].mean((0, 1)), abs=5
            )
    assert value == 6
