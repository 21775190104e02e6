"""Table files as other programs write them, the limits, and text on the way out."""

import csv
import io
import zipfile
from xml.etree import ElementTree

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from greycard.analysis.estimates import Part
from greycard.report.charts import report_charts
from ratings.errors import GreycardError
from ratings.reading.tables import read_table
from ratings.writing import csv_text, quoted, without_guard


def workbook(rows, change=lambda sheet: None):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    change(book.active)
    book.save(output := io.BytesIO())
    return output.getvalue()


def rewritten(data, replacements):
    source = zipfile.ZipFile(io.BytesIO(data))
    with zipfile.ZipFile(output := io.BytesIO(), "w") as copy:
        for name in source.namelist():
            part = source.read(name)
            for old, new in replacements.items():
                part = part.replace(old.encode(), new.encode())
            copy.writestr(name, part)
    return output.getvalue()


def cells(data):
    table = read_table(data)
    return [table.columns, *(row for _, row in table.rows)]


def test_a_strict_workbook():
    usual, strict = "http://schemas.openxmlformats.org", "http://purl.oclc.org/ooxml"
    rows = [["image", "a"], ["x", "1"]]
    namespaces = {
        f"{usual}/spreadsheetml/2006/main": f"{strict}/spreadsheetml/main",
        f"{usual}/officeDocument/2006/relationships": f"{strict}/officeDocument/relationships",
        "<workbook ": '<workbook conformance="strict" ',
    }
    assert cells(rewritten(workbook(rows), namespaces)) == rows


def test_excels_escaped_line_ends():
    rows = [["image", "note"], ["a.png_x000D_", "one_x000D_\ntwo"], ["t_x0010_y.png", "x"]]
    assert cells(workbook(rows))[1:] == [["a.png", "one\r\ntwo"], ["t_x0010_y.png", "x"]]


def test_merged_cells_fill_their_range_but_a_title_stays_a_title():
    def merge(sheet):
        for area in ("A1:C1", "B3:B4", "B5:C5"):
            sheet.merge_cells(area)

    rows = [["Title"], ["image", "who", "site"], ["a", "s1", "x"], ["b", None, "y"], ["c", "?"]]
    assert cells(workbook(rows, merge))[2:] == [["b", "s1", "y"], ["c", "?", "?"]]


def test_a_styled_cell_does_not_widen_the_table(monkeypatch):
    def style(sheet):
        sheet["XFD2"].number_format = "0.00"

    monkeypatch.setenv("GREYCARD_MAX_TABLE_COLUMNS", "2")
    assert cells(workbook([["image", "a"], ["x", 1]], style)) == [["image", "a"], ["x", "1"]]


@pytest.mark.parametrize(
    "text",
    [
        "2\nimage_id Bald Young\na.jpg   -1  1\nb.jpg  1 -1\n",
        "2\r\nBald Young \r\na.jpg   -1  1\r\nb.jpg  1 -1\r\n",
    ],
)
def test_celebas_lists(text):
    header, *rows = cells(text.encode())
    assert (header[1:], rows) == (["Bald", "Young"], [["a.jpg", "-1", "1"], ["b.jpg", "1", "-1"]])


@pytest.mark.parametrize(
    "text", ["a.png\ts1\nb.png\ts2", "a.jpg 7\nb.jpg 8\nc.jpg 8", "x,1,1\ny,2,1"]
)
def test_a_missing_header_is_named(text):
    with pytest.raises(GreycardError, match="header row seems to be missing"):
        read_table(text.encode())


def test_other_alphabets_code_pages_are_refused(shared):
    russian = "image,site\na.png,Москва\nb.png,Казань\n".encode("cp1251")
    for data in (russian, (shared / "misread/17-excel-chinese.csv").read_bytes()):
        with pytest.raises(GreycardError, match=r"Save it as CSV or xlsx\. For CSV, choose UTF-8"):
            read_table(data)


@pytest.mark.parametrize(
    ("limit", "value", "data"),
    [
        ("TABLE_COLUMNS", 2, b"image,a,b\nx,1,2"),
        ("TABLE_CELLS", 5, b"image,a,b\nx,1,2"),
        ("CELL_LENGTH", 9, b"image,a\nx,0123456789"),
        ("CELL_LENGTH", 9, workbook([["image", "a"], ["x", "0123456789"]])),
        ("CELL_LENGTH", 9, b'[{"image": "0123456789", "a": 1}]'),
        ("JSON_DEPTH", 2, b'[{"image": "x", "a": [1]}]'),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_limit_refuses_what_is_just_over_it(monkeypatch, limit, value, data):
    monkeypatch.setenv(f"GREYCARD_MAX_{limit}", str(value))
    with pytest.raises(GreycardError, match=f"GREYCARD_MAX_{limit}") as refusal:
        read_table(data)
    assert "quotation" not in str(refusal.value)
    monkeypatch.setenv(f"GREYCARD_MAX_{limit}", str(value + 1))
    assert read_table(data).rows


def test_json_too_deep_for_python_is_refused():
    with pytest.raises(GreycardError, match="GREYCARD_MAX_JSON_DEPTH"):
        read_table(b"[" * 2000 + b"]" * 2000)


def test_blank_lines_do_not_count_as_rows(monkeypatch):
    monkeypatch.setenv("GREYCARD_MAX_TABLE_ROWS", "2")
    assert len(read_table(b'image,a\n\nx,"1\n1"\n,\n\ny,1\n').rows) == 2


@given(st.lists(st.text("x=-@+'\"\r\n\t,5", max_size=6), min_size=2, max_size=3))
def test_any_text_survives_a_csv_and_none_of_it_is_a_formula(texts):
    written = "".join(csv_text([texts]))
    (row,) = csv.reader(io.StringIO(written, newline=""))
    assert list(map(without_guard, row)) == texts
    assert not any(cell.startswith(("=", "@", "\r", "\n", "\t", "-x", "+x")) for cell in row)


def test_a_chart_is_valid_whatever_its_labels():
    chart = report_charts.bars(
        "a\x0bb", {"x\x01<\u202ey $1$ (12)": Part(1, 0.25), "名前": Part(3, 0.75)}
    )
    texts = {part.text for part in ElementTree.fromstring(chart.svg).iter()}
    assert {"a�b", "x�<y $1$ (12)", "名前"} <= texts


def test_a_name_cannot_reorder_its_message():
    assert quoted("a\u202egpj.exe") == "“agpj.exe”"
    assert quoted("שרה") == "“\u2068שרה\u2069”"
