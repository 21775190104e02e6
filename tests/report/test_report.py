import json
import re

import numpy as np
import pytest
from django.conf import settings
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from annotator.results.exports import archives
from automation.analysis import runs
from greycard.report import methods
from greycard.report.report import PAGES
from ratings.models import Rater, Round
from ratings.rounds import roster
from ratings.scales import MONK
from tests.support import build
from tests.support.reports import cells, figures, measured, report_of
from tests.support.services import greycard

# Unanimous, two agree, all differ; no face; and 0, 1, 2 and more types from the machine.
PAPER = {
    "centre": ((352, 586, 44), 6, (550, 395, 28, 3)),
    "tail": ((302, 602, 63), 2, (530, 405, 29, 1)),
}


def test_ratings_built_to_the_papers_counts_give_its_percentages(study):
    votes, photos = {}, {}
    for cohort, (agreeing, no_face, apart) in PAPER.items():
        triples = np.repeat([(5, 5, 5), (5, 5, 6), (4, 5, 6)], agreeing, 0).tolist()
        angles = [None] * no_face + np.repeat([-37.0, -12.0, 12.0, 37.0], apart).tolist()
        for number, (triple, ita) in enumerate(zip(triples, angles, strict=True)):
            votes[f"{cohort}{number}"] = dict(zip("ABC", triple, strict=True))
            photos[f"{cohort}{number}"] = (ita, True, {"cohort": cohort})
    round = build.imported(study, votes, measured(study, photos))
    side_by_side = cells(figures(round, "column:cohort")["groups"])
    assert side_by_side["Photos"] == ["982", "967"]
    assert side_by_side["All agree"] == ["352 (35.8%)", "302 (31.2%)"]
    assert side_by_side["A majority agrees"] == ["586 (59.7%)", "602 (62.3%)"]
    assert side_by_side["All differ"] == ["44 (4.5%)", "63 (6.5%)"]
    assert side_by_side["No automated result"] == ["6", "2"]
    assert side_by_side["Machine (calibrated): Same type"] == ["550 (56.4%)", "530 (54.9%)"]
    tail = figures(round, "column:cohort", "tail")
    assert [row[1] for row in tail["apart-calibrated"].texts] == ["530", "405", "29", "1"]
    assert cells(tail["confusion-calibrated"])["V"] == ["0", "1", "29", "405", "530", "0"]
    assert cells(tail["no-result"])["Type V"] == ["967", "2", "0.2%", "2 no face"]


@pytest.mark.slow
def test_fitzpatrick17k_from_a_shell(transactional_db, shared, admin):
    path = shared / "fitzpatrick17k/two_teams.csv"
    mapped = ["--image-column=md5hash", "--raters", "fitzpatrick_scale", "fitzpatrick_centaur"]
    found = json.loads(greycard("agreement", path, "--json", *mapped).stdout)
    (pair,) = found["pairs"]
    assert (found["images"], pair["n"], f"{pair['exact']:.1%} {pair['within_one']:.1%}") == (
        16577,
        15230,
        "47.9% 91.0%",
    )
    done = greycard(
        "import_ratings", path, "--study=Groh", *mapped, DATABASE_URL=settings.TEST_DATABASE_URL
    )
    report = figures(Round.objects.get(pk=done.stdout))
    assert [cell.split()[0] for cell in report["pairs"].texts[0][1:4]] == [
        "15,230",
        "47.9%",
        "91.0%",
    ]
    assert cells(report["coefficients"])["Krippendorff's alpha, ordinal"][0].startswith(
        f"{found['alpha_ordinal']:.2f} ("
    )


def test_agreement_on_too_little_is_null(tmp_path):
    (tmp_path / "few.csv").write_text("image,a,b\nx,1,\ny,,2\n")
    found = json.loads(greycard("agreement", tmp_path / "few.csv", "--json").stdout)
    assert (found["ratings"], found["alpha_ordinal"], found["pairs"][0]["exact"]) == (2, None, None)
    assert (
        "undefined (no photo has two ratings)" in greycard("agreement", tmp_path / "few.csv").stdout
    )


@pytest.mark.parametrize(
    "votes", [[], [[3]], [[-1], [-1]], [[3], [3]], [[1], [4]], [[2, 2], [2, 5], [2, 6]]]
)
def test_a_thin_round_never_shows_nan_or_fails(study, as_admin, votes):
    round = build.opened(build.image_set(study, {"a": build.face(), "wall": build.WALL}))
    build.analyse()
    for number, own in enumerate(votes):
        build.rate_all(
            build.seat(round, f"R{number}"), lambda t, own=own: own[t.number - 1], most=len(own)
        )
    page = "".join(
        as_admin.get(reverse("round-report-part", args=[round.pk, p])).text for p in PAGES
    )
    assert "Undefined: " in page
    assert not re.search(r"\b(nan|inf|None)\b", page)
    assert "Methods" in archives.standalone_report(report_of(round), "Study")


@pytest.mark.parametrize("counterbalanced", [False, True])
def test_a_better_protocol_is_found_and_one_order_is_called_confounded(study, counterbalanced):
    photos, rng = build.bulk_set(study, 25), np.random.default_rng(0)
    noisy, clean = build.opened(photos), build.opened(photos)
    for name in "AB":
        for round in (clean, noisy) if counterbalanced and name == "B" else (noisy, clean):
            build.rate_all(
                build.seat(round, name),
                lambda t, r=round: 3 if r == clean else int(rng.integers(1, 7)),
            )
    figure = figures(clean)[f"against-{noisy.pk}"]
    assert (figure.texts[0][1][:6], figure.texts[0][-1]) == ("100.0%", "this round")
    assert ("Confounded with practice" in figure.notes[0]) != counterbalanced


def test_raters_lean_and_can_be_split_by_their_answers_or_left_out(study):
    votes = {
        str(n): {"A": n % 4 + 1, "B": n % 4 + 1, "C": n % 4 + 2 + n % 2, "D": n % 4 + 2}
        for n in range(40)
    }
    round = build.imported(study, votes)
    for rater in Rater.objects.all():
        Rater.objects.filter(pk=rater.pk).update(
            answers={"Region": "N" if rater.name in "AB" else "S"}
        )
    assert [row[3] for row in figures(round)["raters"].texts] == [
        "lighter",
        "lighter",
        "darker",
        "darker",
    ]
    assert cells(figures(round, "question:Region")["groups"])["All agree"] == [
        "40 (100.0%)",
        "20 (50.0%)",
    ]
    roster.exclude_rater(Rater.objects.get(name="C"), "screen too dark", None)
    assert list(cells(figures(round)["raters"])) == ["A", "B", "D"]
    assert "Left out: C (screen too dark)." in report_of(round).caveats()
    assert len(build.table(round, "ratings")) == 160


def test_monk_cuts_are_fitted_saved_and_reused_and_uncalibrated_photos_stand_apart(study, as_admin):
    photos = {str(n): (80.0 - n, n % 4 > 0, {"age": str(n)}) for n in range(160)}
    image_set = measured(study, photos)
    round = build.imported(
        study,
        {n: {"A": int(n) // 16 + 1, "B": int(n) // 16 + 1} for n in photos},
        image_set,
        scale="monk",
    )
    before = figures(round)
    assert "no ITA cuts for the Monk scale" in before["apart-calibrated"].undefined
    saving = {"name": "ours", "cuts": before["fitted-cuts-calibrated"].cuts, "use": "1"}
    as_admin.post(reverse("round-save-cuts", args=[round.pk]), saving)
    after = figures(round, "column:age")
    assert cells(after["apart-calibrated"])["Same type"] == ["119", "99.2%"]  # held out
    assert sum(int(row[1]) for row in after["apart-uncalibrated"].texts) == 40
    assert after["groups"].header[1:] == ("0 to 39", "40 to 79", "80 to 119", "120 to 159")
    assert "cuts fitted without it" in after["fair-test-calibrated"].notes[0]
    assert runs.find_ranges(study, "ours") == runs.current_run(image_set).ranges_for(MONK)
    (finding,) = (one for one in report_of(round).findings if one.page == "machine")
    assert "matched the consensus on 99.2%" in finding.text
    assert "five-fold cross-validation" in methods.write(report_of(round)).text


def test_importing_on_the_page_joins_photos_and_is_all_or_nothing(study, as_admin):
    photos = build.image_set(study, 2)

    def send(text, **more):
        data = {
            "file": SimpleUploadedFile("r.csv", text.encode()),
            "name": "R",
            "scale": "fitzpatrick",
            "image_set": photos.pk,
        }
        return as_admin.post(
            reverse("import-ratings", args=[study.pk]), data | more, follow=True
        ).text

    assert "Row 3, column “b”" in send("image,a,b\np0,1,2\np1,2,9")
    assert "Import 5 ratings by 2 raters" in send(
        good := "image,a,b\np0,1,2\np1,2,-1\nother,3,", preview="1"
    )
    assert not Round.objects.exists()
    assert "Two raters gave a photo the same label" in send(good)
    assert "already has a round" in send(good)
    rows = build.table(round := Round.objects.get())
    assert [(r["image"], r["rule"], r["auto_status"]) for r in rows] == [
        ("p0.jpg", "tie", "pending"),
        ("p1.jpg", "single", "pending"),
        ("other", "single", "no_file"),
    ]
    build.open_round(clone := build.clone(round))
    assert len(build.rate_all(build.seat(clone))) == 2
