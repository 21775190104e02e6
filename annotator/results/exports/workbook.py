"""A round's tables as one xlsx file. Spreadsheets garble a CSV's accents and leading zeros."""

from __future__ import annotations

import re
from collections.abc import Iterable, Sequence
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell

from annotator.results.exports import tables
from automation.models import Run
from ratings.batching import OnProgress, unwatched
from ratings.errors import GreycardError
from ratings.models import Rating, Round

MOST_ROWS = 1_048_575  # of a sheet, below its header
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def write(
    round: Round, run: Run | None, file: IO[bytes], on_progress: OnProgress = unwatched
) -> None:
    if max(round.items.count(), Rating.objects.in_round(round).current().count()) > MOST_ROWS:
        raise GreycardError("The round has more rows than a spreadsheet holds. Use the CSV files.")
    book, sheets = Workbook(write_only=True), tables.shared(round, run, on_progress)
    for name, table in sheets.items():
        _add_sheet(book, name, table)
    _add_sheet(book, "codebook", tables.codebook(sheets))
    book.save(file)


def _add_sheet(book: Workbook, name: str, rows: Iterable[Sequence[object]]) -> None:
    sheet = book.create_sheet(name)
    sheet.freeze_panes = "B2"
    sheet.column_dimensions["A"].width = 28
    for row in rows:
        sheet.append([_text(sheet, value) if isinstance(value, str) else value for value in row])


def _text(sheet: Any, value: str) -> Any:
    if not value:
        return None
    cell = WriteOnlyCell(sheet, _NOT_IN_XML.sub("\N{REPLACEMENT CHARACTER}", value))
    cell.data_type = "s"  # never a formula or an error code
    return cell
