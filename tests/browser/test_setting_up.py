"""Selecting photos, the form of a new round, and a sign-in that ends."""

from django.contrib.sessions.models import Session
from django.urls import reverse
from playwright.sync_api import expect

from tests.support import build


def test_from_a_selection_to_a_round_for_a_crowd(server, study, admin_page):
    page, photos = admin_page, build.image_set(study, 5)
    build.analyse()
    page.goto(server.url + reverse("set", args=[photos.pk]))
    expect(page.get_by_role("button", name="Make a round")).to_be_hidden()
    page.get_by_label("Select p1.jpg").click()
    page.get_by_label("Select p3.jpg").click(modifiers=["Shift"])
    expect(page.get_by_text("3 selected")).to_be_visible()
    page.get_by_role("button", name="Make a round").click()

    expect(page.locator("#desk-preview .choice img")).to_have_count(6)
    expect(page.get_by_label("Quota per rater")).to_be_hidden()
    page.get_by_label("Pay a crowd").check()
    page.get_by_label("Quota per rater").fill("2")
    page.get_by_label("Scale", exact=True).select_option("monk")
    expect(page.locator("#desk-preview .choice svg")).to_have_count(10)
    page.get_by_role("button", name="Create round").click()
    expect(page.get_by_role("button", name="Open round")).to_be_visible()
    round = study.rounds.get()
    assert (round.reference, round.ratings_per_photo, round.quota) == ("swatches", 3, 2)
    assert sorted(round.items.values_list("photo__name", flat=True)) == [
        "p1.jpg",
        "p2.jpg",
        "p3.jpg",
    ]


def test_files_sent_after_the_sign_in_has_ended_say_so(server, study, admin_page):
    photos, uploading = build.image_set(study, 1), admin_page
    describing = uploading.context.new_page()
    uploading.goto(server.url + reverse("upload", args=[photos.pk]))
    describing.goto(server.url + reverse("metadata", args=[photos.pk]))
    Session.objects.all().delete()
    uploading.locator("#files").set_input_files(build.FACES[1])
    table = {"name": "m.csv", "mimeType": "text/csv", "buffer": b"image,a\np0.jpg,1"}
    describing.get_by_label("Table", exact=True).set_input_files(table)
    for page in (uploading, describing):
        expect(page.get_by_text("Your sign-in has ended")).to_be_visible()
