"""Other tools' tables give the right consensus or a question, and never another consensus."""

import csv
import io
import json
import random
from collections import Counter

import pytest

from ratings.errors import GreycardError
from ratings.reading.layouts.choices import Columns, Layout, Unclear
from ratings.reading.layouts.profile import parse_rating
from ratings.reading.rating_tables import read_ratings
from ratings.reading.tables import read_table
from ratings.scales import FITZPATRICK, MONK, ROMAN
from ratings.stats.fusion import fuse


def read(text, scale=FITZPATRICK, **given):
    data = text if isinstance(text, bytes) else text.replace(" / ", "\n").encode()
    return read_ratings(read_table(data), scale, Columns(**given))


def votes(ratings):
    return {image: sorted(given.values()) for image, given in ratings.by_image.items()}


@pytest.mark.parametrize(
    ("file", "options", "expected"),
    [
        ("01-scin-both-scales.csv", {}, [(2, 1), (4, 3), (5, 1)]),
        ("01-redcap-complete.csv", {}, [(5, 2), (5, 2), (None, 2)]),
        ("01-pad-diameters.csv", {}, [(3, 1), (1, 1)]),
        ("02-monk-asked-fitzpatrick-read.csv", {"scale": MONK}, [(6, 3), (9, 3)]),
        ("03-google-forms.csv", {}, [(1, 3), (3, 3), (6, 3)]),
        ("03-qualtrics.csv", {}, [(2, 3), (3, 3), (6, 3)]),
        ("04-votes-by-type.csv", {}, [(5, 5), (1, 5), (6, 5)]),
        ("06-mturk-rejected.csv", {}, [(5, 3)]),
        ("07-worded-rater-dropped.csv", {}, [(5, 3), (2, 3)]),
        ("08-pivot-total-row.csv", {}, [(2, 3), (5, 3)]),
        ("09-no-rater-column.csv", {"scale": MONK, "layout": Layout.LONG}, [(4, 3), (9, 3)]),
        ("10-label-studio-choice.csv", {}, [(4, 3)]),
        ("10-label-studio.json", {}, [(4, 3)]),
    ],
)
def test_other_tools_exports(shared, file, options, expected):
    found = read((shared / "misread" / file).read_bytes(), **options)
    fused = [fuse(given.values()) for given in found.by_image.values()]
    assert [(one.value, one.n) for one in fused] == expected


def test_published_tables_read_as_they_are(shared):
    for file, scale, images, raters in [
        ("misread/03-raters-in-rows.csv", FITZPATRICK, 10, 3),
        ("agreement/krippendorff2011_4x12.csv", FITZPATRICK, 12, 4),
        ("agreement/shrout_fleiss1979.csv", MONK, 6, 4),
        ("fitzpatrick17k/three_experts.csv", FITZPATRICK, 320, 3),
        ("fitzpatrick17k/two_teams.csv", FITZPATRICK, 16_577, 2),
    ]:
        found = read((shared / file).read_bytes(), scale)
        assert (len(found.by_image), len(found.raters)) == (images, raters), file


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("image,r1,r1_confidence,imageQuality,n_raters / a,2,5,5,1", {"a": [2]}),
        ("image,zoe,r2,r3 / a,1,2,3", {"a": [1, 2, 3]}),
        ("image,1,2,3 / a,1,2,3 / b,4,4,5", {"a": [1, 2, 3], "b": [4, 4, 5]}),
        ("image,fst_1,fst_2,fst_3 / a,2,, / b,4,4,", {"a": [2], "b": [4, 4]}),
        ("image,n_1,n_2,total / a,2,1,3", {"a": [1, 1, 2]}),
        ("image,1,2,3,4,5,6 / a,0,2,1,0,0,0", {"a": [2, 2, 3]}),
        ("image,A,B / a.jpg,1,2 / Mean,1,2 / Made on 3 May,,", {"a.jpg": [1, 2]}),
        ("id,image,A,B / 1,a.jpg,1,2 / Total,,1,2", {"a.jpg": [1, 2]}),
        ("image,rater,rating / a,x,1 / a,y,1 / a,consensus,1", {"a": [1, 1]}),
        ("image,rater,rating,fitzpatrick / a,x,1,3 / a,y,2,3", {"a": [1, 2]}),
        ("image,worker,label,Reject / a,x,1, / a,y,6,too fast", {"a": [1]}),
        ("Participant id,Status,a.png / p,APPROVED,2 / q,RETURNED,6", {"a.png": [2]}),
        ("Name,Type [a.png],Confidence [a.png],Age / Ann,2,5,6", {"a.png": [2]}),
        ("Timestamp,Which type is a.png? / 1/2/25,2 / 1/2/25,3", {"a.png": [2, 3]}),
        (
            "Status,ResponseId,Q1 / Response Type,Response ID,Tone - b 1.png / 1,R_1,6 / 0,R_2,2",
            {"b 1.png": [2]},
        ),
        ('image,annotator,stars / a,1,"[{""rating"": 4}]"', {"a": [4]}),
        (
            "image,rater,rating / s3://b/a.png?sig=1,x,1 / s3://b/a.png?sig=2,y,2",
            {"s3://b/a.png?sig=1": [1, 2]},
        ),
    ],
)
def test_stray_columns_and_rows_do_not_vote(text, expected):
    assert votes(read(text)) == expected


@pytest.mark.parametrize(
    ("text", "option", "settled", "expected"),
    [
        ("image,fst_1,fst_2,gloss / a,1,2,6", "raters", {"raters": ["fst_1"]}, [1]),
        ("image,Ann,Ben,gloss / a,1,2,6", "raters", {"raters": ["Ann", "Ben"]}, [1, 2]),
        ("image,r1,r2,gloss / a,1,2,6", "raters", {"raters": ["r1", "gloss"]}, [1, 6]),
        ("image,Ann,Ben / a,1,light brown", "raters", {"raters": ["Ann"]}, [1]),
        ("image,Ann,Ben / a,1,Hauttyp III", "raters", {"raters": ["Ann"]}, [1]),
        ("image,Ann,Ben,Cy / a,1,hell,2", "raters", {"raters": ["Ann"]}, [1]),
        ("image,fair,olive,dark / a,1,3,1", "raters", {"raters": ["olive"]}, [3]),
        ("image,rater,monk / a,x,3", "scale=monk", {"scale": MONK}, [3]),
        ("image,rater,score,pick / a,x,5,1 / a,y,4,2", "rating_column", {"rating": "pick"}, [1, 2]),
        ("image,I,II,III / a,1,2,1", "layout=counts", {"layout": "counts"}, [1, 2, 2, 3]),
        ("image,2,3,5 / a,,2,1 / b,3,,", "layout=counts", {"layout": "counts"}, [3, 3, 5]),
        ("image,rating / a,3 / a,3", "layout=long", {"layout": "long"}, [3, 3]),
        ("rater,a,b / x,1,2 / y,3,4", "layout=survey", {"layout": "survey"}, [1, 3]),
        (",a,b / Ann,1,2 / Ben,3,4", "layout=survey", {"layout": "survey"}, [1, 3]),
        ("Ann,Ben / 3,1 / 2,2", "image_column", {"image": "Ben"}, [3]),
        ("image,annotator,reviewer / a,2,3", "layout=wide", {"layout": "wide"}, [2, 3]),
        (
            "image,participant,skin_type,a,b,c / x,p1,6,1,2,2",
            "layout=wide",
            {"layout": "wide", "raters": ["a", "b", "c"]},
            [1, 2, 2],
        ),
        ("image,A / a.jpg,1 / b.jpg,3 / Schnitt,2", "layout=wide", {"layout": "wide"}, [1]),
    ],
)
def test_a_doubt_names_the_option_that_settles_it(text, option, settled, expected):
    with pytest.raises(Unclear) as doubt:
        read(text)
    assert option in doubt.value.options
    assert next(iter(votes(read(text, **settled)).values())) == expected


def test_a_column_that_ignores_the_raters_is_asked_about():
    rows = [f"{n}.jpg,{n % 6 + 1},{n % 6 + 1},{(n * 5) % 4 + 2}" for n in range(12)]
    with pytest.raises(Unclear, match="“Gloss” may or may not be a rater"):
        read(" / ".join(["image,Ann,Ben,Gloss", *rows]))
    assert read(" / ".join(["image,r1,r2,r3", *rows])).raters == ["r1", "r2", "r3"]


@pytest.mark.parametrize(
    "text",
    [
        "name,Ann,Ben / x,1,2 / y,3,3",
        "pic,w1,w2,w3 / x,1,2, / y,3,3,",
        "sample,a,b / 3,1,2 / 5,3,3",
        "image,ann_1,ann_2,ben_1,ben_2 / x,1,,2, / y,,3,,3",
        "image,fitzpatrick_1,fitzpatrick_2,fitzpatrick_3 / x,1,,2 / y,,3,3",
        "image,Stone,Skinner,site / x,1,2,Leeds / y,3,3,York",
        "rater,pic,said / a,x,1 / b,x,2 / c,y,3 / d,y,3",
    ],
)
def test_a_plain_table_raises_no_doubt(text):
    assert list(votes(read(text)).values()) == [[1, 2], [3, 3]]


@pytest.mark.parametrize("cell", ["#DIV/0!", "about 3", "1.5", "inf"])
def test_a_bad_count_does_not_turn_counts_into_raters(cell):
    with pytest.raises(GreycardError, match=r"Row 2, column “V”: .* is not a number of votes"):
        read(f"image,I,II,III,IV,V,VI / a,,,,1,{cell},1 / b,4,1,,,,")


def test_an_option_of_another_layout_is_refused():
    with pytest.raises(GreycardError, match="has no list of raters"):
        read("image,rater,rating / a,x,1", layout=Layout.LONG, raters=["rating"])


def test_wording_after_a_rating():
    for text in ("Type III - olive", "3 (sometimes burns)", "III: medium", "3. Medium", "3 = tan"):
        assert parse_rating(text, FITZPATRICK) == 3
    for text in ("II - III", "3 (or 4)", "I don't know", "3.jpg", "3,5", "MST3 - fair"):
        with pytest.raises(ValueError):
            parse_rating(text, FITZPATRICK)


def test_unnamed_raters_are_not_sorted_from_light_to_dark():
    found = read(" / ".join(["image,n_1,n_6", *(f"{n}.jpg,1,1" for n in range(100))]))
    assert found.is_anonymous
    assert 30 < Counter(given["unnamed 1"] for given in found.by_image.values())[1] < 70


def test_label_studios_json():
    def annotation(who, *choices, **more):
        results = [
            {"from_name": "tone", "value": {"choices": list(choices)}},
            {"from_name": "quality", "value": {"rating": 5}},
            {"from_name": "box", "value": {"x": 1, "rectanglelabels": ["face"]}},
        ]
        return {"completed_by": who, "result": results, **more}

    annotations = [
        annotation(1, "Type II"),
        annotation({"id": 2, "email": "ben@example.org"}, "Type III"),
        annotation(3, "Type VI", was_cancelled=True),
    ]
    tasks = [
        {"data": {"img": "a.png"}, "annotations": annotations, "predictions": [annotation(0, "I")]},
        {"data": {"img": "b.png"}, "annotations": []},
    ]
    found = read(json.dumps(tasks).encode())
    assert found.by_image == {"a.png": {"1": 2, "ben@example.org": 3}, "b.png": {}}
    assert "1 skipped response is left out." in found.notes

    flat = [{"image": "a.png", "id": 1, "annotator": n, "tone": [{"rating": 4}]} for n in (1, 2)]
    assert votes(read(json.dumps(flat).encode())) == {"a.png": [4, 4]}
    annotations.append(annotation(4, "Type II", "Type V"))
    with pytest.raises(GreycardError, match=r"“Type II \| Type V” is not on the"):
        read(json.dumps(tasks).encode())
    with pytest.raises(GreycardError, match="not a table or a Label Studio export"):
        read(b'{"images": [1]}')


RATERS = [
    ["Ann", "Ben", "Cy", "Dee"],
    ["rater1", "rater2", "rater3", "rater4"],
    ["fst_r1", "fst_r2", "fst_r3", "fst_r4"],
]
# The last two are words that the reader does not know.
STRAYS = ["quality", "form_complete", "diameter_1", "monk", "age", "Confidence", "gloss", "q7_x"]
SPELLINGS = [str, "FST{}".format, lambda value: f"Type {ROMAN[value - 1]} - as described"]


def long_rows(truth, raters, spell, chance):
    rows = [
        [image, rater, spell(value), "Approved"]
        for image, given in truth.items()
        for rater, value in given.items()
    ]
    rows.insert(chance.randrange(len(rows)), [next(iter(truth)), "Spammer", spell(6), "Rejected"])
    rating = chance.choice(["rating", "choice", "label", "fitzpatrick", "Answer.tone"])
    return [["image", chance.choice(["rater", "WorkerId"]), rating, "AssignmentStatus"], *rows]


def wide_rows(truth, raters, spell, chance):
    rows = [[n, *(spell(v[r]) if r in v else "" for r in raters)] for n, v in truth.items()]
    return [[chance.choice(["image", "case_id", "Row Labels"]), *raters], *rows]


def survey_rows(truth, raters, spell, chance):
    question = chance.choice(["{}", "Skin type [{}]", "Rate this face - {}"])
    rows = [[r, *(spell(v[r]) if r in v else "" for v in truth.values())] for r in raters]
    return [[chance.choice(["Your name", "", "rater"]), *map(question.format, truth)], *rows]


def count_rows(truth, raters, spell, chance):
    heading, none = chance.choice([*SPELLINGS, "votes_{}".format]), chance.choice(["", 0])
    counts = {image: Counter(given.values()) for image, given in truth.items()}
    rows = [[image, *(c[value] or none for value in range(1, 7))] for image, c in counts.items()]
    return [["image", *map(heading, range(1, 7))], *rows]


@pytest.mark.parametrize("write", [long_rows, wide_rows, survey_rows, count_rows])
def test_every_layout_gives_the_same_consensus_or_a_refusal(write):
    tables, refused = 400, 0
    for seed in range(tables):
        chance = random.Random(seed)
        raters = chance.choice(RATERS)[: chance.randint(2, 4)]
        name = chance.choice(["{}.jpg", "face {}.png", "img{}"])
        truth = {
            name.format(n): {r: chance.randint(1, 6) for r in raters if chance.random() < 0.9}
            or {raters[0]: 1}
            for n in range(chance.randint(2, 12))
        }
        rows = write(truth, raters, chance.choice(SPELLINGS), chance)
        for stray in chance.sample(STRAYS, chance.randint(0, 2)):
            place = chance.randint(1, len(rows[0]))
            for number, row in enumerate(rows):
                row.insert(place, chance.randint(1, 6) if number else stray)
        if chance.random() < 0.5:
            total = chance.choice(["Grand Total", "Mean", "Median"])
            rows.append([total, *(chance.randint(1, 6) for _ in rows[0][1:])])
        csv.writer(text := io.StringIO()).writerows(rows)
        try:
            found = read(text.getvalue().encode())
        except GreycardError:
            refused += 1
            continue
        assert votes(found) == {n: sorted(v.values()) for n, v in truth.items()}, text.getvalue()
    assert refused < tables / 3
