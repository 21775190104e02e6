from collections import Counter

import numpy as np
import pytest
from PIL import Image

import greycard
from automation.analysis import framing, runs
from automation.vision.settings import Settings
from ratings.desk import eligibility
from ratings.errors import GreycardError
from ratings.photos import ijbc, panels, renditions
from ratings.rounds.drafts import create_paper_rounds
from ratings.rounds.items import choose_photos
from ratings.rounds.settings import update_round
from ratings.storage import files
from tests.support import build
from tests.support.build import WALL, face, pixels_of, rate_all, seat, table
from tests.support.reports import report_of


def shown(round, name):
    return renditions.jpeg_of(round.items.get(photo__name=name).rendition)


def test_a_corrected_round_waits_for_the_analysis(study):
    round = build.opened(build.image_set(study, {"a": face(), "wall": WALL}), colours="corrected")
    assert build.deal(ana := seat(round)).state == "waiting"
    build.analyse()
    assert np.abs(pixels_of(shown(round, "a"))[:100, :20].mean((0, 1)) - 119).max() < 8
    assert len(rate_all(ana)) == 2
    assert [(row["auto_status"], row["consensus"]) for row in table(round)] == [
        ("ok", "3"),
        ("no_face", "3"),
    ]


def test_a_new_run_keeps_old_results_and_never_changes_an_open_round(study):
    photos = build.image_set(study, 1)
    first = runs.current_run(photos)
    round = build.opened(photos, colours="corrected")
    runs.configure(photos, Settings("grey", 80), None)
    build.upload(photos, {"later": face(0)})
    build.add_photos(round, choose_photos(photos))
    build.analyse()
    as_first = list(first.analyses.first().result.gains)
    assert [item.rendition.recipe["gains"] for item in round.items.all()] == [as_first] * 2
    assert runs.current_run(photos).analyses.first().result.gains[0] < as_first[0]
    assert runs.configure(photos, Settings("grey"), None) == first


def test_cropping_and_covering_the_eyes(study):
    pair = build.encoded(np.hstack([pixels_of(face(0)), pixels_of(face(0))]))
    sideways = build.encoded(np.rot90(pixels_of(face(0))))
    photos = build.image_set(study, {"a": face(), "wall": WALL, "pair": pair, "sideways": sideways})
    build.analyse()
    covered, cropped = (
        build.opened(photos, cover_eyes=True),
        build.opened(photos, crop_to_face=True),
    )
    for name in ("a", "sideways"):
        for x, y in greycard.rate(face()).landmarks[:2]:
            eye = pixels_of(shown(covered, name))[
                int(y) - 12 : int(y) + 12, int(x) - 30 : int(x) + 30
            ]
            assert np.abs(eye.astype(int) - 119).max() <= 3
    assert [row["withheld"] for row in table(covered)] == ["", "no_face", "several_faces", ""]
    assert (len(rate_all(seat(covered))), len(rate_all(seat(cropped)))) == (2, 4)
    assert pixels_of(shown(cropped, "a")).size < 0.75 * pixels_of(face()).size


def test_the_protocol_freezes_and_a_clone_starts_afresh(study):
    round = build.opened(build.image_set(study, 2), scale="monk", reference="swatches")
    rate_all(seat(round), 10)
    with pytest.raises(GreycardError, match="froze"):
        update_round(round, None, scale="fitzpatrick")
    clone = build.clone(round)
    assert (clone.state, clone.scale, clone.items.count(), clone.seats.count()) == (
        "draft",
        "monk",
        2,
        1,
    )
    assert not table(clone, "ratings")
    build.analyse()
    assert {(row["consensus"], row["auto_type"]) for row in table(round)} == {("10", "")}


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"scale": "monk"}, "need a panel"),
        ({"quota": 5}, "ratings per photo"),
        ({"pass_mark": 50}, "no practice"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(study, settings, message):
    with pytest.raises(GreycardError, match=message):
        build.opened(build.bulk_set(study, 1), **settings)


@pytest.mark.parametrize("counterbalanced", [False, True])
def test_the_papers_three_rounds(study, counterbalanced):
    three = create_paper_rounds(build.image_set(study, 1), None, counterbalanced=counterbalanced)
    assert [(r.reference, r.colours) for r in three] == [
        ("swatches", "original"),
        ("exemplars", "original"),
        ("exemplars", "corrected"),
    ]
    build.analyse()
    for round in three:
        build.open_round(round)
    orders = []
    for name in "ABCDEF":
        rater, order = seat(three[1], name).rater, []
        assert build.deal(rater.seats.get(position=2)).state == "later"
        for _ in three:
            order.append(three.index((now := eligibility.next_seat(rater)).round))
            assert len(rate_all(now)) == 1
        orders.append(tuple(order))
    assert len(set(orders)) == (6 if counterbalanced else 1)
    assert orders[0] == (0, 1, 2)


def test_an_exemplar_is_never_a_photo_to_rate(study):
    photos = build.image_set(study, 8)
    build.analyse()
    panel = study.panels.create(name="own")
    for value, photo in enumerate(photos.photos.order_by("pk")[:5], 1):
        panels.choose(framing.offer_photo(panel, value, photo), None)
    with pytest.raises(GreycardError, match="every type"):
        build.opened(photos, panel=panel)
    panels.choose(last := panels.offer(panel, 6, face(5), "an upload of a photo in the set"), None)
    round = build.opened(photos, panel=panel)
    assert {trial.item.photo.name for trial in rate_all(seat(round))} == {"p6.jpg", "p7.jpg"}
    assert "lacking" not in " ".join(report_of(round).caveats())
    with pytest.raises(GreycardError, match="cannot change"):
        panels.choose(last, None)


def test_ijbc_offers_the_best_faces_of_each_tone(study, ijbc_folder):
    panel, offered, problems = ijbc.import_ijbc(ijbc_folder, study, None, per_tone=2)
    assert offered == dict.fromkeys(range(1, 7), 2)
    assert ["missing.jpg" in problem for problem in problems] == [True]
    assert Counter(e.origin.split("/")[-1].split("-")[0] for e in panel.exemplars.all()) == {
        "good": 6,
        "fair": 6,
    }
    assert (panel.source, panel.is_complete) == ("ijbc", False)
    first = panel.exemplars.first()
    assert Image.fromarray(pixels_of(files.load(first.file))).size == pytest.approx(
        (326, 408), abs=1
    )
    with pytest.raises(GreycardError, match=r"ijbc_metadata\.csv is missing"):
        ijbc.import_ijbc(ijbc_folder / "images", study, None)
