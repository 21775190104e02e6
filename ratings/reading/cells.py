"""Turns a CSV or xlsx file into numbered rows of text."""

from __future__ import annotations

import codecs
import csv
import datetime
import re
import zipfile
from collections import Counter
from collections.abc import Iterator
from io import BytesIO, StringIO
from itertools import islice
from typing import Any

from ratings import limits
from ratings.errors import GreycardError

Row = tuple[int, list[str]]  # its number as a spreadsheet shows it, and its cells

_DELIMITERS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
_BOMS = (
    (codecs.BOM_UTF32_LE, "UTF-32"),
    (codecs.BOM_UTF32_BE, "UTF-32"),
    (codecs.BOM_UTF16_LE, "UTF-16"),
    (codecs.BOM_UTF16_BE, "UTF-16"),
    (codecs.BOM_UTF8, "UTF-8"),
)
_NOT_A_TABLE = "The file is not a table. Save it as CSV or xlsx."


def read_cells(data: bytes, sheet: str | None = None) -> tuple[list[Row], str]:
    """The rows that are not empty, and a phrase for the format that was found."""
    limits.TABLE_BYTES.check(len(data), "The table")
    if data.startswith(b"\xd0\xcf\x11\xe0"):
        raise GreycardError(
            "This is an old xls workbook, or has a password. Save it as xlsx or CSV."
        )
    if data.startswith(b"PK\x03\x04"):
        return _read_workbook(data, sheet)
    text, encoding = _decode(data)
    text = re.sub(r"(?m)^```\w*[ \t]*(?=\r?$)", "", text)  # pasted with its Markdown fence
    declared = re.match(r'"?sep=(.)"?(?=[\r\n])', text)  # Excel's hint
    text = text[declared.end() :] if declared else text
    delimiter = declared[1] if declared and declared[1] in _DELIMITERS else _find_delimiter(text)
    return _collect(_parse(text, delimiter)), f"{encoding} text with {_DELIMITERS[delimiter]}"


def _collect(rows: Iterator[Row]) -> list[Row]:
    filled = (row for row in rows if any(row[1]))
    kept = list(islice(filled, limits.TABLE_ROWS.value + 2))
    limits.TABLE_ROWS.check(len(kept) - 1, "The table")
    return kept


def _decode(data: bytes) -> tuple[str, str]:
    encodings = [name for bom, name in _BOMS if data.startswith(bom)][:1]
    if not encodings and data[:200].count(0) > len(data[:200]) / 4:
        encodings = ["UTF-16-BE" if data[:200:2].count(0) > data[1:200:2].count(0) else "UTF-16-LE"]
    for encoding in encodings or ["UTF-8", "Windows-1252"]:
        try:
            text = data.decode(encoding).replace("\ufeff", "").rstrip("\x1a")
        except UnicodeDecodeError:
            continue
        if re.search(r"[\x00-\x08]", text) or re.match(
            r"\s*(<[!?a-zA-Z]|%PDF|[\[{]\s*[{\"])", text
        ):
            raise GreycardError(_NOT_A_TABLE)
        return text, encoding
    raise GreycardError(
        "The file is not text in UTF-8, UTF-16 or Windows-1252. Save it as CSV or xlsx."
    )


def _reader(text: str, delimiter: str) -> Any:
    return csv.reader(StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)


def _find_delimiter(text: str) -> str:
    """The delimiter that splits the most rows alike; "3,0" beside semicolons must not mislead."""

    def merit(delimiter: str) -> tuple[int, int]:
        try:
            rows = list(islice(_reader(text[:100_000], delimiter), 200))
        except csv.Error:
            return 0, 0
        widths = Counter(len(row) for row in rows if len(row) > 1)
        return widths.total() + max(widths.values(), default=0), delimiter in ";\t"

    return max(_DELIMITERS, key=merit)


def _parse(text: str, delimiter: str) -> Iterator[Row]:
    # An unclosed quote swallows the rest of the file, and this last row with it.
    rows, number, closed = _reader(text + "\n\x01", delimiter), 0, False
    try:
        for number, cells in enumerate(rows, 1):
            if cells and "\x01" in cells[-1]:
                closed = cells == ["\x01"]
                break
            yield number, [cell.strip() for cell in cells]
    except csv.Error:
        number += 1
    if not closed:
        raise GreycardError(f"Row {number} opens a quotation mark that is never closed.")


def _read_workbook(data: bytes, wanted: str | None) -> tuple[list[Row], str]:
    import openpyxl  # slow to import, and most tables are CSV

    try:
        unpacked = sum(entry.file_size for entry in zipfile.ZipFile(BytesIO(data)).infolist())
        limits.TABLE_BYTES.check(unpacked, "The unpacked workbook")
        values, formulas = (
            openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=data_only)
            for data_only in (True, False)
        )
        names = [sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible"]
        if wanted and wanted not in names:
            raise GreycardError(
                f"There is no sheet “{wanted}”. The sheets are: {', '.join(names)}."
            )
        sheets = {
            name: _collect(_sheet_rows(values[name], formulas[name]))
            for name in ([wanted] if wanted else names)
        }
    except GreycardError:
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML readers raise
        raise GreycardError(
            "The file is not a readable xlsx workbook. Save it as xlsx or CSV."
        ) from error
    tables = [name for name, rows in sheets.items() if any(sum(map(bool, r)) > 1 for _, r in rows)]
    if len(tables) > 1:
        raise GreycardError(
            f"Several sheets hold a table ({', '.join(tables)}). Name the one to read."
        )
    name = (tables or list(sheets) or [""])[0]
    return sheets.get(name, []), f"xlsx, sheet “{name}”"


def _sheet_rows(values: Any, formulas: Any) -> Iterator[Row]:
    for sheet in (values, formulas):
        sheet.reset_dimensions()  # some programs write a wrong size, which would hide rows
    for number, (cells, written) in enumerate(zip(values.rows, formulas.rows, strict=True), 1):
        for cell, source in zip(cells, written, strict=True):
            if cell.value is None and source.data_type == "f" and cell.data_type != "str":
                raise GreycardError(
                    f"Cell {source.coordinate} has a formula with no stored result. Open the"
                    " workbook in a spreadsheet program and save it again."
                )
        yield number, [_cell_text(cell) for cell in cells]


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # an id, shown with its leading zeros
    return "" if value is None else str(value).strip()
