"""The archive that is safe to publish: votes by raters' codes, labels, and a data-set card."""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from django.template.loader import render_to_string

from annotator.results.exports import archives, figure_files, label_tables
from annotator.results.exports.photo_tables import public_votes
from annotator.results.exports.rater_tables import public_raters
from annotator.results.report import methods
from annotator.results.report.report import Report
from annotator.results.rows import Results
from greycard import __version__
from ratings.columns import Table
from ratings.errors import GreycardError
from ratings.models import Round
from ratings.photos.subjects import subject_of
from ratings.reading.tables import column_key

# MORPH's 040198_0F49, and LFW's First_Last_0001.
_TELLING_NAME = re.compile(r"\d{5,6}_\d+[MF]\d\d|[A-Z][a-z]+[ _-][A-Z][a-z]+")
_NAME_HEADER = re.compile(
    r"^(full|first|last|given|family|sur|fore|real|subject|person|patient|participant)?names?$|email"
)


def telling_names(round: Round) -> str | None:
    """An example of a file name that seems to identify its subject, if there is one."""
    for name, values in round.items.values_list("photo__name", "photo__metadata")[:2000]:
        subject = subject_of(round.image_set, values)
        if _TELLING_NAME.search(name) or (subject and len(subject) > 2 and subject in name):
            return str(name)
    return None


def telling_columns(round: Round) -> list[str]:
    """The metadata columns that seem to name people, by their header or their content."""
    rows = list(round.items.values_list("photo__metadata", flat=True)[:2000])
    found = []
    for column in round.image_set.columns:
        values = {row.get(column, "").strip() for row in rows} - {""}
        personal = sum(map(_is_personal, values))
        # A few such values are more likely to be categories, such as "East Asian".
        is_varied = len(values) > min(8, len(rows) // 4)
        if _NAME_HEADER.search(column_key(column)) or (is_varied and 2 * personal > len(values)):
            found.append(column)
    return found


def _is_personal(value: str) -> bool:
    words = re.split(r"[ _,]+", value)
    is_name = 2 <= len(words) <= 4 and words[0][:1].isupper() and words[-1][:1].isupper()
    has_digits = any(character.isdigit() for character in value)
    return (is_name and not has_digits) or "@" in value or bool(_TELLING_NAME.match(value))


def warnings(round: Round, columns: Sequence[str], *, with_names: bool) -> list[str]:
    """Of what, in an archive for publishing, may identify the people shown."""
    found = [
        f"The column “{c}” seems to name people." for c in telling_columns(round) if c in columns
    ]
    if with_names and telling_names(round):
        found.insert(0, "The file names in votes.csv seem to identify the people shown.")
    return found


def for_publishing(
    results: Results, columns: Sequence[str], *, with_names: bool
) -> Iterator[bytes]:
    """It has no metadata but what was asked for."""
    known = results.round.image_set.columns
    if unknown := [column for column in columns if column not in known]:
        raise GreycardError(
            f"The set has no column “{unknown[0]}”. Its columns are: {', '.join(known)}."
        )
    chosen = [column for column in known if column in columns]
    by_name: dict[str, Table[Any]] = {
        "votes.csv": public_votes(results, chosen, with_names=with_names),
        "raters.csv": public_raters(results),
        **label_tables.public(results, chosen, with_names=with_names),
    }
    report = Report(results, by_code=True)
    more = [("DATASET_CARD.md", [_card(report, chosen, by_name)])]
    if lines := [f"{text}\n" for text in warnings(results.round, chosen, with_names=with_names)]:
        more.append(("WARNING.txt", lines))
    described = archives.descriptions(report, chosen)
    return archives.zipped(chain(archives.with_codebook(by_name), described, more))


def _card(report: Report, columns: Sequence[str], tables: Mapping[str, Table[Any]]) -> str:
    context = {
        "scale": report.whole.scale,
        "paragraphs": dict(methods.write(report, columns).paragraphs),
        "tones": "" if report.tones.undefined else figure_files.as_markdown(report.tones),
        "caveats": report.caveats(),
        "has_people": "subject-labels.csv" in tables,
        "version": __version__,
    }
    return render_to_string("report/dataset_card.md", context)
