import harness

import json
import re
import signal

import pytest
from django.contrib.sessions.models import Session
from django.urls import reverse
from playwright.sync_api import expect

from ratings.models import Rating
from ratings.rounds.lifecycle import close_round
from ratings.studies import invitations
from tests.support import build, services
from tests.support.desk import Desk

ANSWERS = re.compile("/exchange/")


@pytest.fixture
def round(server, study):
    return build.opened(build.bulk_set(study, 10))


def ready(page, server, round):
    desk = Desk.of(page, server, round).start()
    page.wait_for_load_state("networkidle")
    return desk


def rate(desk, *keys):
    return [(desk.rate(key), key) for key in keys]


def stored():
    return list(Rating.objects.order_by("pk").values_list("trial__token", "value"))


def test_a_dropped_network(server, round, page):
    desk = ready(page, server, round)
    page.context.set_offline(True)
    given = rate(desk, 1, 2, 3, 4, 5, 6, 2, 3)
    desk.says("8 not saved yet")
    given += rate(desk, 4, 5)
    desk.says("Waiting for the server")
    page.keyboard.press("u")
    given += rate(desk, 1)
    assert stored() == []
    page.context.set_offline(False)
    desk.saved()
    assert stored() == given


def test_a_reload_with_answers_unsent(server, round, page):
    desk = ready(page, server, round)
    page.route(ANSWERS, lambda route: route.abort())
    given = rate(desk, 4, 2, 6)
    page.reload()
    desk.says("3 not saved yet")
    page.unroute(ANSWERS)
    given += rate(desk, 1)
    desk.saved()
    assert stored() == given
    expect(page.locator("#count")).to_have_text("4 of 10")


def test_answers_outlast_a_route_that_is_gone(server, round, page):
    desk = ready(page, server, round)
    page.route(ANSWERS, lambda route: route.fulfill(status=404, body="Not found"))
    given = rate(desk, 4, 2)
    desk.says("2 not saved yet")
    page.reload()
    desk.says("2 not saved yet")
    page.unroute(ANSWERS)
    desk.saved()
    assert stored() == given


def test_another_rounds_desk_delivers_answers_and_takes_no_lease_there(server, round, page):
    desk = ready(page, server, round)
    page.route(ANSWERS, lambda route: route.abort())
    given = rate(desk, 4, 2)
    desk.says("2 not saved yet")
    build.expire_leases(left := round.seats.get())
    other = build.seat(build.opened(round.image_set))
    page.once("dialog", lambda dialog: dialog.accept())
    page.goto(server.url + reverse("desk", args=[other.key]))
    page.unroute(ANSWERS)
    desk.saved()
    assert stored() == given
    assert not left.trials.filter(state="open").leased().exists()


def test_a_receipt_that_never_arrives_stores_nothing_twice(server, round, page):
    desk = ready(page, server, round)
    page.route(ANSWERS, lambda route: (route.fetch(), route.abort()))
    given = rate(desk, 4, 2)
    desk.says("2 not saved yet")
    page.unroute_all(behavior="wait")
    desk.saved()
    assert stored() == given


@pytest.mark.slow
def test_an_expired_sign_in(server, round, page):
    desk = ready(page, server, round)
    Session.objects.all().delete()
    page.context.clear_cookies()
    given = rate(desk, 5)
    desk.says("You are signed out")
    desk.says("1 not saved yet")
    page.get_by_role("link", name="Sign in again").click()
    given += rate(desk, 2)
    desk.saved()
    assert stored() == given


@pytest.mark.slow
def test_a_server_that_is_killed_and_started_again(round, page, tmp_path):
    with services.app_server(tmp_path / "log", "--workers=0") as own:
        desk = ready(page, own, round)
        given = rate(desk, 1)
        own.stop(signal.SIGKILL)
        given += rate(desk, 2, 3)
        desk.says("not saved yet")
        own.start()
        given += rate(desk, 4, 5, 6, 1)
        desk.saved()
    assert stored() == given


def test_two_tabs(server, round, page):
    first = ready(page, server, round)
    second = Desk(page.context.new_page(), first.link)
    second.page.goto(first.link)
    given = []
    for turn in range(10):
        desk = (first, second)[turn % 2]
        desk.page.bring_to_front()
        given += rate(desk, turn % 6 + 1)
    for desk in (first, second):
        desk.says("all of it is saved")
    assert stored() == given
    assert len(dict(given)) == 10


def test_an_answer_that_reaches_a_closed_round_is_reported(server, round, page):
    desk = ready(page, server, round)
    close_round(round, None)
    given = rate(desk, 3)
    desk.says("This round has closed")
    page.reload()
    page.get_by_role("button", name="1 answer did not count").click()
    desk.says("The answer is stored, but does not count")
    assert stored() == given
    assert [row["standing"] for row in build.table(round, "ratings")] == ["late"]


def test_a_late_answer_after_an_expired_lease(server, study, page):
    round = build.opened(build.bulk_set(study, 2), ratings_per_photo=1)
    desk = ready(page, server, round)
    page.context.set_offline(True)
    rate(desk, 1)
    build.expire_leases(round.seats.get())
    build.rate_all(build.seat(round, "Bo"), 6)
    page.context.set_offline(False)
    desk.saved()
    assert [row["consensus"] for row in build.table(round)] == ["6", "6"]
    mine = [row for row in build.table(round, "ratings") if row["rater"] == "Ana"]
    assert [(row["rating"], row["standing"], row["fused"]) for row in mine] == [
        ("1", "surplus", "false")
    ]


def test_a_picture_that_fails_to_load_is_never_rated(server, round, page):
    page.route("**/faces/*", lambda route: route.abort())
    desk = Desk.of(page, server, round)
    page.goto(desk.link)
    desk.says("A photo will not load")
    page.keyboard.press("3")
    page.unroute("**/faces/*")
    page.wait_for_selector("#check[open]")
    assert stored() == []


def test_an_open_link_leads_back_to_the_answers_left_in_the_browser(server, round, page):
    link = f"{server.url}/join/{invitations.create_open_link(round, None).token}/"
    page.goto(link)
    page.get_by_role("button", name="Join").click()
    harness.pass_display_check(page)
    page.route(ANSWERS, lambda route: route.abort())
    given = rate(desk := Desk(page, link), 1, 2)
    desk.says("2 not saved yet")
    page.context.clear_cookies()
    with page.expect_event("dialog"):
        page.goto(link)
    page.unroute(ANSWERS)
    page.get_by_role("link", name="Go on where I stopped").click()
    desk.saved()
    assert (stored(), round.seats.count()) == (given, 1)


WATCH_STATUS = """() => {
  const saved = document.getElementById("saved");
  window.said = [];
  new MutationObserver(() => {
    const waiting = Object.keys(localStorage).some((key) => key.startsWith("greycard.answer."));
    said.push([saved.textContent, waiting]);
  }).observe(saved, { childList: true });
}"""


@pytest.mark.slow
def test_answers_go_in_batches_and_the_status_neither_lies_nor_flickers(server, study, page):
    desk, batches = ready(page, server, build.opened(build.bulk_set(study, 60))), []
    page.on(
        "request", lambda sent: ANSWERS.search(sent.url) and batches.append(sent.post_data_json)
    )
    page.evaluate(WATCH_STATUS)
    given = rate(desk, *[1, 2, 3, 4, 5, 6] * 4)
    desk.saved()
    assert stored() == given
    assert sum(map(len, batches)) == 24 > 2 * len(batches)
    assert page.evaluate("said") == [["Saving…", True], ["All saved", False]]


def test_closing_the_tab_sends_what_waits(server, study, page):
    desk = ready(page, server, build.opened(build.bulk_set(study, 60)))
    page.evaluate("() => { window.setTimeout = () => {}; }")  # so that no batch falls due
    given = rate(desk, 1, 2, 3)
    assert stored() == []
    page.close(run_before_unload=True)
    harness.wait_for(lambda: stored() == given, 20)


def test_answers_left_in_a_browser_by_release_0_1_are_delivered(server, round, page):
    link = invitations.invite_rater(round, "Ana", None)
    trial = build.deal(seat := link.rater.seats.get()).trials[0]
    left = {
        "trial": trial.token,
        "value": 5,
        "milliseconds": 900,
        "session": "",
        "id": "a-b",
        "order": 1,
    }
    page.goto(f"{server.url}/sign-in/")
    page.evaluate(
        "([k, v]) => localStorage.setItem(k, v)",
        [f"greycard.answer.{seat.key}.a-b", json.dumps(left)],
    )
    Desk(page, f"{server.url}/join/{link.token}/").start().saved()
    assert stored() == [(trial.token, 5)]


OLD_BROWSER = """
delete AbortSignal.timeout;
for (const name of ["ariaLabel", "ariaPressed", "ariaLive"]) delete Element.prototype[name];
"""


def test_a_browser_without_the_newer_interfaces(server, round, page):
    """As Safari before 16 and Firefox before 119."""
    page.add_init_script(OLD_BROWSER)
    desk = ready(page, server, round)
    given = rate(desk, 4)
    page.keyboard.press("u")
    desk.says("You said Type IV")
    expect(page.locator("[aria-pressed=true]")).to_have_attribute("data-value", "4")
    desk.saved()
    assert stored() == given


@pytest.mark.parametrize("what", ["the photos", "the set"])
def test_an_open_desk_lets_go_of_erased_faces(server, study, round, page, what):
    desk = ready(page, server, round)
    desk.rate(3)
    desk.saved()
    if what == "the set":
        build.erase(study, image_set=round.image_set)
    else:
        build.erase(study, list(round.image_set.photos.values_list("pk", flat=True)))
    page.evaluate("dispatchEvent(new Event('online'))")  # in place of waiting for its next look
    expect(page.locator("#stage img")).to_have_count(0)
    expect(page.locator("#undo")).to_be_disabled()
