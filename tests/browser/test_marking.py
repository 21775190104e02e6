import os
from pathlib import Path

import frames
import pytest
from axe_playwright_python.sync_playwright import Axe
from django.urls import reverse

from tests.support import build, lit


@pytest.mark.parametrize("width", [1366, 390])
@pytest.mark.slow
def test_marking_a_chart_and_the_skin_with_the_pointer(study, server, admin_page, width):
    photos = {"arm.png": build.encoded(lit.frame())}
    photo = build.image_set(study, photos, correction="chart", skin="patch").photos.get()
    page = admin_page
    page.set_viewport_size({"width": width, "height": 800})

    def move_to(x, y):
        sheet = page.locator("svg.marks").bounding_box()
        page.mouse.move(
            sheet["x"] + x * sheet["width"] / 480, sheet["y"] + y * sheet["height"] / 360
        )

    def drag(start, end):
        move_to(*start)
        page.mouse.down()
        move_to(*end)
        page.mouse.up()

    page.goto(server.url + reverse("photo-mark", args=[photo.pk]))
    for corner in ((45, 45), (245, 45), (300, 200), (45, 165)):
        drag(corner, corner)
    drag((300, 200), (245, 165))
    assert page.locator(".marks .patch").count() == 24
    assert Axe().run(page).violations_count == 0
    if folder := os.environ.get("GREYCARD_SCREENSHOTS"):
        page.screenshot(path=Path(folder, f"mark-{width}.png"), full_page=True)
    page.get_by_role("button", name="Save").click()
    page.get_by_role("link", name="Mark the skin").click()
    page.wait_for_load_state()
    drag((440, 300), (320, 60))
    page.get_by_role("button", name="Save").click()
    page.get_by_text("waiting to be analysed").wait_for()
    build.analyse()
    page.get_by_text("True colours").wait_for()

    result = photo.analyses.get().result
    assert sum(result.corners, ()) == pytest.approx(frames.CORNERS, abs=2)
    assert result.skin_box == pytest.approx((320, 60, 440, 300), abs=2)
    assert result.calibrated and result.ita == pytest.approx(lit.SKIN_ITA, abs=2)
    assert Axe().run(page).violations_count == 0
