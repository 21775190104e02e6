import io

import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse
from PIL import Image

from automation.analysis import evidence, runs
from automation.models import Analysis
from ratings.models import Round
from tests.support import build
from tests.support.build import WALL, face

ROUND = {
    "name": "R",
    "scale": "fitzpatrick",
    "direction": "light_first",
    "reference": "exemplars",
    "colours": "original",
    "repeat_percent": 0,
    "pass_mark": 0,
    "tolerance": 1,
}


def post(client, name, pk, data=None):
    response = client.post(reverse(name, args=[pk]), data, follow=True)
    assert response.status_code == 200
    return response


def test_the_backdrop_warning_changes_the_correction_in_one_click(study, as_admin):
    bright = build.encoded((build.pixels_of(face()) * 1.7).clip(0, 255))
    photos = build.image_set(study, {"a.png": bright})
    build.analyse()
    page = as_admin.get(reverse("set", args=[photos.pk])).text
    assert "every face comes out too dark" in page
    assert 'name="correction" value="balance"' in page
    post(as_admin, "set-correction", photos.pk, {"correction": "balance"})
    build.analyse()
    assert "too dark" not in as_admin.get(reverse("set", args=[photos.pk])).text
    assert [a.run.settings.correction for a in Analysis.objects.order_by("pk")] == [
        "grey",
        "balance",
    ]


def test_the_gallery_sorts_and_filters(study, as_admin):
    photos = build.image_set(
        study, {"dark": face(4), "light": face(2), "wall": WALL, "twin": face(2)}
    )
    build.analyse()

    def names(**query):
        browser = as_admin.get(reverse("set", args=[photos.pk]), query).context["browser"]
        return [entry["name"] for entry in browser["entries"]]

    assert names(sort="light") == ["light", "twin", "dark", "wall"]
    assert names(type=Analysis.objects.earliest("pk").result.type) == ["dark"]
    assert names(status="no_face") == ["wall"]
    assert names(flag="same_content") == ["twin"]
    assert names(q="LIG", page="x", type="99") == ["light"]


def test_the_evidence_shows_the_pixels_that_were_measured(study, as_admin):
    build.image_set(study, {"a": face(), "wall": WALL})
    build.analyse()
    rated, faceless = Analysis.objects.order_by("pk")
    page = as_admin.get(reverse("photo", args=[rated.photo_id])).text
    assert rated.result.weights in page
    pictures = {}
    for stage in evidence.STAGES:
        url = reverse("stage", args=[rated.pk, stage])
        assert url in page
        pictures[stage] = build.pixels_of(as_admin.get(url).content).astype(int)
    kept = pictures["kept"][np.ptp(pictures["kept"], axis=2) > 12]
    assert kept.mean(0) == pytest.approx(rated.result.rgb, abs=3)
    assert "No face was found" in as_admin.get(reverse("photo", args=[faceless.photo_id])).text
    assert as_admin.get(reverse("stage", args=[faceless.pk, "skin"])).status_code == 404


def test_a_round_tells_the_admin_what_could_not_be_corrected(study, as_admin):
    blue = build.encoded(Image.new("RGB", (99, 99), "navy"))
    round = build.opened(
        build.image_set(study, {"a": face(), "blue.png": blue}), colours="corrected"
    )
    assert "2 photos are held back" in as_admin.get(reverse("round", args=[round.pk])).text
    build.analyse()
    page = as_admin.get(reverse("round", args=[round.pk])).text
    assert "1 photo could not be corrected" in page
    assert "blue.png" in page
    assert [row["shown_corrected"] for row in build.table(round)] == ["true", "false"]


def test_names_and_metadata_stay_text_in_pages_and_exports(study, as_admin):
    name = '=<script>alert("x")</script>.jpg'
    photos = build.image_set(study, {name: face()})
    text = 'image,ita,rater_Ana,note\n"' + name.replace('"', '""') + '",-5,x,@<img src=x>'
    post(as_admin, "metadata", photos.pk, {"file": SimpleUploadedFile("m.csv", text.encode())})
    build.analyse()
    round = build.opened(photos)
    build.rate_all(build.seat(round), 4)
    for route, pk in (
        ("set", photos.pk),
        ("photo", photos.photos.get().pk),
        ("round-results", round.pk),
    ):
        page = as_admin.get(reverse(route, args=[pk])).text
        assert "&lt;script&gt;alert" in page
        assert "<script>alert" not in page
        assert "<img src=x>" not in page
    (row,) = build.table(round)
    assert (row["image"], row["note"], row["meta_ita"]) == ("'" + name, "'@<img src=x>", "-5")
    assert (row["rater_Ana"], row["meta_rater_Ana"]) == ("4", "x")


def test_a_round_on_part_of_a_set_with_practice(study, as_admin):
    photos = build.image_set(study, 0)
    build.upload(
        photos, {f"{'ab'[n % 2]}/{n}.jpg": face(n) for n in range(6)}, folder_column="cohort"
    )
    too_many = post(
        as_admin, "new-round", photos.pk, ROUND | {"where": '["cohort", "a"]', "sample": 4}
    )
    assert "more than the 3 photos" in too_many.text
    post(as_admin, "new-round", photos.pk, ROUND | {"where": '["cohort", "a"]'})
    round = Round.objects.get()
    known = {"do": "know", "role": "practice", "expected": 2}
    assert (
        "No photo is named" in post(as_admin, "round-photos", round.pk, known | {"photo": "9"}).text
    )
    post(as_admin, "round-photos", round.pk, known | {"photo": "1.jpg"})
    post(as_admin, "round-settings", round.pk, ROUND | {"direction": "dark_first"})
    post(as_admin, "round-open", round.pk)
    post(as_admin, "round-settings", round.pk, ROUND | {"ratings_per_photo": 3})
    round.refresh_from_db()
    assert (round.direction, round.ratings_per_photo) == ("dark_first", 3)
    assert sorted(round.items.values_list("photo__name", "role")) == [
        ("a/0.jpg", "main"),
        ("a/2.jpg", "main"),
        ("a/4.jpg", "main"),
        ("b/1.jpg", "practice"),
    ]
    assert "Only a draft" in post(as_admin, "round-delete", round.pk).text


def test_a_monk_panel_from_uploads(study, as_admin):
    post(as_admin, "panels", study.pk, {"name": "Ten", "scale": "monk"})
    panel = study.panels.get(name="Ten")
    bad = {"value": 1, "file": SimpleUploadedFile("a.jpg", b"text")}
    assert "not a photo" in post(as_admin, "panel", panel.pk, bad).text
    for value in range(1, 11):
        post(
            as_admin,
            "panel",
            panel.pk,
            {"value": value, "file": SimpleUploadedFile("a.jpg", face(value))},
        )
    assert build.opened(build.bulk_set(study, 1), scale="monk", panel=panel).state == "open"


def test_the_upload_api_reports_mistakes(study, as_admin):
    photos = build.image_set(study, 0)
    batch = as_admin.post(reverse("api-uploads", args=[photos.pk])).json()
    assert as_admin.post(batch["files_url"], {"names": "a"}).status_code == 400
    sent = as_admin.post(
        batch["files_url"], {"files": [io.BytesIO(face()), io.BytesIO()], "names": ["x/a", "b"]}
    )
    assert (sent.json()["added"], sent.json()["refused"]) == (1, 1)
    report = build.read_csv(
        build.body(as_admin.get(reverse("upload-csv", args=[batch["id"]]))).decode()
    )
    assert [(row["file"], row["status"]) for row in report] == [("x/a", "ok"), ("b", "unreadable")]
    assert runs.current_run(photos).analyses.count() == 1
