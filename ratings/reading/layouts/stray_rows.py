"""Rows that are not ratings: totals, footnotes, and work that its platform threw out."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Callable

from ratings.reading.layouts import headers
from ratings.reading.layouts.choices import Columns, Layout, Unclear
from ratings.reading.names import is_file_name
from ratings.reading.rows import Row
from ratings.reading.tables import Table, column_key, is_missing
from ratings.writing import counted, listed, quoted

_SUMMARY = re.compile(
    r"((grand|sub|column|overall)[ -]?)?(totals?|sum|mean|average|avg|median|mode|count|all|overall"
    r"|consensus|majority( vote)?|std|stdev|std\.? ?dev\.?|standard deviation|variance)"
    r"( (rating|score|type|result)s?)?:?|.+\.\w{3,4} (total|average)|\(blank\)"
    r"|gesamt(ergebnis)?|summe|mittelwert|total g[ée]n[ée]ral|moyenne",
    re.I,
)
# MTurk, Toloka, Prolific and Qualtrics.
_THROWN_OUT = {"rejected", "returned", "timedout", "spam", "surveypreview", "surveytest", "preview"}
# Qualtrics' status is a bit field, whose other bits (imported, offline, EX) mark real responses.
_QUALTRICS_BITS = {8: "spam", 1: "survey preview", 2: "survey test"}
_QUALTRICS_HEADERS = ("responseid", "recordeddate", "distributionchannel")
_MARKS = {"reject": "rejected", "rejected": "rejected", "wascancelled": "skipped"}


def without_totals(table: Table, notes: list[str]) -> Table:
    """Leave out the rows whose first filled cell calls them a total, a mean or the like."""

    def label(row: Row) -> str:
        return next(filter(None, row[1]), "")

    found = {text for text in set(map(label, table.rows)) if _SUMMARY.fullmatch(text)}
    # In "All,a.jpg,3", All is a cohort or a split. A total's row names no file.
    totals = [row for row in table.rows if label(row) in found] if found else []
    times = Counter(map(label, totals))
    totals = [r for r in totals if times[label(r)] == 1 and not any(map(is_file_name, r[1]))]
    return _without(table, {row[0]: quoted(label(row)) for row in totals}, "summary", notes)


def without_strays(table: Table, columns: Columns, notes: list[str], *, is_settled: bool) -> Table:
    """Leave out what the layout shows to be no rating. `is_settled` if the user set the layout."""
    if columns.layout in (Layout.LONG, Layout.SURVEY):
        table = _without_thrown_out(table, notes)
    for name in filter(None, (columns.image, columns.rater)):
        position = table.index(name)
        found = {n for n in {cells[position] for _, cells in table.rows} if _SUMMARY.fullmatch(n)}
        labels = {n: quoted(cells[position]) for n, cells in table.rows if cells[position] in found}
        table = _without(table, labels, "summary", notes)
    if columns.image:
        table = _without_footnotes(table, columns, notes, is_settled=is_settled)
    return table


def _without(table: Table, labels: dict[int, str], what: str, notes: list[str]) -> Table:
    if not labels:
        return table
    kinds = list(dict.fromkeys(labels.values()))
    notes.append(f"Left out, as {counted(len(labels), f'{what} row')}: {listed(kinds, 5)}.")
    rows = [row for row in table.rows if row[0] not in labels]
    return Table(table.columns, rows, table.notes, table.titles)


def _without_thrown_out(table: Table, notes: list[str]) -> Table:
    reasons: dict[int, str] = {}
    for position, name in enumerate(table.columns):
        if judge := _judge(table, name):
            verdicts = {cell: judge(cell) for cell in {cells[position] for _, cells in table.rows}}
            for number, cells in table.rows:
                if reason := verdicts[cells[position]]:
                    reasons.setdefault(number, reason)
    what = "assignment" if table.find(("assignmentid", "assignmentstatus")) else "response"
    for reason, count in Counter(reasons.values()).items():
        notes.append(f"{count:,} {reason} {what}{' is' if count == 1 else 's are'} left out.")
    rows = [row for row in table.rows if row[0] not in reasons]
    return Table(table.columns, rows, table.notes, table.titles)


def _judge(table: Table, column: str) -> Callable[[str], str | None] | None:
    """For a column that can throw a row out: what gives the reason in one of its cells."""
    key = column_key(column)
    is_qualtrics = key in ("status", "responsetype") and table.find(_QUALTRICS_HEADERS)

    def by_status(cell: str) -> str | None:
        if is_qualtrics:
            bits = int(cell.partition(".")[0]) if re.fullmatch(r"\d{1,4}(\.0+)?", cell) else 0
            for bit, reason in _QUALTRICS_BITS.items():
                if bits & bit or reason in cell.lower():
                    return reason
        return cell.lower() if column_key(cell) in _THROWN_OUT else None

    def by_mark(cell: str) -> str | None:
        is_unmarked = is_missing(cell) or cell.lower() in ("0", "0.0", "false", "no", "n", "f")
        return None if is_unmarked else _MARKS[key]

    if key in _MARKS:
        return by_mark
    is_status = "status" in headers.words(column) or key in ("responsetype", "distributionchannel")
    return by_status if is_status else None


def _without_footnotes(
    table: Table, columns: Columns, notes: list[str], *, is_settled: bool
) -> Table:
    """Below rows that all name files, one that does not is a remark, or a total in other words."""
    image, end = table.index(str(columns.image)), len(table.rows)
    while end and not is_file_name(table.rows[end - 1][1][image]):
        end -= 1
    below = [row for row in table.rows[end:] if row[1][image]]
    if not end or not below or not all(is_file_name(cells[image]) for _, cells in table.rows[:end]):
        return table
    may_be_total = end > 1 and not is_settled and columns.layout is not Layout.LONG
    remarks = {}
    for number, cells in below:
        if sum(map(bool, cells)) == 1 and " " in cells[image]:
            remarks[number] = quoted(cells[image])
        elif may_be_total and not re.search(r"\d|\.\w", cells[image]):
            raise Unclear(
                f"Row {number}, {quoted(cells[image])}, may be a total and not an image. Delete"
                " it; or, if it is an image, choose the layout.",
                f"layout={columns.layout}",
            )
    return _without(table, remarks, "remark", notes)
