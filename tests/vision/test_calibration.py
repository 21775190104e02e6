import calibration
import frames
import numpy as np
import pytest
from PIL import ExifTags, Image

import greycard
from automation.vision import chart_detection, charts, colour
from automation.vision.advice import advise
from automation.vision.engine import load_engine
from automation.vision.geometry import Box
from automation.vision.pipeline import examine
from automation.vision.places import Places
from greycard import GreycardError, Settings
from ratings.photos.panels import COMPOSITES
from ratings.reading import light, recipes
from tests.support import lit
from tests.support.build import encoded, pixels_of

PATCH = {"skin": "patch", "skin_box": frames.SKIN}


def by_chart(pixels, **options):
    usual = PATCH | {"correction": "chart", "chart_corners": frames.CORNERS}
    return greycard.rate(pixels, **usual | options)


def by_card(pixels, **options):
    usual = PATCH | {"correction": "card", "card_box": frames.CARD}
    return greycard.rate(pixels, **usual | options)


def test_a_chart_undoes_the_camera():
    result = by_chart(lit.frame())
    assert (result.L, result.a, result.b) == pytest.approx(lit.SKIN_LAB, abs=0.7)
    assert abs(result.ita_uncorrected - lit.SKIN_ITA) > 20
    assert (result.calibrated, result.located_by, result.flags) == (True, "given", ())
    assert 0 < result.fit_error < 2


def test_raters_get_the_colours_that_were_measured():
    pixels = lit.frame()
    result = by_chart(pixels)
    shown = np.asarray(recipes.correct(Image.fromarray(pixels), result.correction_recipe()))
    assert shown[100:200, 330:430].mean((0, 1)) == pytest.approx(result.rgb, abs=0.3)
    assert np.abs(shown - result.after_correction(pixels)).max() < 0.7
    ramp = light.through_curves(np.arange(1, 256.0)[:, None].repeat(3, 1), result.curves)
    assert (np.diff(ramp, axis=0) > 0).all()


def test_a_card_is_brought_to_its_reflectance():
    pixels = lit.frame(is_linear=True)
    result = by_card(pixels, reflectance=lit.CARD_PERCENT)
    assert result.ita == pytest.approx(lit.SKIN_ITA, abs=1)
    assert (result.calibrated, result.fit_error, result.flags) == (True, None, ())
    brighter = by_card(pixels, target=140)
    assert brighter.after_correction(brighter.patches[0]) == pytest.approx([140] * 3, abs=0.1)


def test_the_error_is_of_a_patch_that_the_fit_did_not_see():
    pixels = lit.frame()
    lit.paint(pixels, 1, lit.camera(colour.lab_to_light((64.37, 18.02, 27.05))))
    assert by_chart(pixels).patch_errors[1] == pytest.approx(10, abs=1)


def covered(patches):
    pixels = lit.frame()
    for patch in patches:
        lit.paint(pixels, patch, (110, 70, 50))
    return pixels


@pytest.mark.parametrize(
    ("pixels", "corners"),
    [
        (lit.frame(), np.roll(frames.CORNERS, 4)),
        (lit.frame(), np.add(frames.CORNERS, (40, 0) * 4)),
        (lit.frame(), (320, 60, 440, 60, 440, 300, 320, 300)),
        (covered([5, 11, 17, 10]), frames.CORNERS),
        (np.dstack([lit.frame()[..., 1]] * 3), frames.CORNERS),
    ],
    ids=["upside down", "a column out", "on skin", "a thumb", "greyscale"],
)
def test_a_poor_fit_is_not_calibrated(pixels, corners):
    result = by_chart(pixels, chart_corners=corners)
    assert "poor_fit" in result.flags
    assert (result.corrected, result.calibrated, result.correction_recipe()) == (False, False, {})


@pytest.mark.parametrize(
    ("flag", "patch", "fill", "half"),
    [
        ("calibration_clipped", 18, 255, 17),
        ("calibration_glare", 8, 235, 4),
        ("calibration_glare", 12, (120, 115, 140), 17),
    ],
)
def test_spoilt_patches_are_flagged_and_left_out(flag, patch, fill, half):
    pixels = lit.frame()
    lit.paint(pixels, patch, fill, half)
    result = by_chart(pixels)
    assert (result.flags, result.patch_errors[patch], result.calibrated) == ((flag,), None, True)
    assert result.ita == pytest.approx(lit.SKIN_ITA, abs=2)


def test_uneven_light_is_flagged():
    fall = np.geomspace(1, 0.35, 480)[None, :, None]
    pixels = np.rint(colour.from_linear(colour.to_linear(lit.frame()) * fall)).astype(np.uint8)
    assert "calibration_uneven" in by_chart(pixels).flags
    pixels[230:320, 40:160] = np.linspace(80, 105, 120)[None, :, None]
    assert "calibration_uneven" in by_card(pixels).flags


@pytest.mark.parametrize(
    ("box", "fill", "flag"),
    [
        (frames.CARD, 255, "calibration_clipped"),
        (frames.CARD, (40, 90, 200), "poor_fit"),
        ((30, 30, 230, 150), None, "poor_fit"),
        ((450, 300, 120, 90), None, "card_missing"),
        (None, None, "card_missing"),
    ],
)
def test_what_is_no_card_corrects_nothing(box, fill, flag):
    pixels = lit.frame()
    if fill:
        pixels[230:320, 40:160] = fill
    result = by_card(pixels, card_box=box)
    assert (flag in result.flags, result.status, result.calibrated) == (True, "ok", False)


def test_another_photo_calibrates_unless_its_exposure_differs():
    def shot(pixels, seconds):
        exif = Image.Exif()
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.ExposureTime] = seconds
        return encoded(pixels, "JPEG", quality=98, exif=exif)

    chart, arm = shot(lit.frame(), 0.01), lit.frame()[60:300, 320:440]
    same, other = (
        by_chart(shot(arm, seconds), skin_box=None, calibration_photo=chart)
        for seconds in (0.01, 0.02)
    )
    assert same.ita == pytest.approx(lit.SKIN_ITA, abs=2)
    assert (same.calibrated, same.located_by) == (True, "other_photo")
    assert (other.calibrated, "exposure_differs" in other.flags) == (False, True)


@pytest.mark.parametrize("turns", [1, 2])
def test_the_detector_finds_a_turned_chart_which_is_then_no_skin(turns):
    pixels = np.rot90(lit.frame(), turns).copy()
    pixels[np.abs(pixels.astype(int) - 60).max(2) < 8] = lit.camera(
        colour.lab_to_light(lit.SKIN_LAB)
    )
    found = examine(encoded(pixels), None, Settings("chart", skin="patch"))
    assert (found.result.located_by, found.result.calibrated) == ("detector", True)
    assert found.result.ita == pytest.approx(lit.SKIN_ITA, abs=2)
    assert not np.rot90(np.asarray(found.skin_mask()), -turns)[25:185, 25:265].any()


def test_the_detector_never_guesses(monkeypatch):
    shuffled = np.random.default_rng(0).permutation(lit.camera(lit.TRUE_CHART))
    pixels = frames.frame(shuffled, (150, 110, 90), np.random.default_rng(0))
    result = by_chart(pixels, chart_corners=None)
    assert (result.flags[0], result.calibrated) == ("chart_missing", False)
    monkeypatch.setattr(chart_detection, "is_installed", lambda: False)
    assert "chart_missing" in by_chart(lit.frame(), chart_corners=None).flags
    assert "Mark the chart" in (warning := advise(result.settings, [], 1).warning)
    assert ".[charts]" in warning


@pytest.mark.parametrize("name", ["classic", "passport-upright", "passport-dark"])
def test_the_real_charts_are_found_and_read(shared, name):
    result = by_chart(shared / f"charts/{name}.png", chart_corners=None, skin_box=(20, 20, 40, 40))
    assert (result.located_by, result.calibrated) == ("detector", True)
    greys = colour.to_lab(result.after_correction(result.patches[19:23]))
    assert greys == pytest.approx(charts.values_of("after-2014")[19:23], abs=3.5)


def test_the_editions_are_x_rites(shared):
    for name in charts.EDITIONS:
        own = charts.from_name_or_file(shared / f"charts/reference-{name}.csv")
        assert (charts.values_of(own) == charts.values_of(name)).all()


@pytest.mark.parametrize(("correction", "median", "p95"), [("chart", 2, 7), ("card", 4, 11)])
def test_simulated_captures(shared, correction, median, p95):
    found = calibration.simulated(shared / "charts", correction, step=67)
    assert found["calibrated"] == found["frames"] > 50
    assert found["median"] <= median and found["p95"] <= p95


def test_a_card_is_neither_backdrop_nor_a_faces_skin():
    face = pixels_of(COMPOSITES / "3.jpg").copy()
    face[20:140, 5:65] = 200
    places = Places(card=Box(5, 20, 60, 120))
    found = examine(encoded(face), load_engine("builtin"), Settings("grey"), places=places)
    assert found.result.gains == pytest.approx((1, 1, 1), abs=0.02)
    assert not np.asarray(found.backdrop.resize((400, 500)))[25:135, 8:60].any()
    places = Places(card=Box(110, 290, 50, 40))
    found = examine(encoded(face), load_engine("builtin"), Settings(), places=places)
    assert not np.asarray(found.skin_mask())[290:330, 110:160].any()


def test_a_face_is_calibrated_by_a_chart():
    face = pixels_of(COMPOSITES / "4.jpg")
    pixels = np.zeros((500, 680, 3), np.uint8)
    pixels[:360, :280] = lit.frame()[:, :280]
    pixels[:, 280:] = np.rint(lit.camera(colour.to_linear(face)))
    result = greycard.rate(pixels, correction="chart", chart_corners=frames.CORNERS)
    assert result.calibrated and result.ita == pytest.approx(greycard.rate(face).ita, abs=3)


def test_a_small_chart_in_a_huge_photo_keeps_its_pixels():
    pixels = np.full((2700, 4200, 3), 60, np.uint8)
    pixels[:90, :120] = Image.fromarray(lit.frame()).reduce(4)
    places = {"chart_corners": np.divide(frames.CORNERS, 4), "skin_box": np.divide(frames.SKIN, 4)}
    result = by_chart(encoded(pixels, "BMP"), **places)
    assert result.calibrated and result.ita == pytest.approx(lit.SKIN_ITA, abs=2)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        (slice(0, 23), "lacks patch 24"),
        (slice(None, None, -1), "must be its greys"),
    ],
)
def test_a_labs_own_values_are_checked(tmp_path, rows, message):
    lines = [
        f"{n};{L};{a};{b}" for n, (L, a, b) in enumerate(charts.values_of("after-2014")[rows], 1)
    ]
    (tmp_path / "own.csv").write_text("\n".join(["Patch;L*;a*;b*", *lines]).replace(".", ","))
    with pytest.raises(GreycardError, match=message):
        by_chart(lit.frame(), chart=tmp_path / "own.csv")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"correction": "card", "reflectance": 0.18}, "in percent"),
        ({"correction": "card", "reflectance": 18, "target": 100}, "not both"),
        ({"correction": "chart", "chart": "passport"}, "after-2014, before-2014"),
        ({"correction": "chart", "chart_corners": (0, 0, 9, 0, 0, 9, 9, 9)}, "go round"),
        ({"chart": "before-2014"}, "only to the chart"),
        ({"skin_box": frames.SKIN}, "only with skin"),
        ({"skin": "patch", "skin_box": (0.1, 0.1, 0.5, 0.5)}, "in pixels"),
        ({"skin": "patch", "cropped": True}, "has no face"),
    ],
)
def test_mistakes_are_named(arguments, message):
    with pytest.raises(GreycardError, match=message):
        greycard.rate(lit.frame(), **arguments)
