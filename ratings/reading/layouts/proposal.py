"""Completes what the user said of a table: its layout, and which column is which."""

from __future__ import annotations

from collections.abc import Sequence

from ratings.errors import GreycardError
from ratings.reading.layouts import counts, headers, long, wide
from ratings.reading.layouts.choices import Columns, Layout, Unclear
from ratings.reading.layouts.profile import Column, Profile
from ratings.reading.layouts.survey import Survey
from ratings.reading.tables import IMAGE_HEADERS, column_key, missing_header
from ratings.writing import listed, quoted

_IMAGE_HEADERS = (*IMAGE_HEADERS, "imageurl", "imgid", "inputimageurl", "inputimage")
_ID_WORDS = {
    *("id", "no", "nr", "number", "row", "index", "column", "case", "subject", "target"),
    *("sample", "face", "pic", "stim", "patient"),
}


def propose(profile: Profile, survey: Survey, given: Columns, notes: list[str]) -> Columns:
    if len(profile.columns) < 2:
        raise GreycardError("A table of ratings needs an image column and a column of ratings.")
    layout = _layout_implied(given)
    if (
        not (layout or given.rater or given.rating)
        and headers.LATER_RATERS in profile.table.columns
    ):
        layout = Layout.WIDE  # Greycard's own, whatever the study's columns are called
    image = profile[given.image] if given.image else _named_image_column(profile)
    if layout is Layout.SURVEY or (layout is None and _is_survey(survey, image, given)):
        rater = profile[given.rater] if given.rater else survey.rater_column()
        images = _named(profile, given.images) or survey.image_columns(rater)
        return Columns(rater=_name(rater), images=_names(images), layout=Layout.SURVEY)

    rater = profile[given.rater] if given.rater else None
    if rater is None and layout in (None, Layout.LONG):
        rater = profile.find(headers.RATER_HEADERS)
        rater = None if rater is image else rater
    if image is None:
        is_settled = bool(layout or given.rater)
        image = _unnamed_image_column(profile, survey, rater, is_settled=is_settled)
        notes.append(f"No header names the images, so {quoted(image.name)} is taken for them.")
    if layout is None:
        layout = _layout_found(profile, image, rater, given)

    if layout is Layout.LONG:
        rating = (
            profile[given.rating] if given.rating else long.rating_column(profile, image, rater)
        )
        _require_distinct([image, rating, rater] if rater else [image, rating])
        return Columns(image.name, _name(rater), rating.name, layout=layout)
    if layout is Layout.COUNTS:
        types = _named(profile, given.counts) or counts.type_columns(profile.besides(image))
        _require_distinct([image, *types])
        return Columns(image.name, counts=_names(types), layout=layout)
    listed_raters = given.raters or ([given.rating] if given.rating else ())
    raters = _named(profile, listed_raters) or wide.rater_columns(profile, image)
    _require_distinct([image, *raters])
    return Columns(image.name, raters=_names(raters), layout=layout)


def _layout_implied(given: Columns) -> Layout | None:
    if given.layout:
        layout = Layout(given.layout)
        for option in ("image", "rater", "rating", "raters", "images", "counts"):
            if getattr(given, option) and option not in layout.options:
                what = f"list of {option}" if option.endswith("s") else f"{option} column"
                raise GreycardError(f"The layout “{layout.label.lower()}” has no {what}.")
        return layout
    if given.images:
        return Layout.SURVEY
    if given.counts:
        return Layout.COUNTS
    if given.rater and (given.rating or given.image or given.raters):
        return Layout.LONG
    return Layout.WIDE if given.raters else None


def _named_image_column(profile: Profile) -> Column | None:
    """The column with a usual header for images; else the one that holds files' names."""
    if usual := profile.find(_IMAGE_HEADERS):
        return usual
    files = [column for column in profile.columns if column.has_files]
    if len(files) > 1 and files[0] is not profile.columns[0]:
        raise Unclear(
            f"Several columns hold files' names: {listed(_names(files))}. Choose the images'.",
            "image_column",
        )
    return files[0] if files else None


def _is_survey(survey: Survey, image: Column | None, given: Columns) -> bool:
    if given.image or given.rating or (image and image.has_files):
        return False
    if survey.file_columns():
        return True
    numbered = survey.named_columns()
    return image is None and sum(column.has_ratings for column in numbered) > 1


def _unnamed_image_column(
    profile: Profile, survey: Survey, rater: Column | None, *, is_settled: bool
) -> Column:
    """The first column that could name the images, unless the table suggests otherwise."""
    first = profile.besides(rater)[0]
    if not is_settled:
        is_header = headers.words(first.name) & _ID_WORDS or column_key(first.name) == "rowlabels"
        if not is_header and all(map(profile.rating_of, profile.table.columns[1:])):
            raise missing_header("The first row holds ratings")
        is_triple = len(profile.columns) == 3 and not first.has_ratings
        is_long = rater and (rater.repeats or is_triple or profile.find(headers.RATING_HEADERS))
        if not is_long:
            _refuse_survey(survey, rater or first)
    if _may_be_a_rater(first, is_long=rater is not None):
        raise Unclear(
            f"No column names the images: {quoted(first.name)} looks like a rater's ratings. Add a"
            " column of names, or choose the one that has them.",
            "image_column",
        )
    return first


def _refuse_survey(survey: Survey, first: Column) -> None:
    if sign := survey.sign(first):
        raise Unclear(
            f"No header names the images, and the table may have one rater a row: {sign}. Choose"
            " the layout, or the images' column.",
            "layout=survey",
            "image_column",
        )


def _may_be_a_rater(column: Column, *, is_long: bool) -> bool:
    if not column.has_ratings or headers.words(column.name) & _ID_WORDS:
        return False
    if headers.names_a_rater(column.name) or headers.names_skin(column.name):
        return column.has_only_ratings
    is_numbering = column.counts_up and not headers.looks_like_a_person(column.name)
    return column.has_only_ratings and not is_long and not is_numbering


def _layout_found(profile: Profile, image: Column, rater: Column | None, given: Columns) -> Layout:
    if given.rater:
        return Layout.LONG
    others = profile.besides(image, rater)
    if rater:
        if not given.rating and not image.repeats:
            _refuse_if_wide_too(rater, others)
        return Layout.LONG
    if not given.rating and counts.are_counts(counts.type_columns(others)):
        return Layout.COUNTS
    if any(title.startswith("Count of ") for title in profile.table.titles):
        raise Unclear(
            "The title says that this pivot table counts ratings. Choose the layout.",
            "layout=counts",
            "layout=wide",
        )
    raters = [column for column in wide.possible_raters(others) if column.values]
    rating = profile.find(headers.RATING_HEADERS)
    if rating and not given.rating and rating in raters and len(raters) > 1:
        raise Unclear(
            f"{quoted(rating.name)} looks like the column of ratings, but no header names the"
            " raters. Choose the rater column, or list the columns that each hold one rater's.",
            "rater_column",
            "raters",
        )
    if image.repeats and (len(raters) == 1 or given.rating):
        raise Unclear(
            "Images have several rows, but the rater column is missing: no header names the"
            " raters. Choose it; or choose one rating a row, if each row is another rater's.",
            "rater_column",
            "layout=long",
            layout=Layout.LONG,
        )
    return Layout.WIDE


def _refuse_if_wide_too(rater: Column, others: list[Column]) -> None:
    """With one row an image, "participant" may be the person shown, and "reviewer" one of two."""
    rated = [column for column in wide.possible_raters(others) if column.has_only_ratings]
    if any(column_key(column.name) == "rating" for column in rated):
        return
    has_usual_header = any(column_key(c.name) in headers.RATING_HEADERS for c in rated)
    has_fellow = rater.has_only_ratings and any(headers.names_a_rater(c.name) for c in rated)
    if len(rated) > 2 or (not has_usual_header and (len(rated) > 1 or has_fellow)):
        raise Unclear(
            f"{quoted(rater.name)} may name the raters, but each image has one row, and"
            f" {listed(_names(rated))} could each be a rater's column. Choose the layout.",
            "layout=long",
            "layout=wide",
        )


def _require_distinct(columns: list[Column]) -> None:
    if len(columns) < 2:
        raise GreycardError(f"The table has no column of ratings beside {quoted(columns[0].name)}.")
    if len(set(columns)) < len(columns):
        twice = next(column for column in columns if columns.count(column) > 1)
        raise GreycardError(f"{quoted(twice.name)} is chosen for two things. Choose it for one.")


def _named(profile: Profile, names: Sequence[str]) -> list[Column]:
    return list(dict.fromkeys(profile[name] for name in names))


def _names(columns: list[Column]) -> list[str]:
    return [column.name for column in columns]


def _name(column: Column | None) -> str | None:
    return column.name if column else None
