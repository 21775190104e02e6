"""A round's files: written at once for a script, or by an operation for someone who is watching."""

from __future__ import annotations

import tempfile
from collections.abc import Mapping
from typing import IO, Any

from django.conf import settings
from django.contrib.auth.models import User
from django.db.models import Q

from annotator.models import Operation
from annotator.results import Results
from annotator.results.exports import archives, workbook
from annotator.results.report.outcomes import Choice
from annotator.results.report.report import Report
from annotator.services import operations
from ratings.batching import OnProgress, unwatched
from ratings.errors import GoneError
from ratings.models import Rating, Role, Round, Study
from ratings.photos import new_files
from ratings.storage import files
from ratings.storage.write_lock import write_transaction

LARGE = 20_000  # photos and ratings; the workbook takes some seconds from about here on


def is_large(round: Round) -> bool:
    return round.items.count() + Rating.objects.filter(trial__seat__round=round).count() > LARGE


def report_for(reader: User | None, results: Results, asked: Mapping[str, Any]) -> Report:
    """`asked` has the parameters of a report's address."""
    is_admin = reader is not None and results.round.study.role_of(reader) == Role.ADMIN
    return Report(
        results,
        asked.get("by", ""),
        asked.get("group", ""),
        is_discreet=not is_admin,
        by_code=asked.get("raters") == "codes",
        choice=Choice.of(asked),
    )


def keep_choice(round: Round, choice: Choice | None, actor: User | None) -> None:
    """What the round's report, archive and methods give by tone from now on."""
    kept = choice.as_dict() if choice else {}
    with write_transaction():
        Round.objects.filter(pk=round.pk).update(outcome=kept)
        round.study.log(actor, "outcome chosen", round=round.pk, **kept)


def write(report: Report, name: str, file: IO[bytes], on_progress: OnProgress = unwatched) -> None:
    """results.xlsx or results.zip."""
    if name.endswith(".xlsx"):
        workbook.write(report.results, file, on_progress)
    else:
        file.writelines(archives.everything(report, on_progress))


@operations.kind("export", "Preparing the download", must_finish=False)
def _export(operation: Operation, on_progress: OnProgress) -> None:
    given = operation.arguments
    round = Round.objects.filter(pk=given["round"]).first()
    if round is None:
        raise GoneError("The round has been deleted.")
    results = Results(round, round.image_set.runs.filter(pk=given["run"]).first())
    with tempfile.TemporaryFile(dir=settings.DATA) as file:
        write(
            report_for(operation.actor, results, given["asked"]), given["name"], file, on_progress
        )
        (name,) = new_files.reserve("operations", image_set=round.image_set_id)
        files.save(name, file)
    with write_transaction():
        if Operation.objects.filter(pk=operation.pk, token=operation.token).update(file=name):
            new_files.keep([name])
        else:  # something in it was erased meanwhile
            new_files.give_up(Q(name=name))


def start(results: Results, name: str, asked: Mapping[str, str], actor: User | None) -> Operation:
    round, run = results.round, results.run.pk if results.run else None
    return _export.start(round.study, actor, round=round.pk, run=run, name=name, asked=asked)


def discard_exports(study: Study) -> None:
    """They hold what has since been erased, or withdrawn."""
    operations.discard(study.operations.filter(kind=_export.name))
