"""Erases photos, a set, a rater or a study for good, with their files and all that was derived."""

from __future__ import annotations

from dataclasses import dataclass, field

from django.contrib.auth.models import User
from django.db import connection, transaction
from django.db.models import Count, F, Q, QuerySet
from django.db.models.functions import Greatest

from automation.models import Analysis, Embedding, Pair, RoundSource, Sample
from ratings import rounds
from ratings.batching import batched
from ratings.desk import answers
from ratings.errors import GreycardError
from ratings.models import (
    DoomedFile,
    Exemplar,
    ImageSet,
    Item,
    Photo,
    Rater,
    Rating,
    Rendition,
    Round,
    Study,
    Trial,
    Upload,
    UploadEntry,
)
from ratings.photos.subjects import subject_of
from ratings.storage import files


@dataclass(frozen=True)
class Target:
    study: Study
    chosen: list[int] = field(default_factory=list)  # photos
    rater: Rater | None = None
    is_whole_study: bool = False
    # These two undo a mistake, so they spare any copy of their photos that came another way.
    upload: Upload | None = None
    image_set: ImageSet | None = None

    @classmethod
    def of_subject(cls, image_set: ImageSet, subject: str) -> Target:
        """Within one set, as another may use the same id for someone else."""
        rows = image_set.photos.values_list("pk", "name", "metadata").iterator()
        chosen = [pk for pk, name, values in rows if subject_of(image_set, values, name) == subject]
        if not chosen:
            raise GreycardError(f"“{image_set}” has no photo of the subject “{subject}”.")
        return cls(image_set.study, chosen)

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
        everything = self.study.rounds.all()
        return everything if self.is_whole_study else everything.filter(image_set=self.image_set)

    @property
    def trials(self) -> QuerySet[Trial]:
        return Trial.objects.filter(
            **{"seat__rater": self.rater} if self.rater else {"item__photo__in": self.photos}
        )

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


@transaction.atomic
def erase(target: Target, actor: User | None) -> None:
    """A running job on an erased photo finds its row gone, and stores nothing."""
    study = target.study
    locked = list(study.rounds.select_for_update(no_key=True).order_by("pk"))
    photos = list(target.photos.values_list("pk", flat=True))
    ids = (
        {"study": study.pk}
        if target.is_whole_study
        else {"photos": photos}
        | {
            name: thing.pk
            for name in ("rater", "upload", "image_set")
            if (thing := getattr(target, name))
        }
    )
    study.log(actor, "erased", **{name: value for name, value in ids.items() if value})
    for round in () if target.is_whole_study else target.rounds_to_close:
        rounds.close_round(round, actor)

    for batch in batched(list(target.trials.values_list("pk", flat=True))):
        Rating.objects.filter(trial__in=batch).delete()
        Trial.objects.filter(pk__in=batch).delete()
    _delete_with_files(
        Exemplar.objects.filter(pk__in=list(target.exemplars.values_list("pk", flat=True)))
    )
    for batch in batched(photos):
        _erase_photos(study, batch)
    for sample in Sample.objects.filter(matcher__image_set__study=study) if photos else ():
        gone = set(photos)
        sample.members = [member for member in sample.members if member[0] not in gone]
        sample.excluded = [pair for pair in sample.excluded if gone.isdisjoint(pair)]
        sample.save(update_fields=["members", "excluded"])

    RoundSource.objects.filter(round__in=target.rounds).delete()
    target.rounds.delete()
    if target.is_whole_study:
        Study.objects.filter(pk=study.pk).delete()
    elif target.image_set:
        ImageSet.objects.filter(pk=target.image_set.pk).delete()
    elif target.upload:
        # Each photo that stays now counts as added by the next upload that brought it.
        heirs = dict(target.sent_again.order_by("-pk").values_list("photo", "pk"))
        for batch in batched(list(heirs.values())):
            UploadEntry.objects.filter(pk__in=batch).update(outcome="added", message="")
        Upload.objects.filter(pk=target.upload.pk).delete()
    elif target.rater:
        Rater.objects.filter(pk=target.rater.pk).delete()
        for round in locked:
            answers.reconsider(round)
    transaction.on_commit(remove_doomed_files, robust=True)


def _erase_photos(study: Study, batch: list[int]) -> None:
    doomed = Photo.objects.filter(pk__in=batch)
    # The report of a skipped or refused upload has the name too, but no link to the photo.
    names = list(doomed.values_list("name", flat=True))
    entries = UploadEntry.objects.filter(upload__image_set__study=study).filter(
        Q(photo__in=batch) | Q(photo=None, name__in=names)
    )
    # Else the report would take them for files that have yet to arrive, and ask for them again.
    for upload, count in list(entries.values_list("upload").annotate(n=Count("pk"))):
        Upload.objects.filter(pk=upload).update(received=Greatest(F("received") - count, 0))
    entries.delete()
    Item.objects.filter(photo__in=batch).delete()
    _delete_with_files(Rendition.objects.filter(photo__in=batch))
    _delete_with_files(doomed)


def _delete_with_files(rows: QuerySet[Photo] | QuerySet[Rendition] | QuerySet[Exemplar]) -> None:
    names = rows.select_for_update().values_list("file", flat=True)
    DoomedFile.objects.bulk_create(DoomedFile(name=name) for name in names if name)
    rows.delete()


def remove_doomed_files() -> None:
    """After the commit, so that a rollback loses no file. The sweeper finishes after a crash."""
    doomed = list(DoomedFile.objects.values_list("pk", "name"))
    for batch in batched(doomed):
        for _, name in batch:
            files.discard(name)
        DoomedFile.objects.filter(pk__in=[pk for pk, _ in batch]).delete()
    if doomed and connection.vendor == "sqlite" and not connection.in_atomic_block:
        with connection.cursor() as cursor:  # the log still holds the erased rows
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")
