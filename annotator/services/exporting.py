"""A round's files: written at once for a script, or by an operation for someone who is watching."""

from __future__ import annotations

import tempfile
from collections.abc import Collection, Iterator, Mapping
from typing import Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q

from annotator.models import Operation
from annotator.results import load, load_report
from annotator.results.exports import archives, tables, workbook
from annotator.services import operations
from automation.models import Run
from greycard.analysis.by_tone import Choice
from greycard.report.report import PAGES, Report
from ratings.batching import OnProgress, unwatched
from ratings.errors import GoneError
from ratings.models import Rating, Role, Round, Study
from ratings.photos import new_files
from ratings.storage import files
from ratings.storage.write_lock import write_transaction

LARGE = 20_000  # photos and ratings; the workbook takes some seconds from about here on


def is_large(round: Round) -> bool:
    return round.items.count() + Rating.objects.filter(trial__seat__round=round).count() > LARGE


def is_admin_of(round: Round, reader: User | None) -> bool:
    return reader is not None and round.study.role_of(reader) == Role.ADMIN


def report(
    round: Round,
    run: Run | None,
    asked: Mapping[str, Any],
    is_admin: bool,
    pages: Collection[str] = PAGES,
) -> Report:
    """`asked` has the parameters of a report's address."""
    record = load_report.record(round, run, pages, by_code=asked.get("raters") == "codes")
    return Report(
        record, asked.get("by", ""), asked.get("group", ""), not is_admin, Choice.of(asked)
    )


def archive(
    round: Round,
    run: Run | None,
    asked: Mapping[str, Any],
    is_admin: bool,
    on_progress: OnProgress = unwatched,
) -> Iterator[bytes]:
    """results.zip."""
    with load.moment(round.image_set_id):
        found, by_code = report(round, run, asked, is_admin), asked.get("raters") == "codes"
        by_name = tables.for_researchers(round, run, on_progress, "pairs", by_code=by_code)
    found.groups, found.data  # noqa: B018  (a bad split is refused before the download starts)
    return archives.zipped(archives.everything(found, by_name, round.study.name))


def keep_choice(round: Round, choice: Choice | None, actor: User | None) -> None:
    """What the round's report, archive and methods give by tone from now on."""
    kept = choice.as_dict() if choice else {}
    with write_transaction():
        Round.objects.filter(pk=round.pk).update(outcome=kept)
        round.study.log(actor, "outcome chosen", round=round.pk, **kept)


@operations.kind("export", "Preparing the download", must_finish=False)
def _export(operation: Operation, on_progress: OnProgress) -> None:
    given = operation.arguments
    round = Round.objects.filter(pk=given["round"]).first()
    if round is None:
        raise GoneError("The round has been deleted.")
    run, is_admin = (
        round.image_set.runs.filter(pk=given["run"]).first(),
        is_admin_of(round, operation.actor),
    )
    with tempfile.TemporaryFile(dir=settings.DATA) as file:
        if given["name"].endswith(".xlsx"):
            workbook.write(round, run, file, on_progress)
        else:
            file.writelines(archive(round, run, given["asked"], is_admin, on_progress))
        (name,) = new_files.reserve("operations", image_set=round.image_set_id)
        files.save(name, file)
    with write_transaction():
        if Operation.objects.filter(pk=operation.pk, token=operation.token).update(file=name):
            new_files.keep([name])
        else:  # something in it was erased meanwhile
            new_files.give_up(Q(name=name))


def start(
    round: Round, run: Run | None, name: str, asked: Mapping[str, str], actor: User | None
) -> Operation:
    return _export.start(
        round.study, actor, round=round.pk, run=run and run.pk, name=name, asked=asked
    )


def discard_exports(study: Study) -> None:
    """They hold what has since been erased, or withdrawn."""
    operations.discard(study.operations.filter(kind=_export.name))
