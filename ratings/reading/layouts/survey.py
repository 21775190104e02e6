"""One rater a row, with a column for each image, as survey tools export it."""

from __future__ import annotations

import re
from collections import Counter

from ratings.reading.layouts import headers, wide
from ratings.reading.layouts.choices import Layout, Unclear
from ratings.reading.layouts.profile import Column, Profile
from ratings.reading.names import EXTENSION, is_file_name
from ratings.reading.tables import Table, column_key
from ratings.writing import listed, quoted

_FILE_IN_TEXT = re.compile(rf"[^\s\"“'‘(\[]+{EXTENSION}(?![^\W_])", re.I)
_QUALTRICS_LABELS = {"startdate", "responseid", "recordeddate"}


def without_question_rows(table: Table) -> tuple[Table, dict[str, str]]:
    """Qualtrics puts each question's text below the header, and then a row of ids."""
    rows, questions = table.rows, {}
    is_ids = [any(cell.startswith('{"ImportId"') for cell in cells) for _, cells in rows[:2]]
    is_text = any(
        column_key(name) == column_key(cell) and column_key(name) in _QUALTRICS_LABELS
        for name, cell in zip(table.columns, rows[0][1] if rows else (), strict=False)
    )
    if is_text or is_ids == [False, True]:
        questions = dict(zip(table.columns, rows[0][1], strict=True))
    extra = is_ids.index(True) + 1 if any(is_ids) else int(is_text)
    return Table(
        table.columns, rows[extra:], table.notes, table.titles
    ) if extra else table, questions


class Survey:
    def __init__(self, profile: Profile, questions: dict[str, str]) -> None:
        self.profile, self.questions = profile, questions

    def text(self, column: Column) -> str:
        """The question that a column answers."""
        if _FILE_IN_TEXT.search(column.name):
            return column.name
        return self.questions.get(column.name) or column.name

    def image_of(self, column: Column) -> str:
        """The a.png of "Skin type [a.png]", "How dark is a.png?" or "Skin type - a.png"."""
        text = self.text(column)
        if bracketed := re.search(r"\[([^\[\]]+)\]$", text):
            return bracketed[1].strip()
        parts = re.split(r"\s[-–]\s|[:?]\s|\n", text)
        whole = [part for part in parts if is_file_name(part) and not part.endswith("?")]
        if len(whole) == 1 and len(whole[0].split()) <= 3:
            return whole[0].strip()
        if found := _FILE_IN_TEXT.search(text):
            return found[0]
        # Questions that all read alike leave only their ids to tell their images by.
        return parts[-1] if headers.names_an_image(parts[-1]) else column.name

    def file_columns(self) -> list[Column]:
        return [c for c in self.profile.columns if _FILE_IN_TEXT.search(self.text(c))]

    def named_columns(self) -> list[Column]:
        """The columns whose question names an image, by its file or by a number."""
        return self.file_columns() or [
            column for column in self.profile.columns if headers.names_an_image(self.text(column))
        ]

    def image_columns(self, rater: Column | None) -> list[Column]:
        if named := [column for column in self.named_columns() if column is not rater]:
            columns = [column for column in named if self._asks_for_tone(column)]
        else:
            columns = self._unnamed_columns(rater)
        if not columns:
            raise self._doubt(f"No column holds {self.profile.scale.name} ratings of an image.")
        image, count = Counter(map(self.image_of, columns)).most_common(1)[0]
        if count > 1:
            names = [column.name for column in columns if self.image_of(column) == image]
            raise self._doubt(f"Several columns ask about {quoted(image)}: {listed(names)}.")
        return columns

    def _asks_for_tone(self, column: Column) -> bool:
        question = self.text(column).replace(self.image_of(column), "")
        scales = headers.scales_named(question)
        if scales and self.profile.scale.key not in scales:
            return False
        if headers.words(question) & {"confident", "sure", "timing"}:
            return False
        is_about_skin = headers.names_skin(question) and len(question.split()) > 3
        return is_about_skin or not headers.names_a_measure(question)

    def _unnamed_columns(self, rater: Column | None) -> list[Column]:
        columns = [
            column
            for column in wide.possible_raters(self.profile.besides(rater))
            if column.has_ratings and self._asks_for_tone(column)
        ]
        # A question about the rater, such as their own type, is worded unlike the rest.
        kinds = Counter(self._kind(column) for column in columns)
        for column in columns:
            if len(kinds) > 1 and kinds[self._kind(column)] == 1:
                raise self._doubt(f"{quoted(column.name)} may or may not ask about an image.")
        return columns

    def _kind(self, column: Column) -> str | None:
        text = self.text(column)
        if text.endswith("]"):
            return text.rpartition("[")[0]
        return headers.series(text) or self.questions.get(column.name)

    def _doubt(self, problem: str) -> Unclear:
        return Unclear(f"{problem} List the images' columns.", "images", layout=Layout.SURVEY)

    def rater_column(self) -> Column | None:
        """None if only its row tells a respondent."""
        for header in headers.RESPONDENT_HEADERS:
            if (column := self.profile.find((header,))) and column.values:
                return column
        first = self.profile.columns[0]
        is_label = not first.has_only_ratings and not headers.names_a_measure(first.name)
        if is_label and not first.repeats and first not in self.named_columns():
            return first
        return None

    def sign(self, first: Column) -> str | None:
        """Why a table in which no column names the images may have its raters in rows."""
        if tool := self.profile.find(headers.SURVEY_HEADERS):
            return f"{quoted(tool.name)} is a survey tool's column"
        others = wide.possible_raters(self.profile.besides(first))
        are_raters = all(_is_marked(c) or headers.looks_like_a_person(c.name) for c in others)
        key = column_key(first.name)
        if key in ("timestamp", *headers.RATER_HEADERS) and not all(map(_is_marked, others)):
            return f"it starts with {quoted(first.name)}"
        if any(map(_is_marked, others)) or not first.values:
            return None
        if all(map(headers.names_a_rater, first.values)):
            return f"{quoted(min(first.values))} sounds like a rater"
        if are_raters or len(others) < 2:
            return None
        if key in headers.RESPONDENT_HEADERS:
            return f"it starts with {quoted(first.name)}"
        if all(len(name) > 1 and headers.looks_like_a_person(name) for name in first.values):
            return f"{quoted(min(first.values))} sounds like a rater"
        if len(others) > max(5, len(first.values)) and all(headers.series(c.name) for c in others):
            return "it has more numbered columns than rows"
        return None


def _is_marked(column: Column) -> bool:
    """Whether a header says that its column is one rater's."""
    if column.name.endswith(("]", "?")):  # a question
        return False
    return headers.names_a_rater(column.name) or headers.names_skin(column.name)
