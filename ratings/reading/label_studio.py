"""Reads Label Studio's JSON and JSON-MIN exports as the table that its CSV export would be."""

from __future__ import annotations

import json
from collections.abc import Iterator
from typing import Any

from ratings import limits
from ratings.errors import GreycardError
from ratings.reading.json_text import parse_json
from ratings.reading.rows import Row, check_lengths

_ANSWERS = ("choices", "rating", "number", "taxonomy", "text")
_NOT_AN_EXPORT = (
    "The file is JSON, but not a table or a Label Studio export. Export it as JSON, JSON-MIN or"
    " CSV, or save it as CSV or xlsx."
)


def read_export(text: str) -> Iterator[Row]:
    """A header, then a row for each annotation. A model's predictions and drafts are no ratings."""
    tasks = parse_json(text)
    if isinstance(tasks, dict) and "annotations" in tasks and "data" in tasks:
        tasks = [tasks]
    try:
        records = [record for task in tasks for record in _records(task)]
    except (AttributeError, KeyError, TypeError) as error:
        raise GreycardError(_NOT_AN_EXPORT) from error
    columns = list(dict.fromkeys(name for record in records for name in record))
    limits.TABLE_CELLS.check(len(columns) * len(records), "The table")
    yield 1, [_text(name) for name in columns]
    for number, record in enumerate(records, 2):
        cells = [_text(record.get(name)) for name in columns]
        check_lengths(number, cells)
        yield number, cells


def answer_in(cell: str) -> str:
    """The CSV export writes stars, numbers and lists of choices as JSON: [{"rating": 3}]."""
    if not cell.startswith(("[", "{")):
        return cell
    try:
        return _text(parse_json(cell))
    except GreycardError:
        return cell


def _records(task: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if not isinstance(task.get("data"), dict):  # JSON-MIN is flat already
        yield task
        return
    annotations = task.get("annotations") or task.get("completions")
    if not annotations:
        yield task["data"]
    for annotation in annotations or ():
        record = task["data"] | {"annotator": _annotator(annotation.get("completed_by"))}
        if annotation.get("was_cancelled"):
            record["was_cancelled"] = True
        answers: dict[str, list[Any]] = {}
        for result in annotation.get("result") or ():
            value = result.get("value", {})
            if not value.keys().isdisjoint(_ANSWERS):
                answers.setdefault(result.get("from_name") or "choice", []).append(value)
        yield record | answers


def _annotator(person: Any) -> Any:
    """A user's number; or, in a snapshot, their details."""
    return person.get("email") or person.get("id") if isinstance(person, dict) else person


def _text(value: Any) -> str:
    """A value as a cell. Several answers stay several, so that no one of them passes for all."""
    if isinstance(value, list):
        return " | ".join(map(_text, value))
    if isinstance(value, dict):
        answer = next((value[kind] for kind in _ANSWERS if kind in value), _annotator(value))
        return "" if answer is None else _text(answer)
    if isinstance(value, str):
        # JSON can spell what no database holds: half of a surrogate pair, and NUL.
        return value.encode(errors="replace").decode().replace("\0", "?").strip()
    return "" if value is None else json.dumps(value)
