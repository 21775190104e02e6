"""Filters and sorts a catalogue of photos."""

from __future__ import annotations

import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from django.db.models import Q

from annotator.results import consensus
from annotator.results.catalogue import Catalogue
from annotator.results.rows import Machine, Row, machines
from automation.analysis import overview
from automation.models import Analysis
from automation.vision.ranges import PAPER
from ratings.models import Item, Photo
from ratings.models.decisions import UNUSABLE
from ratings.scales import CANNOT_TELL
from ratings.stats.bootstrap import Array

FACES_IN_A_ROW = 16

Key = Callable[[Catalogue], Array]
_UNACCENTED = dict.fromkeys(range(0x300, 0x370)) | str.maketrans("øłđıħ", "oldih")


def folded(text: str) -> str:
    """Without case or accents."""
    if text.isascii():
        return text.lower()
    return unicodedata.normalize("NFKD", text.casefold()).translate(_UNACCENTED)


def _spread(votes: list[int]) -> int:
    typed = [vote for vote in votes if vote != CANNOT_TELL]
    return max(typed) - min(typed) if typed else -1


def _disputed_for(reason: str) -> tuple[str, Key]:
    def applies(photos: Catalogue) -> Array:
        assert photos.round is not None
        scale = photos.round.rating_scale
        return photos.of_votes(lambda votes: reason in consensus.disputes(votes, scale)) > 0

    return consensus.REASONS[reason], applies


VOTES: dict[str, tuple[str, Key]] = {
    "differ": ("Not all the same", lambda c: c.of_votes(lambda votes: len(set(votes))) > 1),
    "disputed": ("Disputed", lambda c: c.disputed),
    **{why: _disputed_for(why) for why in ("tie", "no_majority", "wide_spread", "cannot_tell")},
    "decided": ("Decided by an expert", lambda c: c.decisions != 0),
    "none": ("No votes", lambda c: c.of_votes(len) == 0),
}
# Photos that are equal under a key stay in the order of their names.
ORDERS: dict[str, tuple[str, Key]] = {
    "name": ("Name", lambda c: np.arange(len(c.photos))),
    "upload": ("Order of upload", lambda c: c.photos),
    "light": ("Lightest first", lambda c: -c.ita),
    "dark": ("Darkest first", lambda c: c.ita),
    "status": ("Outcome of analysis", lambda c: c.analysed("status")),
    "flags": ("Most flags", lambda c: np.array([-len(f.split()) for f in c.analysed("flags")])),
}
ORDERS_BY_VOTES: dict[str, tuple[str, Key]] = {
    "label": ("Final label", lambda c: np.where(c.final > 0, c.final, np.inf)),
    "spread": ("Most disagreement", lambda c: -c.of_votes(_spread)),
    "distance": ("Furthest from the machine", lambda c: -c.distance),
}


@dataclass(frozen=True)
class Query:
    """A photo must meet every condition that is given. The names are those in the address."""

    q: str = ""  # part of its name
    column: str = ""
    value: str = ""  # in that column, or in any
    subject: str = ""
    label: int | None = None  # final; UNUSABLE; or 0 for none
    votes: str = ""  # a key of VOTES
    type: int | None = None  # automated; or 0 for none
    distance: int | None = None  # at least this, between the label and the automated type
    status: str = ""
    flag: str = ""
    sort: str = ""

    def find(self, photos: Catalogue) -> Array:
        """Places in the catalogue, in the order to show them."""
        kept = np.ones(len(photos.photos), bool)
        for condition in self._conditions(photos):
            kept &= np.asarray(condition, bool)
        places, (_, key) = np.flatnonzero(kept), (ORDERS | ORDERS_BY_VOTES)[self.sort or "name"]
        return places[np.argsort(key(photos)[places], kind="stable")]

    def _conditions(self, photos: Catalogue) -> Iterator[Array | Sequence[bool]]:
        if part := folded(self.q):
            yield [part in folded(path) for path in photos.paths]
        if self.column:
            yield _equal(photos.cells(self.column), self.value)
        elif value := folded(self.value):
            yield [value in map(folded, values.values()) for values in photos.metadata]
        if self.subject:
            yield _equal(photos.subjects, self.subject)
        if self.label is not None:
            yield photos.final == self.label
        if self.votes:
            yield VOTES[self.votes][1](photos)
        if self.type is not None:
            yield photos.automated == self.type
        if self.distance is not None:
            yield photos.distance >= self.distance
        if self.status:
            has_failed = self.status == Analysis.State.FAILED
            yield photos.analyses_where(
                Q(state=self.status) if has_failed else Q(status=self.status)
            )
        if self.flag:
            yield photos.analyses_where(overview.has_flag(photos.ranges or PAPER, self.flag))


def _equal(texts: Sequence[str], wanted: str) -> list[bool]:
    """Loosely, unless some are exactly so: subjects "a1" and "A1" may be two people."""
    if wanted in texts:
        return [text == wanted for text in texts]
    wanted = folded(wanted)
    return [folded(text) == wanted for text in texts]


@dataclass(frozen=True)
class TypeRow:
    value: int  # a type; UNUSABLE; or 0 for none
    count: int
    shown: Array  # places in the catalogue, lightest first


def rows_by_type(photos: Catalogue, places: Array) -> list[TypeRow]:
    """By final label if there is a round, else by automated type.

    A wrong label is likeliest at an end of its row, so a long row leaves out its middle.
    """
    if photos.round:
        types, values = photos.final, photos.round.rating_scale.values
    else:
        types, values = photos.automated, (photos.ranges or PAPER).scale.values
    places, half = places[np.argsort(-photos.ita[places], kind="stable")], FACES_IN_A_ROW // 2
    rows = []
    for value in (*values, UNUSABLE, 0):
        own = places[types[places] == value]
        measured = own[~np.isnan(photos.ita[own])]
        is_long = len(measured) > FACES_IN_A_ROW
        shown = np.r_[measured[:half], measured[-half:]] if is_long else own[:FACES_IN_A_ROW]
        if value > 0 or len(own):
            rows.append(TypeRow(value, len(own), shown))
    return rows


@dataclass(frozen=True)
class Entry:
    """One photo, as the browser shows it."""

    photo: Photo
    analysis: int | None
    machine: Machine
    auto_type: int | None
    row: Row | None  # if the round rates it


def entries(photos: Catalogue, places: Array | list[int]) -> list[Entry]:
    ids, rated_as = photos.photos[places].tolist(), photos.rated_as[places].tolist()
    found, measured = Photo.objects.in_bulk(ids), machines(photos.run, ids, photos.ranges)
    analyses, rows = {}, {}
    if photos.run:
        analyses = dict(photos.run.analyses.filter(photo__in=ids).values_list("photo", "pk"))
    if photos.results:
        items = Item.objects.to_rate().filter(photo__in=rated_as).values_list("pk", "round")
        own = [pk for pk, round in items if round == photos.results.round.pk]
        rows = {row.photo: row for row in photos.results.rows(own)}
    made = []
    for pk, lead in zip(ids, rated_as, strict=True):
        if photo := found.get(pk):  # unless it has just been erased
            machine = measured.get(pk) or Machine("pending" if photo.file else "no_file")
            auto_type = machine.result.type if machine.result and photos.ranges else None
            made.append(Entry(photo, analyses.get(pk), machine, auto_type, rows.get(lead)))
    return made
