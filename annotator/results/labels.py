"""One label for each of a set's photos and people, on each scale, from several rounds."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from annotator.results import consensus
from annotator.results.consensus import Label
from annotator.results.people import Person, people_of
from annotator.results.rows import Results, Tally
from automation.analysis import runs
from automation.models import Run
from ratings.errors import GreycardError
from ratings.models import ImageSet, Round
from ratings.photos.subjects import subjects_by_photo
from ratings.stats.fusion import Consensus, fuse


@dataclass(frozen=True)
class Finding:
    """A label, and how it was reached."""

    final: Label
    consensus: Consensus
    is_complete: bool
    needs_review: bool
    round: Round | None  # None for a person whose photos' labels were fused
    rated: str  # what was looked at: a photo, or a person

    @classmethod
    def of_tally(cls, tally: Tally, round: Round) -> Finding:
        return cls(
            tally.final,
            tally.consensus,
            tally.is_complete,
            bool(tally.to_review),
            round,
            round.unit,
        )

    @classmethod
    def of_person(cls, person: Person, round: Round) -> Finding:
        is_complete = all(tally.is_complete for tally in person.tallies)
        return cls(
            person.final, person.consensus, is_complete, bool(person.to_review), round, "person"
        )

    @property
    def rank(self) -> tuple[bool, bool, bool]:
        return self.final.decided_by == "expert", self.consensus.n > 0, self.is_complete


def _best(findings: Sequence[Finding]) -> Finding | None:
    """An expert's word, else a complete rating, else any. Of equals, the latest round's."""
    return max(reversed(findings), key=lambda finding: finding.rank, default=None)


def choose_rounds(image_set: ImageSet, keys: Sequence[str]) -> list[Round]:
    """Those with some ids; or, with none, all that have opened."""
    begun = {str(round.pk): round for round in image_set.rounds.exclude(state=Round.State.DRAFT)}
    if unknown := [key for key in keys if key not in begun]:
        raise GreycardError(f"The set has no round {unknown[0]} that has opened.")
    if not begun:
        raise GreycardError("The set has no labels yet, as none of its rounds has opened.")
    return [round for key, round in begun.items() if key in keys or not keys]


class ScaleLabels:
    """From the rounds that use one scale, oldest first."""

    def __init__(self, rounds: Sequence[Round], subjects: dict[int, str]) -> None:
        self.scale, self.subjects = rounds[0].rating_scale, subjects
        self._of_photos: dict[int, list[Finding]] = defaultdict(list)
        self._of_people: dict[str, list[Finding]] = defaultdict(list)
        for round in rounds:
            results, is_of_people = Results(round), round.unit == Round.Unit.PERSON
            tallies = list(results.all_tallies())
            for tally in tallies:
                if not is_of_people or tally.photo not in subjects:
                    self._of_photos[tally.photo].append(Finding.of_tally(tally, round))
            for person in people_of(results, tallies):
                if is_of_people or person.final.decision:
                    self._of_people[person.subject].append(Finding.of_person(person, round))

    def of_photo(self, photo: int) -> Finding | None:
        """A photo that was not rated by itself takes its person's label, if they were rated."""
        own = _best(self._of_photos.get(photo, []))
        if own and any(own.rank):
            return own
        of_person = self._of_people.get(self.subjects.get(photo, ""), [])
        return (
            _best([one for one in of_person if one.round and one.round.unit == Round.Unit.PERSON])
            or own
        )

    def of_person(self, subject: str, photos: Sequence[int]) -> Finding | None:
        """Their own rating or decision, else the fusion of their photos' labels."""
        own = _best(self._of_people.get(subject, []))
        found = [one for photo in photos if (one := _best(self._of_photos.get(photo, [])))]
        if (own and any(own.rank)) or not found:
            return own
        labels = [one.final.value for one in found if one.final.value]
        return Finding(
            consensus.final_label(labels, None),
            fuse(labels),
            all(one.is_complete for one in found),
            any(one.needs_review for one in found) or bool(consensus.disputes(labels, self.scale)),
            None,
            "photo",
        )


class SetLabels:
    def __init__(
        self, image_set: ImageSet, rounds: Sequence[Round], run: Run | None = None
    ) -> None:
        self.image_set, self.rounds = image_set, rounds
        self.run = run or runs.current_run(image_set)

    @cached_property
    def subjects(self) -> dict[int, str]:
        return subjects_by_photo(self.image_set)

    @cached_property
    def by_scale(self) -> list[ScaleLabels]:
        rounds = defaultdict(list)
        for round in self.rounds:
            rounds[round.scale].append(round)
        return [ScaleLabels(some, self.subjects) for some in rounds.values()]
