"""The changes to a round that can touch every photo. Each gives the operation that finishes it."""

from __future__ import annotations

from collections.abc import Iterable
from contextlib import suppress

from django.contrib.auth.models import User

from annotator.models import Operation
from annotator.services import operations
from automation.analysis import pictures
from automation.models import RoundSource
from ratings.batching import OnProgress, part
from ratings.desk import standing
from ratings.errors import GoneError
from ratings.models import Round, Study
from ratings.rounds import items, lifecycle
from ratings.rounds.drafts import UnfilledRounds
from ratings.storage.write_lock import write_transaction


@operations.kind("make rounds", "Making the round")
def _make(operation: Operation, on_progress: OnProgress) -> None:
    rounds = Round.with_hidden.filter(pk__in=operation.arguments["rounds"])
    UnfilledRounds(
        list(rounds), operation.arguments["photos"], operation.arguments["chances"]
    ).finish(on_progress)


@operations.kind("prepare rounds", "Updating the round")
def _prepare(operation: Operation, on_progress: OnProgress) -> None:
    rounds = list(Round.objects.filter(pk__in=operation.arguments["rounds"]))
    for number, round in enumerate(rounds):
        of_round = part(on_progress, number, len(rounds))
        items.fill(round, operation.arguments["photos"], part(of_round, 0, 3))
        pictures.prepare(round, part(of_round, 1, 3))
        standing.catch_up(round, part(of_round, 2, 3))


@operations.kind("delete round", "Deleting the draft")
def _delete(operation: Operation, on_progress: OnProgress) -> None:
    for round in Round.with_hidden.filter(pk=operation.arguments["round"]):
        lifecycle.delete_hidden(round, on_progress)


def make(unfilled: UnfilledRounds, actor: User | None) -> Operation:
    rounds = [round.pk for round in unfilled.rounds]
    return _make.start(
        unfilled.rounds[0].study,
        actor,
        rounds=rounds,
        photos=list(unfilled.photos),
        chances=list(unfilled.chances),
    )


def open_for_rating(rounds: list[Round], actor: User | None) -> Operation:
    """Open some of one study's drafts, or reopen closed rounds: all of them, or none."""
    for round in rounds:
        items.forget_pictures(round)  # here, as it must not run in the transaction below
    with write_transaction():
        for round in sorted(rounds, key=lambda round: round.pk):
            lifecycle.mark_open(round, actor)
            pictures.fix_source(Round.objects.get(pk=round.pk))
        return _prepare.start(rounds[0].study, actor, rounds=[r.pk for r in rounds], photos=[])


def add_photos(round: Round, photos: Iterable[int], actor: User | None) -> tuple[int, Operation]:
    """Also gives how many of them are new to the round."""
    new = items.accept_photos(round, photos, actor)
    if new and round.chosen_by is not None:
        Round.objects.filter(pk=round.pk).update(chosen_by=round.chosen_by | {"added": True})
    return len(new), _prepare.start(round.study, actor, rounds=[round.pk], photos=new)


def redraft(round: Round, actor: User | None) -> None:
    with write_transaction():
        lifecycle.mark_draft(round, actor)
        RoundSource.objects.filter(round=round).delete()
    items.forget_pictures(round)


@write_transaction()
def delete_draft(round: Round, actor: User | None) -> Operation:
    lifecycle.hide_draft(round, actor)
    return _delete.start(round.study, actor, round=round.pk)


def settle(study: Study, actor: User | None) -> Operation | None:
    """After a change to a roster or a workload. None if that has left nothing to do."""
    rounds = list(study.rounds.exclude(unsettled="").values_list("pk", flat=True))
    return _prepare.start(study, actor, rounds=rounds, photos=[]) if rounds else None


def settle_all() -> None:
    """The sweeper's part, for a change that came with no operation, such as a withdrawal."""
    for round in Round.objects.exclude(unsettled=""):
        with suppress(GoneError):
            standing.catch_up(round)
