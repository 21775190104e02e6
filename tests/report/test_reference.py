from itertools import combinations

import numpy as np
import pytest
from django.db.models import F
from django.urls import reverse

from annotator.results import load_report
from automation.analysis import runs
from automation.models import Analysis
from greycard.report import methods
from ratings.stats import agreement, measurements
from tests.support import build
from tests.support.reports import cells, entries, figures, measured, report_of


def value(statistic):
    return statistic.point().value


def test_the_statistics_equal_their_definitions():
    rng = np.random.default_rng(0)
    subjects = rng.integers(-1, 25, 60)
    truth = 100 + 10 * subjects + rng.normal(0, 8, 60)
    seen = truth + rng.normal(6, 9, 60)
    seen[3] = np.nan
    both = np.isfinite(seen)
    gaps = (seen - truth)[both]
    assert value(measurements.mean(seen - truth)) == pytest.approx(gaps.mean())
    assert value(measurements.limit_of_agreement(seen - truth, -1)) == pytest.approx(
        gaps.mean() - 1.96 * gaps.std(ddof=1)
    )
    table = np.stack([seen, truth], 1)[both]
    assert value(measurements.icc_with_reference(seen, truth)) == pytest.approx(
        value(agreement.icc(*entries(table), 2)), abs=1e-4
    )
    groups = [own for s in range(25) if len(own := seen[both & (subjects == s)]) > 1]
    pooled = sum(own.var() * len(own) for own in groups) / sum(len(own) - 1 for own in groups)
    assert value(measurements.within_subject_deviation(seen, subjects)) == pytest.approx(
        pooled**0.5
    )
    padded = np.array([[*own, *[0] * (10 - len(own))] for own in groups])
    assert value(measurements.icc_of_repeats(seen, subjects)) == pytest.approx(
        value(agreement.icc(*entries(padded), 1)), abs=1e-4
    )
    alike = [np.mean([a == b for a, b in combinations(own // 25, 2)]) for own in groups]
    assert value(measurements.same_type(seen // 25, subjects)) == pytest.approx(np.mean(alike))
    assert value(measurements.same_type(seen, np.full(60, -1))) is None


def with_subjects(study, photos):
    image_set = measured(study, photos)
    image_set.subject_column = "subject"
    image_set.save()
    image_set.photos.update(checksum=F("name"))
    return image_set


def lab_set(study, **more):
    """Twelve people, each with an arm that reads 2 too light and a palm that reads 6."""
    photos = {}
    for person in range(12):
        truth = 55 - 10 * person
        for site, error in (("arm", 2), ("palm", 6)):
            values = {"subject": f"s{person}", "Body site": site, "Colorimeter ITA": f"{truth},0"}
            photos[f"{person}-{site}"] = (truth + error, True, values | {"own": "III"})
    return with_subjects(study, photos | more)


def rated(study, image_set):
    votes = {name: {"Ana": 4, "Ben": 4} for name in image_set.photos.values_list("name", flat=True)}
    return build.imported(study, votes, image_set)


def test_the_machine_against_a_colorimeter(study):
    extra = {"subject": "x", "Body site": "arm", "own": ""}
    image_set = lab_set(
        study,
        unread=(10, True, extra | {"Colorimeter ITA": "-999"}),
        unlit=(40, False, extra | {"Colorimeter ITA": "10"}),
    )
    found = figures(rated(study, image_set))
    limits = cells(found["instrument-calibrated-bland-altman"])
    assert [row[0].split()[0] for row in limits.values()] == ["8.0", "4.0", "0.0"]
    by_site = cells(found["instrument-calibrated-by-column-0"])
    assert [(row[0], row[1].split()[0]) for row in by_site.values()] == [
        ("12", "2.0"),
        ("12", "6.0"),
    ]
    assert cells(found["instrument-calibrated-by-tone"])["Type I"][0] == "2"
    assert cells(found["instrument-uncalibrated-bland-altman"])["Bias"][0].startswith("30.0")
    scatter = found["instrument-calibrated-scatter"]
    assert "Reference (degrees)" in scatter.chart.svg and "“-999”" in scatter.notes[-1]
    assert cells(found["instrument-consensus-scatter"])["Same type"][0].startswith("24.0%")


def test_chosen_columns_of_lab_and_of_self_report(study, as_admin):
    photos = {f"p{n}": (40, False, {"l": "60", "b": "10", "own": "Type III"}) for n in range(3)}
    image_set = measured(study, photos)
    round, url = rated(study, image_set), reverse("set-reference", args=[image_set.pk])
    assert not any("instrument" in slug for slug in figures(round))
    assert b"both L* and b*" in as_admin.post(url, {"L": "l", "scale": "monk"}).content
    as_admin.post(url, {"L": "l", "b": "b", "type": "own", "scale": "fitzpatrick"})
    found = figures(round)
    biases = [
        cells(found[f"{slug}-bland-altman"])["Bias"][0].split()[0]
        for slug in ("instrument-uncalibrated", "own-type-uncalibrated", "own-type-consensus")
    ]
    assert biases == ["−5.0", "−1.00", "1.00"]
    api = reverse("api-reference", args=[image_set.pk])
    as_admin.put(api, {"type": "own", "scale": "monk"}, "application/json")
    assert figures(round)["own-type-consensus-scatter"].undefined


def test_repeatability_stands_beside_the_automated_figures(study, as_admin):
    angles = {"a": (30, 36), "b": (20, 28), "c": (5,)}
    photos = {
        f"{subject}{n}": (ita, False, {"subject": subject})
        for subject, own in angles.items()
        for n, ita in enumerate(own)
    }
    image_set = with_subjects(study, photos | {"lit": (-40, True, {"subject": "a"})})
    first = Analysis.objects.get(photo__name="a0")
    Analysis.objects.filter(pk=first.pk).update(figures=first.figures | {"rgb": (190, 150, 130)})
    round, words = rated(study, image_set), "type 50% of the time"
    found = figures(round)
    assert words in (note := found["apart-uncalibrated"].notes[-1]) and "5.0°" in note
    assert "repeatability-uncalibrated" in found and "repeatability-calibrated" not in found
    assert words in methods.write(report_of(round)).text
    for page, pk in (("set", image_set.pk), ("photo", image_set.photos.get(name="a0").pk)):
        assert words in as_admin.get(reverse(page, args=[pk])).content.decode()


def test_another_body_site_is_no_repeat_and_nor_is_a_copy(study):
    again = (50, True, {"subject": "s0", "Body site": "arm"})
    image_set = lab_set(study, again=again)
    found = load_report.repeats(runs.current_run(image_set))["calibrated"]
    assert (len(found.people), found.value("deviation")) == (
        2,
        pytest.approx(np.std([57, 50], ddof=1)),
    )
    image_set.photos.filter(name="again").update(checksum="0-arm")
    assert load_report.repeats(runs.current_run(image_set)) == {}
