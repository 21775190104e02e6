"""What an erasure is of, and all that would go with it."""

from __future__ import annotations

from dataclasses import dataclass, field

from django.db.models import Exists, OuterRef, Q, QuerySet

from automation.models import Analysis, Embedding, Pair
from ratings.models import (
    Exemplar,
    ImageSet,
    Item,
    Photo,
    Rater,
    Rating,
    Round,
    Study,
    Trial,
    Upload,
    UploadEntry,
)
from ratings.photos.subjects import subjects_by_photo


@dataclass(frozen=True)
class Target:
    study: Study
    chosen: list[int] = field(default_factory=list)  # photos
    rater: Rater | None = None
    is_whole_study: bool = False
    # These two undo a mistake, so they spare any copy of their photos that came another way.
    upload: Upload | None = None
    image_set: ImageSet | None = None

    @property
    def photos(self) -> QuerySet[Photo]:
        """With every copy in the study: a twin under another name is the same face."""
        everything = Photo.objects.filter(image_set__study=self.study)
        if self.is_whole_study:
            return everything
        if self.image_set:
            return everything.filter(image_set=self.image_set)
        if self.upload:
            added = self.upload.entries.filter(outcome=UploadEntry.Outcome.ADDED)
            also = self.sent_again.values("photo")
            return everything.filter(pk__in=added.values("photo")).exclude(pk__in=also)
        contents = everything.filter(pk__in=self.chosen).exclude(checksum="").values("checksum")
        return everything.filter(Q(pk__in=self.chosen) | Q(checksum__in=contents))

    @property
    def sent_again(self) -> QuerySet[UploadEntry]:
        """Later uploads' entries for the photos that this upload added."""
        added = UploadEntry.objects.filter(upload=self.upload, outcome=UploadEntry.Outcome.ADDED)
        return UploadEntry.objects.filter(photo__in=added.values("photo")).exclude(
            upload=self.upload
        )

    @property
    def exemplars(self) -> QuerySet[Exemplar]:
        everything = Exemplar.objects.filter(panel__study=self.study)
        if self.is_whole_study:
            return everything
        if self.upload or self.image_set:
            return everything.filter(photo__in=self.photos)
        return everything.filter(checksum__in=self.photos.values("checksum"))

    @property
    def rounds(self) -> QuerySet[Round]:
        everything = Round.with_hidden.filter(study=self.study)
        return everything if self.is_whole_study else everything.filter(image_set=self.image_set)

    @property
    def trials(self) -> QuerySet[Trial]:
        if self.rater:
            return Trial.objects.filter(seat__rater=self.rater)
        # A person's ratings stay for as long as one of their photos does.
        staying = Item.objects.filter(lead=OuterRef("item"), withheld="").exclude(
            photo__in=self.photos
        )
        return Trial.objects.filter(~Exists(staying), item__photo__in=self.photos)

    @property
    def rounds_to_close(self) -> QuerySet[Round]:
        panels = self.exemplars.filter(is_chosen=True).values("panel")
        return self.study.rounds.filter(state=Round.State.OPEN, panel__in=panels)

    @property
    def rounds_left_without_practice(self) -> QuerySet[Round]:
        """Those whose pass mark no new rater could then reach."""
        practice = Item.objects.filter(role=Item.Role.PRACTICE)
        going, staying = (
            practice.filter(photo__in=self.photos),
            practice.exclude(photo__in=self.photos),
        )
        marked = self.study.rounds.filter(pass_mark__gt=0, pk__in=going.values("round"))
        return marked.exclude(pk__in=staying.values("round")).exclude(pk__in=self.rounds)

    def counts(self) -> dict[str, int]:
        """What will go."""
        photos = self.photos
        found = {
            "photos": photos.count(),
            "rounds": self.rounds.count(),
            "raters": self.study.raters.count()
            if self.is_whole_study
            else int(self.rater is not None),
            "ratings": Rating.objects.current().filter(trial__in=self.trials).count(),
            "automated results": Analysis.objects.filter(photo__in=photos).count(),
            "embeddings": Embedding.objects.filter(photo__in=photos).count(),
            "pairs": Pair.objects.filter(Q(first__in=photos) | Q(second__in=photos)).count(),
            "exemplar copies": self.exemplars.count(),
        }
        return {name: count for name, count in found.items() if count}


def photos_of_subject(study: Study, subject: str) -> dict[ImageSet, list[int]]:
    """By set, as one id can mean different people in different sets."""
    found = {}
    for image_set in study.image_sets.all():
        if own := [pk for pk, name in subjects_by_photo(image_set).items() if name == subject]:
            found[image_set] = own
    return found
