"""The photo browser: its filters, orders and views, and what is done with a selection."""

import numpy as np
import pytest
from django.urls import reverse

from annotator.results import browsing
from automation.analysis import runs
from automation.vision.ranges import NAMED
from ratings.models import Panel
from ratings.rounds import roster
from ratings.rounds.drafts import create_paper_rounds
from tests.support import build

VOTES = {
    "Zoë.jpg": [2, 2, 2],
    "a.jpg": [1, 1, 2],
    "b.jpg": [2, 3, 4],
    "c.jpg": [6, 6, -1],
    "d.jpg": [5, 5, 5],
}
ITA = {"Zoë.jpg": 30.0, "a.jpg": 60.0, "b.jpg": -30.0, "c.jpg": -60.0, "d.jpg": None}
METADATA = "image,subject,2020\nZoë,s1,Côte\na,s1,x\nb,S1,x\nc,s2,\nd,s3,y\nspare,s4,y"


@pytest.fixture
def round(study):
    names = [*VOTES, "spare.jpg"]
    photos = build.image_set(study, {name: build.face(n) for n, name in enumerate(names)})
    build.describe(photos, METADATA)
    for analysis in runs.current_run(photos).analyses.all():
        ita = ITA.get(analysis.photo.name, 0.0)
        analysis.state, analysis.ita = "done", ita
        analysis.status = "no_face" if ita is None else "ok"
        analysis.flags = " uneven_light " if ita == 60 else ""
        analysis.figures = {"status": analysis.status, "ita": ita, "flags": analysis.flags.split()}
        analysis.figures |= {"corrected": False}
        analysis.save()
    made = build.opened(photos, photos=ids(photos, *VOTES))
    build.vote(made, VOTES)
    return made


def ids(image_set, *names):
    return [image_set.photos.get(name=name).pk for name in names]


def shown(client, route, pk, **query):
    browser = client.get(reverse(route, args=[pk]), query).context["browser"]
    return "".join(entry["name"][0] for entry in browser["entries"])


def test_each_filter_and_order(round, as_admin):
    build.decide(round, "b.jpg", 4)
    cases = [
        ({}, "Zabcd"),
        ({"q": "ZOE"}, "Z"),
        ({"column": "2020", "value": "cote"}, "Z"),
        ({"column": "2020"}, "c"),
        ({"value": "X"}, "ab"),
        ({"subject": "s1"}, "Za"),
        ({"subject": "S2"}, "c"),
        ({"label": 4}, "b"),
        ({"label": 3}, ""),
        ({"votes": "differ"}, "abc"),
        ({"votes": "disputed"}, "bc"),
        ({"votes": "cannot_tell"}, "c"),
        ({"votes": "decided"}, "b"),
        ({"type": 5}, "b"),
        ({"type": 0}, "d"),
        ({"distance": 1}, "b"),
        ({"flag": "uneven_light"}, "a"),
        ({"status": "no_face"}, "d"),
        ({"votes": "differ", "value": "x", "type": 1}, "a"),
        ({"sort": "light"}, "aZbcd"),
        ({"sort": "dark"}, "cbZad"),
        ({"sort": "label"}, "aZbdc"),
        ({"sort": "spread"}, "baZcd"),
        ({"sort": "distance"}, "bZacd"),
        ({"sort": "flags"}, "aZbcd"),
    ]
    for query, expected in cases:
        found = shown(as_admin, "round-results", round.pk, **query)
        in_set = shown(as_admin, "set", round.image_set_id, **query).replace("s", "")
        if query.get("sort", "name") == "name":  # databases differ on where a capital sorts
            found, in_set = "".join(sorted(found)), "".join(sorted(in_set))
        elif query["sort"] in ("spread", "distance", "flags"):
            found, in_set, expected = found[0], in_set[0], expected[0]
        assert found == in_set == expected, query
    assert shown(as_admin, "set", round.image_set_id, votes="none") == "s"


def test_the_filters_follow_the_votes_that_count(round, as_admin):
    roster.exclude_rater(round.seats.last().rater, "careless", None)
    assert shown(as_admin, "round-results", round.pk, votes="differ") == "b"
    assert shown(as_admin, "round-results", round.pk, votes="tie") == "b"


def test_a_filter_that_cannot_be_read_says_so(round, as_admin):
    page = as_admin.get(reverse("set", args=[round.image_set_id]), {"label": "9", "q": "a\0"})
    assert page.text.count("so it is ignored") == 2 and page.context["browser"]["count"] == 6


def test_a_row_for_each_type_keeps_both_ends(round, as_admin, monkeypatch):
    monkeypatch.setattr(browsing, "FACES_IN_A_ROW", 2)
    for name in ("a.jpg", "b.jpg"):
        build.decide(round, name, 2)
    page = as_admin.get(reverse("round-results", args=[round.pk]), {"view": "types"})
    rows = {
        row.value: (row.size, [entry["name"] for entry in entries])
        for row, entries in page.context["browser"]["rows"]
    }
    assert (rows[2], rows[3], rows[5]) == ((3, ["a.jpg", "b.jpg"]), (0, []), (1, ["d.jpg"]))


@pytest.mark.parametrize("ranges", NAMED.values())
def test_many_angles_get_the_types_that_each_would(ranges):
    angles = np.array([cut + step for cut in ranges.cuts for step in (-0.01, 0, 0.01)])
    assert ranges.types_of(angles).tolist() == [ranges.type_of(angle) for angle in angles]


def act(client, round, do, /, *names, **fields):
    data = {"do": do, "within": round.pk, "photo": ids(round.image_set, *names)} | fields
    return client.post(reverse("picked", args=[round.image_set_id]), data, follow=True)


def test_all_that_match_are_exported_as_the_whole_file_has_them(round, study):
    client = build.researcher(study)
    response = act(client, round, "export", all=2, address="votes=disputed")
    whole = [row for row in build.table(round) if row["image"] in ("b.jpg", "c.jpg")]
    assert build.read_csv(build.body(response).decode("utf-8-sig")) == whole
    assert "have changed" in act(client, round, "export", all=3, address="votes=disputed").text
    assert "Select some photos first" in act(client, round, "export").text
    of_set = build.body(
        act(client, round, "export", "a.jpg", "spare.jpg", within="", round=round.pk)
    )
    assert [row["fitzpatrick"] for row in build.read_csv(of_set.decode("utf-8-sig"))] == ["1", ""]
    for doing in ("round", "review", "exemplars", "known", "erase"):
        assert act(client, round, doing, "a.jpg", confirm="erase").status_code == 403


def test_a_photo_sent_to_review_waits_until_it_is_decided(round, as_admin):
    def asked():
        return sum("asked" in case.reasons for case in build.queue(round))

    assert "2 photos sent" in act(as_admin, round, "review", "a.jpg", "d.jpg", "spare.jpg").text
    build.decide(round, "a.jpg", 2)
    assert asked() == 1
    act(as_admin, round, "review", "a.jpg")
    assert asked() == 2
    as_admin.post(reverse("review-take-back", args=[round.pk]))
    assert asked() == 0


def test_a_round_is_made_of_the_selection(round, as_admin):
    page = act(as_admin, round, "round", "a.jpg", "spare.jpg")
    assert "The 2 that you selected" in page.text
    fields = {field.name: field.value() or "" for field in page.context["form"]}
    fields |= {
        "scale": "fitzpatrick",
        "repeat_percent": 0,
        "pass_mark": 0,
        "panel": "",
        "picked": page.context["photos"]["picked"].value(),
    }
    as_admin.post(reverse("new-round", args=[round.image_set_id]), fields)
    made = round.study.rounds.get(name="Round 2")
    assert sorted(made.items.values_list("photo__name", flat=True)) == ["a.jpg", "spare.jpg"]


def test_erasing_asks_first_and_takes_only_photos_of_the_set(round, as_admin, study):
    other = build.image_set(study, {"other.jpg": build.face(20)}, name="Other").photos.get()
    page = act(as_admin, round, "erase", photo=[*ids(round.image_set, "a.jpg"), other.pk])
    assert "Erase 1 selected photo?" in page.text and round.image_set.photos.count() == 6
    as_admin.post(page.request["PATH_INFO"], page.context["carried"] | {"confirm": "erase"})
    assert not round.image_set.photos.filter(name="a.jpg").exists()
    assert (round.image_set.photos.count(), other.image_set.photos.count()) == (5, 1)


def test_the_selection_becomes_exemplars_with_its_labels_proposed(round, as_admin):
    a, spare = ids(round.image_set, "a.jpg", "spare.jpg")
    page = act(as_admin, round, "exemplars", "a.jpg", "spare.jpg")
    assert [field.value() for field in page.context["form"]] == [1, None]
    types = {f"type_{a}": 1, f"type_{spare}": 3, "save": "", "target": "None"}
    as_admin.post(page.request["PATH_INFO"], page.context["carried"] | types)
    panel = Panel.objects.get(name="Panel 1")
    assert list(panel.chosen().values_list("value", "photo")) == [(1, a), (3, spare)]


def test_practice_goes_to_every_draft_of_a_series(round, as_admin):
    assert "Make a round first" in act(as_admin, round, "known", "a.jpg").text
    three = create_paper_rounds(round.image_set, None, counterbalanced=False)
    (a,) = ids(round.image_set, "a.jpg")
    act(as_admin, round, "known", "a.jpg", save="", role="check", **{f"type_{a}": 2})
    for one in three:
        assert list(one.items.with_known_answer().values_list("photo", "role", "expected")) == [
            (a, "check", 2)
        ]
