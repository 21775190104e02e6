"""A round's label for each person."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass

from annotator.results import consensus
from annotator.results.consensus import Label
from annotator.results.rows import Results, Tally
from ratings.models import Round
from ratings.photos.subjects import subjects_by_photo
from ratings.stats.fusion import Consensus, fuse


@dataclass(frozen=True)
class Person:
    subject: str
    tallies: list[Tally]
    votes: list[int]  # their photos' final labels; or, in a round of people, the raters' votes
    consensus: Consensus
    final: Label
    to_review: list[str]


def people_of(results: Results, tallies: Iterable[Tally] | None = None) -> list[Person]:
    """In the order of their names."""
    round, subjects = results.round, subjects_by_photo(results.round.image_set)
    by_subject = defaultdict(list)
    for tally in results.all_tallies() if tallies is None else tallies:
        if tally.photo in subjects:
            by_subject[subjects[tally.photo]].append(tally)
    decisions = consensus.standing_decisions(round.decisions.filter(item=None))
    found = []
    for subject, own in sorted(by_subject.items()):
        if round.unit == Round.Unit.PERSON and len(own) == 1:
            (rated,) = own
            votes = list(rated.votes.values())
            found.append(Person(subject, own, votes, rated.consensus, rated.final, rated.to_review))
            continue
        labels = [tally.final.value for tally in own if tally.final.value]
        final = consensus.final_label(labels, decisions.get(subject))
        reasons = ["votes_changed"] if final.is_outdated else []
        # Their photos come first, as deciding those may settle the person too.
        is_settled = all(tally.is_complete or round.state == Round.State.CLOSED for tally in own)
        if not final.decision and is_settled and not any(tally.to_review for tally in own):
            reasons = consensus.disputes(labels, round.rating_scale)
        found.append(Person(subject, own, labels, fuse(labels), final, reasons))
    return found
