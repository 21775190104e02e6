"""New rounds from a purpose, exemplar panels, and names."""

import pytest
from django.urls import reverse

from annotator.forms import purposes
from annotator.services import operations, round_changes
from ratings.errors import GreycardError
from ratings.models import Exemplar, Panel
from ratings.photos import panels
from ratings.rounds.settings import update_round
from ratings.storage import files
from ratings.studies.editing import create_study
from tests.support import build

FORM = {"name": "Ours", "scale": "fitzpatrick", "direction": "light_first", "tolerance": 1}
FORM |= {"reference": "exemplars", "colours": "original", "repeat_percent": 0, "pass_mark": 0}


def post(client, route, *arguments, **fields):
    return client.post(reverse(route, args=arguments), fields, follow=True)


def stored():
    return set(files.walk("exemplars"))


def test_the_three_rounds_take_the_panel_and_cover_the_same_photos(study, as_admin):
    photos, panel = build.image_set(study, 8), study.panels.create(name="Ours")
    build.analyse()
    for value in range(1, 7):
        photo = photos.photos.get(name=f"p{value}.jpg")
        post(as_admin, "pick-exemplar", panel.pk, value, photo=photo.pk)
    fields = FORM | {"purpose": "replicate", "order": "counterbalanced", "panel": panel.pk}
    post(as_admin, "new-round", photos.pk, **fields, instructions="Look at the cheeks.")
    three = list(study.rounds.all())
    assert [round.panel for round in three] == [None, panel, panel]
    assert three[0].series.is_counterbalanced
    for round in three:
        build.open_round(round)
        rated = round.items.filter(withheld="").values_list("photo__name", flat=True)
        assert (sorted(rated), round.instructions) == (["p0.jpg", "p7.jpg"], "Look at the cheeks.")


def test_every_default_makes_a_round_and_a_preview(study, as_admin):
    photos, defaults = build.image_set(study, 1), purposes.defaults(study)
    for scale, by_scale in defaults["scale"].items():
        for purpose in ("label", "crowd"):
            fields = (
                FORM
                | by_scale
                | defaults["purpose"][purpose]
                | {"scale": scale, "purpose": purpose}
            )
            post(as_admin, "new-round", photos.pk, **fields | {"name": f"{scale} {purpose}"})
            round = study.rounds.get(name=f"{scale} {purpose}")
            preview = as_admin.get(reverse("desk-preview", args=[photos.pk]), fields).text
            assert preview.count('class="choice"') == round.rating_scale.size
            assert round.quota == (100 if purpose == "crowd" else None)
    preview = as_admin.get(reverse("desk-preview", args=[photos.pk]), FORM | {"scale": "monk"})
    assert "need a panel for that scale" in preview.text and study.rounds.count() == 4


def test_one_photo_cannot_show_two_types(study, as_admin):
    photo, panel = build.image_set(study, 1).photos.get(), study.panels.create(name="Ours")
    build.analyse()
    post(as_admin, "pick-exemplar", panel.pk, 1, photo=photo.pk)
    before = stored()
    assert "two types" in post(as_admin, "pick-exemplar", panel.pk, 2, photo=photo.pk).text
    with build.FACES[0].open("rb") as file:
        assert "two types" in post(as_admin, "panel", panel.pk, value=3, file=file).text
    assert (panel.exemplars.count(), stored()) == (1, before)


def test_an_upload_is_cropped_to_its_face(study, as_admin, tmp_path):
    panel, scene = (
        study.panels.create(name="Ours"),
        build.pixels_of(build.WALL).repeat(5, 0).repeat(8, 1),
    )
    face = build.pixels_of(build.face())
    scene[50 : 50 + len(face), 800 : 800 + face.shape[1]] = face
    for value, pixels in ((1, scene), (2, build.pixels_of(build.WALL))):
        (path := tmp_path / "a.png").write_bytes(build.encoded(pixels))
        with path.open("rb") as file:
            post(as_admin, "panel", panel.pk, value=value, file=file, crop="on")
    cropped, whole = (build.pixels_of(files.load(one.file)).astype(int) for one in panel.chosen())
    is_skin = cropped[..., 0] - cropped[..., 2] > 20
    assert is_skin.mean() > 0.4 and cropped.shape[0] > cropped.shape[1]
    assert whole.shape == (200, 160, 3)


def test_a_panel_is_deleted_with_its_files_unless_a_round_uses_it(
    study, as_admin, django_capture_on_commit_callbacks
):
    before, panel = stored(), study.panels.create(name="Ours")
    first, _ = (panels.offer(panel, 1, build.face(n), "a test") for n in range(2))
    draft = build.draft(build.bulk_set(study, 1), panel=panel)
    assert "uses this panel" in post(as_admin, "delete-panel", panel.pk).text
    operations.finish(round_changes.delete_draft(draft, None))
    with django_capture_on_commit_callbacks(execute=True):
        post(as_admin, "remove-exemplar", first.pk)
        assert panel.exemplars.count() == 1
        as_admin.post(reverse("delete-panel", args=[panel.pk]))
    assert not Exemplar.objects.exists() and stored() == before
    built_in = panels.default_panel(study)
    assert "cannot change" in post(as_admin, "remove-exemplar", built_in.exemplars.first().pk).text


def test_names_stay_unique(study, admin, as_admin):
    round = build.draft(photos := build.bulk_set(study, 1))
    copies = [build.clone(round) for _ in range(2)]
    assert [copy.name for copy in copies] == ["Secret round (copy)", "Secret round (copy) (2)"]
    with pytest.raises(GreycardError, match="already has a round named"):
        update_round(copies[0], None, name=round.name)
    assert (
        "already has a round"
        in post(as_admin, "new-round", photos.pk, **FORM | {"name": round.name}).text
    )

    panel = panels.create(study, "monk", "Ours")
    assert (
        "already has a panel"
        in post(as_admin, "rename-panel", panel.pk, name="Composite faces").text
    )
    assert (
        "already has a panel" in post(as_admin, "panels", study.pk, name="Ours", scale="monk").text
    )
    post(as_admin, "rename-panel", panel.pk, name="Theirs")
    assert Panel.objects.get(pk=panel.pk).name == "Theirs"

    create_study("Other", admin)
    assert "of this name already" in post(as_admin, "study-settings", study.pk, name="Other").text
    assert "are saved" in post(as_admin, "study-settings", study.pk, name=study.name).text
