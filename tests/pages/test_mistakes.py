"""The mistakes that admins make, and the way back from each."""

from django.urls import reverse

from automation.analysis import runs
from ratings.models import Photo, Rating, Round, Study
from ratings.photos import panels
from ratings.photos.joining import plan_join
from ratings.reading.tables import read_table
from tests.support import build

ERASE = {"confirm": "erase"}


def post(client, route, thing, data=None):
    return client.post(reverse(route, args=[thing.pk]), data, follow=True)


def test_an_upload_of_the_wrong_folder_is_undone_and_earlier_photos_stay(study, as_admin):
    photos, other = build.image_set(study, 2), build.image_set(study, 4, "Other")
    panels.offer(study.panels.create(name="own"), 1, build.face(3), "upload")
    wrong = build.upload(
        photos, {"p0.jpg": build.face(0), "twin.jpg": build.face(1), "x.jpg": build.face(3)}
    )
    assert "Undo this upload" in as_admin.get(reverse("upload-report", args=[wrong.pk])).text
    assert post(as_admin, "erase-upload", wrong).context["target"].counts()["photos"] == 2
    post(as_admin, "erase-upload", wrong, ERASE)
    assert sorted(photos.photos.values_list("name", flat=True)) == ["p0.jpg", "p1.jpg"]
    assert (other.photos.count(), photos.uploads.count()) == (4, 1)
    assert study.panels.get().exemplars.count() == 1


def test_a_set_is_erased_with_its_rounds_and_no_others(study, as_admin):
    sets = [build.image_set(study, 2, name) for name in ("Kept", "Wrong")]
    build.analyse()
    for one in sets:
        build.rate_all(build.seat(build.opened(one, colours="corrected")))
    counts = post(as_admin, "erase-set", sets[1]).context["target"].counts()
    assert counts == {"photos": 2, "rounds": 1, "ratings": 2, "automated results": 2}
    post(as_admin, "erase-set", sets[1], ERASE)
    assert (list(study.image_sets.all()), Round.objects.get().image_set) == (sets[:1], sets[0])
    assert (Photo.objects.count(), Rating.objects.count()) == (2, 2)


def test_a_round_opened_on_the_wrong_backdrop_goes_back_to_draft(study, as_admin):
    photos = build.image_set(study, 2, target=40)
    build.analyse()
    round = build.opened(photos, colours="corrected")
    seat, too_dark = build.seat(round), round.items.first().rendition.recipe["gains"]
    for route in ("round", "round-results", "round-report"):
        assert "comes out too dark" in as_admin.get(reverse(route, args=[round.pk])).text
    assert "too dark" in as_admin.get(f"/api/v1/sets/{photos.pk}/").json()["analysis"]["warning"]
    post(as_admin, "set-correction", photos, {"correction": "balance"})
    build.analyse()
    assert "keeps the old pictures" in as_admin.get(reverse("round", args=[round.pk])).text
    report = as_admin.get(reverse("round-report", args=[round.pk])).text
    assert ("seen wrong colours" in report, "ratings may be wrong" in report) == (True, False)

    post(as_admin, "round-redraft", round)
    assert build.deal(seat).state == "not_open"
    assert "note warning" not in post(as_admin, "round-open", round).text
    assert min(build.deal(seat).trials[0].item.rendition.recipe["gains"]) > 2 * max(too_dark)
    assert "has begun" in post(as_admin, "round-redraft", round).text
    assert Round.objects.get().state == "open"


def test_a_corrected_round_on_a_set_with_no_correction_says_so(study, as_admin):
    photos = build.image_set(study, 1, correction="none")
    form = as_admin.get(reverse("new-round", args=[photos.pk])).context["form"]
    assert form["colours"].value() == "original"
    round = build.draft(photos, colours="corrected")
    assert "correction is off" in as_admin.get(reverse("round", args=[round.pk])).text


def test_a_form_sent_again_makes_no_second_study_or_series(study, as_admin):
    assert "already" in as_admin.post(reverse("new-study"), {"name": study.name}).text
    photos = build.image_set(study, 1)
    for _ in range(2):
        post(as_admin, "paper-rounds", photos, {"order": "paper"})
    assert (Study.objects.count(), Round.objects.count()) == (1, 3)


def test_a_set_is_renamed_without_a_new_run(study, as_admin):
    photos, _ = build.image_set(study, 1), build.image_set(study, 0, "Taken")
    data = runs.current_run(photos).options | {"ranges": "paper", "strict": ""}
    assert "already has" in post(as_admin, "set-settings", photos, data | {"name": "Taken"}).text
    post(as_admin, "set-settings", photos, data | {"name": "Better"})
    photos.refresh_from_db()
    assert (photos.name, photos.runs.count()) == ("Better", 1)


def test_a_wrong_metadata_column_is_removed(study, as_admin):
    photos = build.image_set(study, 1)
    table = read_table(b"image,subject,age\np0.jpg,7,30")
    runs.import_metadata(photos, plan_join(photos, table), None)
    assert "Tick the columns" in post(as_admin, "remove-columns", photos).text
    post(as_admin, "remove-columns", photos, {"columns": ["subject"]})
    photos.refresh_from_db()
    assert (photos.columns, photos.subject_column) == (["age"], "")
    assert photos.photos.get().metadata == {"age": "30"}


def test_links_that_only_this_computer_can_open_say_so(study, as_admin, settings):
    url = reverse("round", args=[build.seat(build.draft(build.image_set(study, 1))).round_id])
    assert "this computer only" in as_admin.get(url, headers={"Host": "127.0.0.1:8000"}).text
    settings.PUBLIC_URL = "https://tones.example.org"
    assert "this computer only" not in as_admin.get(url, headers={"Host": "127.0.0.1:8000"}).text


def test_undoing_a_large_upload_spares_the_part_that_was_sent_again(study, as_admin):
    photos = build.image_set(study, 3)
    wrong, right = photos.uploads.get(), build.upload(photos, {"p1.jpg": build.face(1)})
    build.rate_all(build.seat(build.opened(photos)))
    post(as_admin, "erase-upload", wrong, ERASE)
    assert Rating.objects.get().trial.item.photo == photos.photos.get(name="p1.jpg")
    post(as_admin, "erase-upload", right, ERASE)
    assert not photos.photos.exists()


def test_an_erased_photo_is_not_asked_for_again(study, as_admin):
    photos = build.image_set(study, 2)
    post(as_admin, "erase-photo", photos.photos.first(), ERASE)
    page = as_admin.get(reverse("upload-report", args=[photos.uploads.get().pk]))
    assert (page.context["counts"]["added"], page.context["unfinished"]) == (1, 0)


def test_erasing_the_last_practice_photo_is_warned_of(study, as_admin):
    round = build.draft(photos := build.image_set(study, 2), pass_mark=50)
    practice, other = photos.photos.all()
    build.set_known_answer(round, practice, "practice", 3)
    assert "no practice photo" in post(as_admin, "erase-photo", practice).text
    assert "no practice photo" not in post(as_admin, "erase-photo", other).text
