"""What a rater withdraws, or tells only the admin, reaches no researcher."""

import io
import zipfile

import pytest
from django.test import Client
from django.urls import reverse

from annotator.results.exports import archives
from ratings.models import Photo
from ratings.rounds import roster
from ratings.studies import consent, invitations
from tests.support import build


def text_of(response):
    data = build.body(response)
    if data[:2] != b"PK":
        return data.decode()
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        return "".join(archive.read(name).decode() for name in archive.namelist())


@pytest.mark.parametrize("was_left_out", [False, True])
def test_a_rater_who_withdraws_is_in_nothing_that_a_researcher_gets(study, as_admin, was_left_out):
    study.consent_text = "I agree."
    study.save()
    round, browser = build.opened(build.bulk_set(study, 2)), Client()
    for name in ("Stayer", "Wanda"):
        link = invitations.invite_rater(round, name, None)
        consent.decide(link.rater, "given", 0)
        consent.store_answers(link.rater, {"Town": f"{name}ville"})
        build.rate_all(seat := link.rater.seats.get())
        seat.sessions.create()
    if was_left_out:
        roster.exclude_rater(link.rater, "in doubt", None)
    browser.get(reverse("join", args=[link.token]))
    browser.post(reverse("desk-consent", args=[seat.key]), {"decision": "withdrawn", "version": 0})

    routes = ["round", "round-results", "round-report", "round-archive", "round-workbook"]
    urls = [reverse(route, args=[round.pk]) for route in (*routes, "api-ratings", "api-results")]
    urls += [
        reverse("round-csv", args=[round.pk, name])
        for name in ("consensus", "ratings", "revisions")
    ]
    urls.append(reverse("photo", args=[Photo.objects.first().pk]))
    researcher = build.researcher(study)
    for url in urls:
        text = text_of(researcher.get(url))
        assert ("Stayer" in text, "Wanda" in text) == (True, False), url
    assert [row["rater"] for row in build.table(round, "sessions")] == ["Stayer"]
    record = build.table(round, "raters")[1]
    assert [record[name] for name in ("rater", "rated", "consent", "Town")] == [
        "Wanda",
        "2",
        "withdrawn",
        "",
    ]


def test_a_column_of_peoples_names_brings_a_warning(study, as_admin):
    photos = build.bulk_set(study, 12)
    photos.columns = ["who", "Surname", "group", "age", "contact"]
    photos.save()
    for n, photo in enumerate(photos.photos.all()):
        cells = [
            f"{chr(65 + n)}da Øvergård",
            "x",
            ["East Asian", "South Asian"][n % 2],
            str(20 + n),
            f"p{n}@example.org",
        ]
        Photo.objects.filter(pk=photo.pk).update(
            metadata=dict(zip(photos.columns, cells, strict=True))
        )
    url = reverse("round-publish", args=[(round := build.opened(photos)).pk])
    assert archives.telling_columns(round) == ["who", "Surname", "contact"]
    assert "“who” seems to name people" in text_of(as_admin.post(url, {"columns": ["who", "age"]}))
    assert "seems to name" not in text_of(as_admin.post(url, {"columns": ["group", "age"]}))
