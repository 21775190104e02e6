import csv
import io
import unicodedata

import openpyxl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from ratings.errors import GreycardError
from ratings.reading.cells import read_cells
from ratings.reading.layouts.choices import Columns
from ratings.reading.matching import match_names
from ratings.reading.rating_tables import read_ratings
from ratings.reading.tables import read_table
from ratings.scales import FITZPATRICK, MONK, ROMAN
from ratings.stats.fusion import fuse
from ratings.writing import csv_text


def ratings(text, **options):
    return read_ratings(read_table(text.encode()), **options).by_image


def workbook(*sheets):
    book, output = openpyxl.Workbook(), io.BytesIO()
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    book.save(output)
    return output.getvalue()


def test_every_shared_table_gives_the_stated_result(shared):
    paths = [path for path in (shared / "tables").iterdir() if path.suffix != ".md"]
    assert len(paths) == 10
    for path in paths:
        found = read_ratings(read_table(path.read_bytes()))
        assert found.raters == ["Zoë", "r2", "r3"], path
        assert {image: fuse(votes.values())[:3] for image, votes in found.by_image.items()} == {
            "a.jpg": (2, "unanimous", 3),
            "José 01.jpg": (3, "majority", 3),
            "007.jpg": (5, "median", 3),
            "d, e.jpg": (1, "unanimous", 2),
            "f.jpg": (None, "tie", 2),
        }, path


@pytest.mark.parametrize("text", ["3", "3.0", "3,0", "III", "Type iii", "FST3", "fst-III", " 03 "])
def test_ways_to_write_a_three(text):
    assert FITZPATRICK.parse(text) == 3


@pytest.mark.parametrize("text", ["0", "7", "3.5", "-3", "III-IV", "MST3", "VII", "x", "3?"])
def test_what_is_not_on_the_scale(text):
    with pytest.raises(ValueError, match="not on the Fitzpatrick scale"):
        FITZPATRICK.parse(text)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("image,a,b\nx,1,2\n\ny,2,9", "Row 4, column “b”: “9” is not on the Fitzpatrick"),
        (
            "image,rater,rating\nx,a,1\nx,A,2",
            "Row 3, column “rating”: a gives x a 2 here, but a 1 in row 2",
        ),
        ("image,rater,rating\n,a,1", "Row 2, column “image”"),
        ("image,a,a\nx,1,2", "two columns named “a”"),
        ('image,a\nx,1\n"y,2\nz,3', "Row 3 opens a quotation mark"),
        ("image,a\nx,1\nd, e.jpg,2", "Row 3 has 3 cells"),
        ("a.jpg,1,2\nb.jpg,2,3", "The header holds a file name"),
        ("image,who,rating\nx,1,3", "no header names the raters"),
        ("image,a\n", "no rows"),
        ("", "empty"),
        ("<html><body>404", "not a table"),
    ],
)
def test_a_bad_table_is_refused_with_its_cause(text, message):
    with pytest.raises(GreycardError, match=message):
        ratings(text)


def test_unusual_columns_can_be_mapped():
    text = "pic,who,said,age\n007,a,10,33\n007,b,-1,33"
    assert ratings(text, scale=MONK, given=Columns("pic", "who", "said")) == {
        "007": {"a": 10, "b": -1}
    }


def test_xlsx_keeps_ids_and_asks_which_sheet():
    book = openpyxl.load_workbook(
        io.BytesIO(workbook([["Title"], [], ["image", "a"], [7, 3.0], ["008", "II"]]))
    )
    book["S0"]["A4"].number_format = "000"
    book.save(output := io.BytesIO())
    assert read_ratings(read_table(output.getvalue())).by_image == {
        "007": {"a": 3},
        "008": {"a": 2},
    }

    two = workbook([["image", "a"], ["x", 1]], [["image", "a"], ["y", 2]])
    with pytest.raises(GreycardError, match="S0, S1"):
        read_table(two)
    assert read_table(two, "S1").rows == [(2, ["y", "2"])]
    with pytest.raises(GreycardError, match="B2 has a formula"):
        read_table(workbook([["image", "a"], ["x", "=1+1"]]))


def test_the_row_limit(monkeypatch):
    monkeypatch.setenv("GREYCARD_MAX_TABLE_ROWS", "2")
    assert len(read_table(b"image,a\nx,1\ny,1").rows) == 2
    with pytest.raises(GreycardError, match="GREYCARD_MAX_TABLE_ROWS"):
        read_table(b"image,a\nx,1\ny,1\nz,1")


def test_formulas_stay_text_and_numbers_stay_numbers():
    cells = ["=1+1", "@cmd", "+x", "-a.jpg", "-12.5", -3.5, True, None]
    text = "".join(csv_text([[f"c{n}" for n in range(8)], cells]))
    assert text.splitlines()[1] == "'=1+1,'@cmd,'+x,'-a.jpg,-12.5,-3.5,true,"
    assert read_table(text.encode()).rows[0][1][:4] == cells[:4]


def test_names_join_by_path_then_name_then_stem_and_never_by_guess():
    photos = [
        "a/1.jpg",
        "b/1.jpg",
        "a/2.JPG",
        "3.png",
        unicodedata.normalize("NFD", "é.jpg"),
        "4.jpg",
        "007.jpg",
    ]
    names = ["a\\1.jpg", "1.jpg", "2.jpg", "3", "é.jpg", "x/4.jpg", "y/4.jpg", "7"]
    matches = match_names(names, dict(enumerate(photos)))
    assert matches.photos == {"a\\1.jpg": 0, "2.jpg": 2, "3": 3, "é.jpg": 4}
    assert (matches.ambiguous, matches.unknown) == (["1.jpg", "x/4.jpg", "y/4.jpg"], ["7"])


NAMES = st.text('ab07é ,;"', min_size=1, max_size=6).map(lambda name: f"0{name}.jpg")
VOTES = st.dictionaries(
    st.sampled_from(["Zoë", "r2", "r 3"]), st.sampled_from([-1, *range(1, 7)]), min_size=1
)
SPELLINGS = [str, "{}.0".format, "{},0".format, lambda v: ROMAN[v - 1] if v > 0 else "-1"]


@settings(max_examples=400)
@given(
    st.dictionaries(NAMES, VOTES, min_size=1, max_size=6),
    st.sampled_from([",", ";", "\t", "xlsx"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "cp1252"]),
    st.sampled_from(SPELLINGS),
    st.sampled_from(["", "NA"]),
    st.sets(st.sampled_from(["wide", "title", "index", "gaps", "upper"])),
)
def test_any_way_of_saving_gives_the_same_ratings(truth, delimiter, encoding, spell, blank, habits):
    raters = ["Zoë", "r2", "r 3"]
    if "wide" in habits:
        rows = [["image", *raters]]
        rows += [[n, *(spell(v[r]) if r in v else blank for r in raters)] for n, v in truth.items()]
    else:
        rows = [["image", "rater", "rating"]]
        rows += [[n, r, spell(value)] for n, votes in truth.items() for r, value in votes.items()]
    if "upper" in habits:
        rows[0][0] = "IMAGE"
    if "index" in habits:
        rows = [[str(number - 1) if number else "", *row] for number, row in enumerate(rows)]
    if "gaps" in habits:
        rows = [line for row in rows for line in (row, [])]
    if "title" in habits:
        rows = [["Ratings, round 1"], [], *rows]
    if delimiter == "xlsx":
        data = workbook(rows)
    else:
        csv.writer(text := io.StringIO(), delimiter=delimiter).writerows(rows)
        data = text.getvalue().encode(encoding)
    try:
        assert read_ratings(read_table(data)).by_image == truth
    except GreycardError as error:
        # Without a byte-order mark, a few bytes that are mostly accents could be in any alphabet.
        assert encoding in ("cp1252", "utf-16-le") and delimiter != "xlsx"
        assert "For CSV, choose UTF-8" in str(error)


@settings(max_examples=500)
@given(
    st.one_of(st.binary(max_size=80), st.text('image,;"\n\r\t 13.-\0', max_size=60).map(str.encode))
)
def test_any_bytes_give_ratings_or_a_reason(data):
    try:
        found = read_ratings(read_table(data))
    except GreycardError as error:
        assert str(error).endswith(".")
    else:
        assert {v for votes in found.by_image.values() for v in votes.values()} <= {
            -1,
            *range(1, 7),
        }


def test_other_folders_join_only_where_folders_tell_nothing():
    photos = {1: "s2/01.jpg", 2: "s2/02.jpg"}
    assert match_names(["s1/01.jpg", "s2/02.jpg"], photos).unknown == ["s1/01.jpg"]
    moved = match_names(["Album2/040198_0F49.JPG"], {1: "s2/040198_0F49.JPG"})
    assert (list(moved.photos), moved.by_name_alone) == (["Album2/040198_0F49.JPG"],) * 2


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (",r1,r2\n101,2,3\n102,4,5", {"101": {"r1": 2, "r2": 3}, "102": {"r1": 4, "r2": 5}}),
        ("image,r1,Consensus type,Confidence,Remarks\nx,2,3,4,blurred", {"x": {"r1": 2}}),
        (
            "File,ratings.xlsx\nimage,r1,r2\nx,2.0e+00,3\ny,1,1",
            {"x": {"r1": 2, "r2": 3}, "y": {"r1": 1, "r2": 1}},
        ),
        ("```csv\nimage,rater,rating\na b,r,1\na\xa0b,s,2\n```", {"a b": {"r": 1, "s": 2}}),
        (
            "image,rater,rating,photo_id\nx,r,1,7\nx,s,6,8",
            {"x (photo 7)": {"r": 1}, "x (photo 8)": {"s": 6}},
        ),
    ],
)
def test_tables_that_invite_a_misreading(text, expected):
    assert ratings(text) == expected


@pytest.mark.parametrize("text", ["image,AB,NR\nx,1,2", "001,2,3\n002,4,5"])
def test_a_guess_that_could_change_the_consensus_is_not_made(text):
    with pytest.raises(GreycardError, match=r"List the raters|header row"):
        ratings(text)


def test_utf8_that_is_full_of_signs_is_not_taken_for_windows_1252():
    rows = [["photo", "ITA", "note"], *([f"é{n}.jpg", f"\u2212{n}°", "±"] for n in range(20))]
    cells, found = read_cells("\n".join(map(",".join, rows)).encode())
    assert ([row for _, row in cells], found) == (rows, "UTF-8 text with commas")
