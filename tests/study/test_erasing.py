import io
from pathlib import Path

import numpy as np
import pytest
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.urls import reverse

from annotator.services import file_removal, operations
from annotator.services.erasure import erase
from annotator.services.erasure_targets import Target
from automation.analysis import analysing, framing
from automation.models import Analysis, Embedding, Sample
from automation.pairs import samples
from automation.pairs.sampling import Plan
from automation.queue import jobs, sweeper
from ratings.desk import assignment
from ratings.models import Event, Exemplar, Photo, Rater, Rating, Rendition
from ratings.photos import panels, renditions
from ratings.studies import invitations
from tests.support import build


@pytest.fixture
def round(transactional_db, study):
    """Four subjects with two photos each: rated, embedded, paired, and one of them an exemplar."""
    named = {f"90{n // 2}_{n % 2}M30.JPG": build.face(n) for n in range(8)}
    photos = build.image_set(study, named | {"twin.jpg": build.face(0)})
    np.savez(
        file := io.BytesIO(), names=list(named), e=np.random.default_rng(0).normal(size=(8, 4))
    )
    matcher = build.embeddings(photos, file.getvalue(), "e.npz")
    samples.request_sample(matcher, Plan(10, 0, 50, 0.5), {}, None)
    build.analyse()
    panel = study.panels.create(name="own")
    panels.choose(framing.offer_photo(panel, 1, photos.photos.get(name="900_1M30.JPG")), None)
    for value in range(2, 7):
        panels.choose(panels.offer(panel, value, build.face(20 + value), "upload"), None)
    round = build.opened(photos, colours="corrected", panel=panel)
    for name, value in (("Ana", 2), ("Bo", 4)):
        build.rate_all(build.seat(round, name), value)
    for rendition in Rendition.objects.all():
        renditions.jpeg_of(rendition)
    return round


def named_files():
    return {row.file for model in (Photo, Rendition, Exemplar) for row in model.objects.all()}


def on_disk(names):
    return {name for name in names if Path(settings.MEDIA_ROOT, name).exists()}


def everything_stored():
    return str([list(model.objects.values_list()) for model in apps.get_models()])


def test_a_subject_goes_with_copies_exemplars_pairs_and_files(round, as_admin, admin):
    before, photo = named_files(), Photo.objects.get(name="900_0M30.JPG")
    url = reverse("erase-photo", args=[photo.pk]) + "?subject"
    page = as_admin.post(url, {"confirm": "no"})
    counts = page.context["target"].counts()
    assert [counts[name] for name in ("photos", "ratings", "embeddings", "exemplar copies")] == [
        3,
        4,
        2,
        1,
    ]
    assert "Backups and exports" in page.text
    assert "will be closed" in page.text

    as_admin.post(url, {"confirm": "erase"})
    assert on_disk(before) == named_files()
    assert len(before - named_files()) == 6
    assert (
        Embedding.objects.count(),
        len(Sample.objects.get().members),
        len(build.table(round)),
    ) == (6, 6, 6)
    for trace in ("900_", "twin.jpg", photo.checksum):
        assert trace not in everything_stored()
    assert (round.state, Event.objects.get(action="erased").actor) == ("closed", admin)
    assert as_admin.get(reverse("round-report", args=[round.pk])).status_code == 200


def test_a_rater_goes_and_the_consensus_follows(round):
    build.erase(round.study, rater=Rater.objects.get(name="Ana"))
    assert "'Ana'" not in everything_stored()
    assert {row["consensus"] for row in build.table(round)} == {"4", ""}


def test_a_study_goes_and_leaves_only_its_log(round):
    before = named_files()
    build.erase(round.study, is_whole_study=True)
    ours = [
        model for model in apps.get_models() if model._meta.app_label in ("ratings", "automation")
    ]
    assert [model for model in ours if model.objects.exists()] == [Event]
    assert (on_disk(before), Event.objects.first().action) == (set(), "erased")


def test_files_go_only_after_the_commit_even_if_the_process_dies(round, monkeypatch):
    before, target = named_files(), Target(round.study, [Photo.objects.get(name="903_0M30.JPG").pk])
    with transaction.atomic():
        operations.finish(erase(target, None))
        transaction.set_rollback(True)
    assert (on_disk(before), Rating.objects.count()) == (before, 16)
    with monkeypatch.context() as patch:
        patch.setattr(file_removal, "remove_files", lambda: None)
        operations.finish(erase(target, None))
    assert on_disk(before) == before
    sweeper.sweep()
    assert on_disk(before) == named_files() != before


def test_a_job_that_is_running_stores_nothing(study, monkeypatch):
    build.image_set(study, 1)
    analyse = analysing.analyse

    def erased_meanwhile(job):
        outcome = analyse(job)
        build.erase(study, [job.photo_id])
        return outcome

    monkeypatch.setattr(analysing, "analyse", erased_meanwhile)
    assert jobs.run_next()
    assert not Analysis.objects.exists()


def test_a_subject_is_looked_up_in_every_set_and_erased_from_those_chosen(study, as_admin):
    sets = [
        build.image_set(
            study, {"120_0M30.JPG": build.face(n), "7_0M30.JPG": build.face(9 + n)}, name
        )
        for n, name in enumerate(("Indoors", "Outdoors", "Strangers"))
    ]
    from_photo = (
        reverse("erase-photo", args=[sets[0].photos.get(name="120_0M30.JPG").pk]) + "?subject"
    )
    assert "Outdoors, Strangers also have a subject 120" in as_admin.get(from_photo).text
    url = reverse("erase-subject", args=[study.pk]) + "?subject=120"
    assert as_admin.get(url).text.count("thumbnail.jpg") == 3
    chosen = f"{url}&set={sets[0].pk}&set={sets[1].pk}"
    assert (
        "may remain in “Strangers”" in as_admin.post(chosen, {"confirm": "erase"}, follow=True).text
    )
    assert [one.photos.count() for one in sets] == [1, 1, 2]


def test_a_set_erased_in_the_middle_of_an_exchange_is_gone_and_no_error(study, client, monkeypatch):
    round = build.opened(build.bulk_set(study, 1))
    link = invitations.invite_rater(round, "Ana", None)
    client.get(f"/join/{link.token}/")
    seat = round.seats.get()

    def finish_then_erase(*_):
        build.erase(study, image_set=round.image_set)
        return [], assignment.DealtTrials("done", 0)

    monkeypatch.setattr(assignment, "exchange", finish_then_erase)
    reply = client.post(f"/api/v1/desk/{seat.key}/exchange/", [], "application/json")
    assert reply.status_code == 404
