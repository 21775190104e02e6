"""Reads the one table in an xlsx workbook."""

from __future__ import annotations

import datetime
import re
from bisect import bisect_left, bisect_right
from collections.abc import Iterator
from io import BytesIO
from itertools import repeat
from typing import Any
from zipfile import ZipFile

from ratings import limits
from ratings.errors import GreycardError
from ratings.reading.rows import Row, check_lengths, collect
from ratings.writing import listed, quoted

# Strict Open XML has the same elements under other namespaces, which openpyxl does not know.
_STRICT = b"http://purl.oclc.org/ooxml/"
_USUAL = b"http://schemas.openxmlformats.org/"
_NAMESPACES = {
    _STRICT + b"spreadsheetml/main": _USUAL + b"spreadsheetml/2006/main",
    _STRICT + b"officeDocument/relationships": _USUAL + b"officeDocument/2006/relationships",
}
_MERGED = re.compile(rb"""<(?:\w+:)?mergeCell\s+ref=["']([A-Z]+\d+:[A-Z]+\d+)["']""")
_FORMULA = re.compile(rb"<(?:\w+:)?f[\s>/]")
_ESCAPED_SPACE = re.compile("_x000([9AD])_", re.I)


def read_workbook(data: bytes, wanted: str | None) -> tuple[list[Row], str]:
    try:
        sheets = _read_sheets(data, wanted)
    except (GreycardError, MemoryError):
        raise
    except Exception as error:  # openpyxl passes on whatever its ZIP and XML readers raise
        raise GreycardError(
            "The file is not a readable xlsx workbook. Save it as xlsx or CSV."
        ) from error
    tables = [name for name, rows in sheets.items() if any(sum(map(bool, r)) > 1 for _, r in rows)]
    if len(tables) > 1:
        raise GreycardError(
            f"Several sheets hold a table ({listed(tables)}). Name the one to read."
        )
    name = (tables or list(sheets) or [""])[0]
    return sheets.get(name, []), f"xlsx, sheet {quoted(name)}"


def _read_sheets(data: bytes, wanted: str | None) -> dict[str, list[Row]]:
    from openpyxl.reader.excel import ExcelReader, load_workbook  # slow, and most tables are CSV

    archive = ZipFile(BytesIO(data))
    unpacked = sum(entry.file_size for entry in archive.infolist())
    limits.TABLE_BYTES.check(unpacked, "The unpacked workbook")
    if _STRICT in archive.read("_rels/.rels"):
        data = _with_usual_namespaces(archive)
    reader = ExcelReader(BytesIO(data), read_only=True, data_only=True)
    reader.read()
    values, formulas = reader.wb, load_workbook(BytesIO(data), read_only=True)
    names = [sheet.title for sheet in values.worksheets if sheet.sheet_state == "visible"]
    if wanted and wanted not in names:
        raise GreycardError(f"There is no sheet {quoted(wanted)}. The sheets are: {listed(names)}.")
    # When it streams, openpyxl does not tell of merged cells, so each sheet's XML is read too.
    parts = {sheet.name: link.target for sheet, link in reader.parser.find_sheets()}
    sheets = {}
    for name in [wanted] if wanted else names:
        xml = archive.read(parts[name])
        written = formulas[name] if _FORMULA.search(xml) else None
        sheets[name] = collect(_sheet_rows(values[name], written))
        _fill_merged(sheets[name], [found.decode() for found in _MERGED.findall(xml)])
    return sheets


def _with_usual_namespaces(archive: ZipFile) -> bytes:
    output = BytesIO()
    with ZipFile(output, "w") as copy:
        for name in archive.namelist():
            part = archive.read(name)
            for strict, usual in _NAMESPACES.items():
                part = part.replace(strict, usual)
            copy.writestr(name, part)
    return output.getvalue()


def _sheet_rows(values: Any, formulas: Any | None) -> Iterator[Row]:
    values.reset_dimensions()  # some programs write a wrong size, which would hide rows
    if formulas:
        formulas.reset_dimensions()
    sources = formulas.rows if formulas else repeat(())
    for number, (cells, written) in enumerate(zip(values.rows, sources, strict=False), 1):
        for source in [source for source in written if source.data_type == "f"]:
            cell = cells[source.column - 1]
            if cell.value is None and cell.data_type != "str":
                raise GreycardError(
                    f"Cell {source.coordinate} has a formula with no stored result. Open the"
                    " workbook in a spreadsheet program and save it again."
                )
        # A cell that has only a style, far to the right, must not widen its row.
        texts = {cell.column: _cell_text(cell) for cell in cells if cell.value is not None}
        if texts:
            check_lengths(number, texts.values())
            yield number, [texts.get(column, "") for column in range(1, max(texts) + 1)]


def _fill_merged(rows: list[Row], ranges: list[str]) -> None:
    """Give each cell of a merged range its value, which the file holds only in the first."""
    from openpyxl.worksheet.cell_range import CellRange

    numbers, filled = [number for number, _ in rows], 0
    # Titles and headings are merged across columns too. Data starts below the first full row.
    fullness = [sum(map(bool, cells)) for _, cells in rows[:30]]
    first_full = numbers[fullness.index(max(fullness))] if rows else 0
    for area in map(CellRange, ranges):
        start, left = bisect_left(numbers, area.min_row), area.min_col - 1
        if area.min_row not in numbers[start : start + 1] or left >= len(rows[start][1]):
            continue
        first = rows[start][1]
        is_data = area.min_row > first_full and sum(map(bool, first)) > 1
        right = area.max_col if is_data else area.min_col
        covered = rows[start : bisect_right(numbers, area.max_row)]
        filled += len(covered) * right
        limits.TABLE_CELLS.check(filled, "The table")
        for _, cells in covered:
            cells += [""] * (right - len(cells))
            cells[left:right] = [first[left]] * (right - left)


def _cell_text(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED_SPACE.sub(lambda found: chr(int(found[1], 16)), value).strip()
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    if isinstance(value, int) and re.fullmatch("0+", cell.number_format or ""):
        return str(value).zfill(len(cell.number_format))  # an id, shown with its leading zeros
    return str(value)
