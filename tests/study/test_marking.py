import frames
import numpy as np
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from automation.analysis import evidence, marking, runs
from automation.models import Analysis, SkinMask
from automation.queue import jobs
from automation.vision import charts, colour, places
from ratings.errors import GreycardError
from ratings.photos import renditions
from ratings.photos.joining import plan_join
from ratings.reading.tables import read_table
from tests.support import build, lit

CARD = dict(zip(places.COLUMNS["card"], frames.CARD, strict=True))


def join(image_set, text):
    runs.import_metadata(image_set, plan_join(image_set, read_table(text.encode())), None)


def results(image_set):
    build.analyse()
    analyses = runs.current_run(image_set).analyses.order_by("photo__name")
    return {analysis.photo.name: analysis.result for analysis in analyses}


@pytest.fixture
def arms(study):
    """Two frames of one sitting and one of another; and an arm alone, of the first."""
    photos = {f"{n}.png": lit.frame((45 + n, 12, 19), is_linear=True) for n in range(3)}
    photos["arm.png"] = photos["0.png"][60:300, 320:440]
    encoded = {name: build.encoded(pixels) for name, pixels in photos.items()}
    image_set = build.image_set(
        study, encoded, correction="card", skin="patch", reflectance=lit.CARD_PERCENT
    )
    box = ",".join(map(str, frames.SKIN))
    header = "image,sitting,skin_x,skin_y,skin_width,skin_height"
    join(image_set, f"{header}\n0,am,{box}\n1,am,{box}\n2,pm,{box}\narm,am,0,0,120,240")
    return image_set


def post_mark(client, photo, data, what="card"):
    return client.post(f"{reverse('photo-mark', args=[photo.pk])}?what={what}", data, follow=True)


def test_one_mark_serves_a_sitting_and_leaves_the_rest_alone(arms, as_admin):
    assert all("card_missing" in result.flags for result in results(arms).values())
    assert b"Mark the card" in as_admin.get(reverse("set", args=[arms.pk])).content
    untouched = Analysis.objects.get(run__is_current=True, photo__name="2.png")
    page = post_mark(as_admin, arms.photos.get(name="0.png"), CARD | {"among": "column:sitting"})
    assert b"size differs" in page.content
    found = results(arms)
    assert [result.calibrated for result in found.values()] == [True, True, False, False]
    assert found["0.png"].ita == pytest.approx(lit.SKIN_ITA, abs=1)
    assert Analysis.objects.filter(pk=untouched.pk).exists()


def test_borrowers_follow_the_photo_that_has_the_card(arms, as_admin):
    lender = arms.photos.get(name="0.png")
    post_mark(as_admin, lender, CARD | {"among": "column:sitting", "lends": "on"})
    arm = results(arms)["arm.png"]
    assert (arm.located_by, arm.ita) == ("other_photo", pytest.approx(lit.SKIN_ITA, abs=1))
    post_mark(as_admin, lender, {"unmark": ""})
    assert not any(result.calibrated for result in results(arms).values())


def test_a_result_for_an_old_mark_is_never_stored(arms, monkeypatch):
    photo, places_of = arms.photos.get(name="0.png"), marking.places_of

    def mark_meanwhile(*arguments):
        found = places_of(*arguments)
        monkeypatch.undo()
        marking.mark(photo, "card", frames.CARD, None)
        return found

    monkeypatch.setattr(marking, "places_of", mark_meanwhile)
    jobs.run_next()
    assert results(arms)["0.png"].calibrated


def test_raters_get_the_corrected_skin_and_every_page_works(arms, as_admin):
    marking.mark(arms.photos.get(name="0.png"), "card", frames.CARD, None)
    build.analyse()
    round = build.opened(arms, colours="corrected", crop_to_face=True)
    rendition = round.items.get(photo__name="0.png").rendition
    shown = build.pixels_of(renditions.jpeg_of(rendition))
    assert rendition.is_corrected and shown.shape[:2] == (280, 140)
    assert colour.to_lab(shown.mean((0, 1))) == pytest.approx(lit.SKIN_LAB, abs=0.7)
    build.rate_all(build.seat(round), 4)
    assert [row["shown_corrected"] for row in build.table(round)] == ["true", *["false"] * 3]
    report = as_admin.get(reverse("round-report-part", args=[round.pk, "methods"])).content.decode()
    assert "grey card" in report and "BiSeNet" not in report and "dlib" not in report
    analysis = Analysis.objects.get(run__is_current=True, photo__name="0.png")
    assert evidence.stages_of(analysis) == ["original", "places", "corrected", "patch", "even"]
    for stage in evidence.stages_of(analysis):
        assert as_admin.get(reverse("stage", args=[analysis.pk, stage])).status_code == 200
    assert b"True colours" in as_admin.get(reverse("photo", args=[analysis.photo_id])).content
    with pytest.raises(GreycardError, match="No eyes"):
        build.opened(arms, cover_eyes=True)


def test_bad_places_are_refused_and_change_nothing(arms, as_admin):
    before = list(arms.photos.values_list("metadata"))
    with pytest.raises(GreycardError, match=r"0\.png.*lacks card_height"):
        join(arms, "image,card_x,card_y,card_width\n0,1,2,30")
    with pytest.raises(GreycardError, match="thousands comma"):
        join(arms, "image;card_x;card_y;card_width;card_height\n0;1,200;2;30;30")
    page = post_mark(as_admin, arms.photos.first(), CARD | {"card_width": 0})
    assert b"must be over 1" in page.content
    assert list(arms.photos.values_list("metadata")) == before


def test_masks_go_to_their_photos_and_are_erased_with_them(study, as_admin):
    pixels, mask = lit.frame(), np.zeros((360, 480), np.uint8)
    mask[60:300, 320:440] = 255
    photos = {f"{name}.png": build.encoded(pixels + n) for n, name in enumerate("abc")}
    image_set = build.image_set(study, photos, correction="none", skin="patch")
    join(image_set, "image,skin_mask\nb,outline.png")
    files = {"a_mask.png": mask, "outline.png": mask, "c.png": mask[:100], "z.png": mask}
    uploads = [SimpleUploadedFile(name, build.encoded(some)) for name, some in files.items()]
    page = as_admin.post(reverse("set-masks", args=[image_set.pk]), {"masks": uploads}, follow=True)
    assert b"Not used: 2 files" in page.content and b"480 x 100" in page.content
    a, b, c = results(image_set).values()
    assert a.skin_box == b.skin_box == (320, 60, 440, 300)
    assert "skin_not_marked" in c.flags
    build.erase(study, [image_set.photos.get(name="a.png").pk])
    assert SkinMask.objects.count() == 1


def test_a_set_with_a_labs_own_chart_by_form_and_by_api(study, as_admin):
    lines = [f"{n},{L},{a},{b}" for n, (L, a, b) in enumerate(charts.values_of("before-2014"), 1)]
    table = SimpleUploadedFile("own.csv", "\n".join(["patch,L,a,b", *lines]).encode())
    form = {"name": "Own", "skin": "patch", "correction": "chart", "target": 119, "ranges": "paper"}
    form |= {"faces": "detect", "engine": "builtin"}
    as_admin.post(reverse("new-set", args=[study.pk]), form | {"chart_file": table})
    run = runs.current_run(study.image_sets.get())
    assert (charts.values_of(run.settings.chart) == charts.values_of("before-2014")).all()
    url, form["chart"] = reverse("set-settings", args=[run.image_set_id]), run.settings.chart
    as_admin.post(url, form)
    assert runs.current_run(run.image_set) == run
    as_admin.post(url, form | {"again": ""})
    assert runs.current_run(run.image_set).pk > run.pk
    assert b"cannot be told" in as_admin.post(url, form | {"correction": "grey"}).content

    given = {"name": "API", "correction": "chart", "skin": "patch", "chart": run.settings.chart}
    made = as_admin.post(reverse("api-sets", args=[study.pk]), given, "application/json").json()
    assert runs.current_run(study.image_sets.get(pk=made["id"])).settings == run.settings
