"""The parts that a report is made of, and how it writes numbers."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from annotator.results.charts.chart import Chart
from ratings.models import Rater
from ratings.stats.bootstrap import Estimate

Style = Callable[[float], str]


@dataclass(frozen=True)
class PhotoLink:
    """A cell that leads to a photo's evidence, where the report is on the server."""

    photo: int
    name: str
    has_file: bool = True

    def __str__(self) -> str:
        return self.name


@dataclass
class Figure:
    slug: str
    title: str
    reading: str  # one plain sentence
    header: Sequence[str] = ()
    rows: Sequence[Sequence[object]] = ()
    chart: Chart | None = None
    notes: list[str] = field(default_factory=list)
    undefined: str = ""  # why there is nothing to show
    cuts: str = ""  # fitted cuts that an admin can save

    @property
    def photos(self) -> list[tuple[PhotoLink, list[tuple[str, object]]]]:
        """If each row is about a photo: that photo, and the row's other cells by their headers."""
        return [
            (row[0], list(zip(self.header[1:], row[1:], strict=True)))
            for row in self.rows
            if isinstance(row[0], PhotoLink)
        ]

    @property
    def is_wide(self) -> bool:
        """Whether the table would be cramped beside its chart."""
        columns = zip(self.header, *self.rows, strict=False)
        return sum(max(len(str(cell)) for cell in column) + 3 for column in columns) > 76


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


def share_of(count: float, total: float) -> str:
    return percent(count / total) if total else "undefined"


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


def name_of(rater: Rater) -> str:
    if rater.kind == Rater.Kind.SIMULATED and "simulated" not in rater.name.lower():
        return f"{rater.name} (simulated)"
    return rater.name + ("" if rater.is_blind else " (not blind)")
