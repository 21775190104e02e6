"""The parts that a report is made of, and how it writes numbers."""

from __future__ import annotations

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from greycard.report.charts.chart import Chart
from ratings.stats.bootstrap import Estimate

Style = Callable[[float], str]


class Cell(NamedTuple):
    """Numbers that share a cell on the page, and get a column each in a file."""

    text: str
    numbers: dict[str, float | None]  # by what each adds to the column's name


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
    rows: Sequence[Sequence[Cell | PhotoLink | str | int | np.integer[Any]]] = ()
    chart: Chart | None = None
    notes: list[str] = field(default_factory=list)
    undefined: str = ""  # why there is nothing to show
    cuts: str = ""  # fitted cuts that an admin can save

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
        found = {"title": self.title, "columns": header, "rows": [] if self.undefined else rows}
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


def number(value: float) -> str:
    return f"{value:z.2f}".replace("-", "\N{MINUS SIGN}")


def signed(value: float) -> str:
    return f"{value:+z.2f}".replace("-", "\N{MINUS SIGN}")


def degrees(value: float) -> str:
    return f"{value:z.1f}".replace("-", "\N{MINUS SIGN}")


def percent(share: float) -> str:
    return f"{share:.1%}"


def points(difference: float) -> str:
    """A difference between two shares, in percentage points."""
    return f"{100 * difference:+z.1f}".replace("-", "\N{MINUS SIGN}")


def estimated(estimate: Estimate, style: Style = number) -> Cell:
    return Cell(
        written(estimate, style), {"": estimate.value, "low": estimate.low, "high": estimate.high}
    )


def exact(value: float | None, style: Style = number) -> Cell:
    return Cell("–", {}) if value is None else Cell(style(value), {"": float(value)})


def share_of(count: float, total: float) -> Cell:
    return exact(count / total if total else None, percent)


def part_of(count: int, total: int) -> Cell:
    share = share_of(count, total)
    return Cell(f"{count:,} ({share.text})", {"": count, "share": share.numbers.get("")})


def percentiles(values: Any, levels: Sequence[float], style: Style = degrees) -> list[Cell]:
    found = np.percentile(values, levels) if len(values) else [None] * len(levels)
    return [exact(value, style) for value in found]


def written(estimate: Estimate, style: Style = number) -> str:
    if estimate.value is None:
        return f"undefined: {estimate.reason}"
    if estimate.low is None or estimate.high is None:
        return style(estimate.value) + (f" ({estimate.reason})" if estimate.reason else "")
    low, high = style(estimate.low).removesuffix("%"), style(estimate.high).removesuffix("%")
    return f"{style(estimate.value)} ({low}\N{NO-BREAK SPACE}to\N{NO-BREAK SPACE}{high})"


def in_two_parts(estimate: Estimate, style: Style = number) -> tuple[str, str]:
    """The value; and its interval, or why it has none."""
    if estimate.value is None:
        return "undefined", estimate.reason
    return style(estimate.value), written(estimate, style).partition(" (")[2].removesuffix(")")


def verdict(difference: Estimate, above: str, below: str) -> str:
    """What an interval says about the sign of a difference."""
    if difference.low is None or difference.high is None:
        return "cannot say"
    return above if difference.low > 0 else below if difference.high < 0 else "no clear difference"


def in_words(estimate: Estimate, style: Style = number) -> str:
    """For a sentence, in which a bare interval would not be understood."""
    if estimate.value is None or estimate.low is None or estimate.high is None:
        return "undefined" if estimate.value is None else style(estimate.value)
    return written(estimate, style).replace(" (", " (95% CI ")


def joined(words: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))
