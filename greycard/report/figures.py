"""The parts that a report is made of."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from greycard.report.charts.chart import Chart
from greycard.report.numbers import Cell


class PhotoLink(NamedTuple):
    """A cell that leads to a photo's evidence, where the report is on the server."""

    text: str
    photo: int
    has_file: bool


@dataclass
class Figure:
    slug: str
    title: str
    reading: str  # one plain sentence
    header: Sequence[str] = ()
    rows: Sequence[Sequence[Any]] = ()  # of cells, links, texts and counts
    chart: Chart | None = None
    notes: list[str] = field(default_factory=list)
    undefined: str = ""  # why there is nothing to show
    cuts: str = ""  # fitted cuts that an admin can save
    where: str = ""  # the group that it is of, such as "sex is female"

    @property
    def full_title(self) -> str:
        return f"{self.title} (where {self.where})" if self.where else self.title

    @property
    def texts(self) -> list[list[str]]:
        """The rows as a reader sees them."""

        def text(cell: Any) -> str:
            return cell if isinstance(cell, str) else getattr(cell, "text", None) or f"{cell:,}"

        return [list(map(text, row)) for row in self.rows]

    @property
    def numbers(self) -> tuple[list[str], list[list[object]]]:
        """The header and the rows for a program. Shares, and gaps between them, run from 0 to 1."""

        def parts(cell: Any) -> dict[str, Any]:
            if isinstance(cell, Cell):
                return cell.numbers
            return {"": int(cell) if isinstance(cell, np.integer) else getattr(cell, "text", cell)}

        rows, header = [list(map(parts, row)) for row in self.rows], []
        columns = [
            (place, part)
            for place in range(len(self.header))
            for part in {"": None} | {name: None for row in rows for name in row[place]}
        ]
        for place, part in columns:
            name = re.sub(r" \((95% interval|points)\)$", "", self.header[place])
            header.append(f"{name} {part}".rstrip())
        return header, [[row[place].get(part) for place, part in columns] for row in rows]

    def as_dict(self) -> dict[str, Any]:
        header, rows = self.numbers
        found = {
            "title": self.full_title,
            "columns": header,
            "rows": [] if self.undefined else rows,
        }
        return found | {"notes": self.notes, "undefined": self.undefined or None}

    @property
    def photos(self) -> list[tuple[PhotoLink, list[tuple[str, str]]]]:
        """If each row is about a photo: that photo, and the row's other cells by their headers."""
        return [
            (row[0], list(zip(self.header[1:], texts[1:], strict=True)))
            for row, texts in zip(self.rows, self.texts, strict=True)
            if isinstance(row[0], PhotoLink)
        ]

    @property
    def is_wide(self) -> bool:
        """Whether the table would be cramped beside its chart."""
        columns = zip(self.header, *self.texts, strict=False)
        return sum(max(map(len, column)) + 3 for column in columns) > 76


@dataclass
class Section:
    title: str
    figures: list[Figure]
