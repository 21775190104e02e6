"""A study's own scales, a set's cuts for each, and panels from labelled sets."""

import io

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.core.management import call_command
from django.urls import reverse

from automation.analysis import runs
from automation.vision.ranges import parse_ranges
from greycard.report import methods
from ratings.errors import GreycardError
from ratings.studies import scales
from ratings.studies.editing import create_study
from tests.support import build
from tests.support.reports import report_of

THREE = (["Light", "Medium", "Dark"], ["#e5bfad", "#a57a5e", "#4f372c"])
MONK_CUTS = "80,70,60,45,30,10,-10,-40,-60"


@pytest.fixture
def three(study):
    return scales.save_scale(study, "Three tones", *THREE, None)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [
        ("One", "from 2 to 12"),
        ("\n".join("abcdefghijklm"), "from 2 to 12"),
        ("Pale\npale", "same name"),
        ("Pale | #fff\nDark | #000000", "not a colour"),
        ("Pale | #ffffff\nDark", "every step"),
        ("0\n1\n2", "number the steps from 1"),
        ("II\nI", "number the steps from 1"),
    ],
)
def test_a_bad_scale_is_refused_with_its_cause(study, as_admin, steps, cause):
    response = as_admin.post(reverse("scales", args=[study.pk]), {"name": "Ours", "steps": steps})
    assert cause in response.text and not study.scales.exists()


def test_a_scale_is_frozen_once_used_and_belongs_to_its_study(study, three):
    scales.save_scale(study, "Three", ["A", "B", "C"], [], None, three)
    build.draft(build.bulk_set(study, 1), scale=three.key, reference="none")
    with pytest.raises(GreycardError, match="in use"):
        scales.save_scale(study, "Three", ["A", "B"], [], None, three)
    with pytest.raises(GreycardError, match="in use"):
        scales.delete_scale(three, None)
    with pytest.raises(GreycardError, match="no scale"):
        build.draft(
            build.bulk_set(create_study("Other", None), 1),
            scale=three.key,
            reference="none",
        )


@pytest.mark.parametrize("size", [2, 12])
def test_a_round_on_any_number_of_steps(study, as_admin, size):
    own = scales.save_scale(study, "Ours", [f"S{n}" for n in range(1, size + 1)], [], None)
    round = build.opened(build.bulk_set(study, 2), scale=own.key, reference="none")
    build.vote(round, {"0.png": (size, size, 1), "1.png": (1, 1, 1)})
    assert [row["final"] for row in build.table(round)] == [str(size), "1"]
    for route in ("round", "round-results", "round-report", "round-review"):
        assert as_admin.get(reverse(route, args=[round.pk])).status_code == 200
    assert as_admin.get(f"/rounds/{round.pk}/results.xlsx").status_code == 200
    assert f"S{size})" in methods.write(report_of(round)).text


def test_imports_read_a_scales_names_and_numbers(study, three, as_admin, tmp_path):
    (table := tmp_path / "r.csv").write_text("image,Ana,Bo\na.jpg,light,1\nb.jpg,Dark,3\n")
    given = {"file": SimpleUploadedFile("r.csv", table.read_bytes()), "scale": three.key}
    assert as_admin.post(reverse("api-imports", args=[study.pk]), given).status_code == 201
    call_command(
        "import_ratings",
        table,
        study=study.name,
        scale=three.key,
        stdout=io.StringIO(),
        stderr=io.StringIO(),
    )
    assert [[row["final"] for row in build.table(one)] for one in study.rounds.all()] == [
        ["1", "3"]
    ] * 2


def test_a_set_holds_cuts_for_every_scale_at_once(study, three, as_admin):
    photos = build.image_set(study, 2)
    build.analyse()
    rounds = [
        build.opened(photos, scale=key, reference="swatches")
        for key in ("fitzpatrick", "monk", three.key)
    ]

    def types():
        return [build.table(round)[0]["auto_type"] for round in rounds]

    ita, (paper, *others) = float(build.table(rounds[0])[0]["ita"]), types()
    assert paper and others == ["", ""]
    run, monk = runs.current_run(photos), parse_ranges(MONK_CUTS)
    runs.configure(photos, run.settings, None, monk)
    assert types() == [paper, str(monk.type_of(ita)), ""]
    url, cuts = reverse("set-cuts", args=[photos.pk]), {"fitzpatrick": "paper", "monk": MONK_CUTS}
    assert "takes 2 cuts" in as_admin.post(url, cuts | {three.key: "1,2,3"}).text
    as_admin.post(url, cuts | {three.key: f"{ita + 1},{ita - 1}"})
    assert types() == [paper, str(monk.type_of(ita)), "2"]


@pytest.mark.slow
def test_cuts_are_fitted_for_a_scale_of_ones_own(study, three, as_admin):
    photos = build.image_set(study, {path.name: path.read_bytes() for path in build.FACES[::2]})
    build.analyse()
    round = build.opened(photos, scale=three.key, reference="swatches")
    angles = {row["image"]: float(row["ita"]) for row in build.table(round)}
    build.vote(round, {name: [1 + (ita < 30) + (ita < -20)] for name, ita in angles.items()})
    figures = [f for section in report_of(round).sections for f in section.figures]
    (cuts,) = (figure.cuts for figure in figures if figure.cuts)
    as_admin.post(
        reverse("round-save-cuts", args=[round.pk]), {"name": "ours", "cuts": cuts, "use": 1}
    )
    assert all(row["auto_type"] == row["final"] != "" for row in build.table(round))
    report = report_of(round)
    assert "five-fold cross-validation" in methods.write(report).text
    assert "held out" in report.headlines()[-1][2]


def test_a_panel_is_filled_from_a_sets_column(study, three, as_admin):
    photos = build.image_set(
        study, {"wall.png": build.WALL, **{f"p{n}.jpg": build.face(n) for n in range(3)}}
    )
    build.analyse()
    build.describe(photos, "image,tone\nwall.png,Medium\np0.jpg,1\np1.jpg,Dark\np2.jpg,\n")
    panel = study.panels.create(name="Ours", scale=three.key)
    url = reverse("panel-from-set", args=[panel.pk])
    assert (
        "no usable photo for: Medium"
        in as_admin.post(url, {"column": f"{photos.pk}:tone"}, follow=True).text
    )
    assert {one.value: one.photo.name for one in panel.chosen()} == {1: "p0.jpg", 3: "p1.jpg"}
