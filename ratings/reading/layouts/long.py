"""One rating a row: an image, a rater and a rating."""

from __future__ import annotations

from ratings.errors import GreycardError
from ratings.reading.layouts import headers
from ratings.reading.layouts.choices import Layout, Unclear
from ratings.reading.layouts.profile import Column, Profile
from ratings.reading.tables import column_key
from ratings.writing import listed, quoted


def rating_column(profile: Profile, image: Column, rater: Column | None) -> Column:
    others = profile.besides(image, rater)
    if not others:
        raise GreycardError(f"The table has no column of ratings beside {quoted(image.name)}.")
    if "fused" in profile.table.columns and "rating" in profile.table.columns:
        return profile["rating"]  # Greycard's own ratings.csv
    candidates = _likeliest(others)
    if not candidates:
        refuse_other_scale(profile, others)
        if len(others) == 1 and not headers.names_a_measure(others[0].name):
            return others[0]
    if len(candidates) > 1:
        # A column that never differs between an image's raters describes the image.
        candidates = [c for c in candidates if _differs_within(image, c)] or candidates
    if candidates and all(column.cells == candidates[0].cells for column in candidates[1:]):
        return candidates[0]
    names = [column.name for column in candidates or others]
    raise Unclear(
        f"It is not clear which column holds the ratings. Choose among: {listed(names)}.",
        "rating_column",
        layout=Layout.LONG,
    )


def _likeliest(columns: list[Column]) -> list[Column]:
    """The columns whose headers speak of skin or of a rating; failing those, any that has types."""
    possible = [
        column
        for column in columns
        if column.values
        and not column.names_other_scale
        and not headers.names_a_measure(column.name)
    ]
    named = [
        column
        for column in possible
        if column_key(column.name) == "rating"
        or (headers.names_skin(column.name) and (column.has_ratings or column.has_tone_words))
    ]
    usual = [
        column
        for column in possible
        if column_key(column.name) in headers.RATING_HEADERS
        and (column.has_ratings or column.has_tone_words)
    ]
    unusual = [column for column in possible if column not in usual and _could_be_answers(column)]
    return named or usual + unusual


def _could_be_answers(column: Column) -> bool:
    words = headers.words(column.name)
    is_answer = words & {"answer", "output", "choice", "label", "response"} and "id" not in words
    if headers.names_no_rating(column.name) and not is_answer:
        return False
    readable = sum(column.profile.rating_of(value) is not None for value in column.values)
    return 2 * readable >= len(column.values)


def _differs_within(image: Column, column: Column) -> bool:
    return len(set(zip(image.cells, column.cells, strict=True))) > len(set(image.cells))


def refuse_other_scale(profile: Profile, columns: list[Column]) -> None:
    """Raise if the only ratings to be had are on another scale than the one asked for."""
    for column in columns:
        if column.names_other_scale and column.values:
            (other,) = headers.scales_named(column.name)
            raise Unclear(
                f"{quoted(column.name)} is on the {other.title()} scale, and no column holds"
                f" {profile.scale.name} ratings. Choose the scale.",
                f"scale={other}",
            )
