"""Stores ratings that were made elsewhere, as a closed round."""

from __future__ import annotations

from collections import Counter

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from ratings.batching import batched
from ratings.errors import GreycardError
from ratings.models import ImageSet, Item, Photo, Rater, Rating, Round, Seat, Study, Trial
from ratings.photos.uploads import MAX_NAME
from ratings.reading.matching import Matches, match_names
from ratings.reading.rating_tables import Ratings


def match_photos(image_set: ImageSet, ratings: Ratings) -> Matches:
    matches = match_names(ratings.by_image, dict(image_set.photos.values_list("pk", "name")))
    if matches.ambiguous:
        raise GreycardError(
            f"“{matches.ambiguous[0]}” could mean more than one photo, or shares its photo with"
            " another name. Give the full path."
        )
    if not matches.photos:
        raise GreycardError(
            f"None of the names, such as “{matches.unknown[0]}”, is in “{image_set}”."
        )
    return matches


@transaction.atomic
def import_ratings(
    study: Study,
    ratings: Ratings,
    scale: str,
    name: str,
    image_set: ImageSet | None,
    actor: User | None,
) -> Round:
    """All of a table, or none of it. A name with no photo in the set becomes one with no file."""
    Study.objects.select_for_update(no_key=True).get(pk=study.pk)
    if max(map(len, ratings.by_image)) > MAX_NAME or max(map(len, ratings.raters)) > 180:
        raise GreycardError("The table has an image's or a rater's name that is too long.")
    if study.rounds.filter(name=name).exists():
        raise GreycardError(f"The study already has a round named “{name}”. Choose another name.")
    photos = match_photos(image_set, ratings).photos if image_set else {}
    if image_set is None:
        if study.image_sets.filter(name=name).exists():
            raise GreycardError(
                f"The study has an image set named “{name}”. Use it, or another name."
            )
        image_set = study.image_sets.create(name=name)
    usual = Counter(len(votes) for votes in ratings.by_image.values() if votes).most_common(1)[0][0]
    round = Round.objects.create(
        study=study,
        image_set=image_set,
        name=name,
        scale=scale,
        is_imported=True,
        state=Round.State.CLOSED,
        closed_at=timezone.now(),
        reference=Round.Reference.NONE,
        colours=Round.Colours.ORIGINAL,
        ratings_per_photo=usual,
    )
    seats = {rater: _seat(round, rater).pk for rater in ratings.raters}
    for batch in batched(ratings.by_image):
        named = [Photo(image_set=image_set, name=image) for image in batch if image not in photos]
        photos |= {photo.name: photo.pk for photo in Photo.objects.bulk_create(named)}
        items = Item.objects.bulk_create(
            Item(round=round, photo_id=photos[i], wanted=usual) for i in batch
        )
        votes = [
            (
                Trial(item_id=item.pk, seat_id=seats[rater], number=0, state=Trial.State.COUNTED),
                value,
            )
            for image, item in zip(batch, items, strict=True)
            for rater, value in ratings.by_image[image].items()
        ]
        Trial.objects.bulk_create(trial for trial, _ in votes)
        Rating.objects.bulk_create(Rating(trial_id=trial.pk, value=value) for trial, value in votes)
    study.log(actor, "ratings imported", round=round.pk, photos=len(ratings.by_image))
    return round


def _seat(round: Round, name: str) -> Seat:
    """One name in two imported tables is one rater; a rater who rates here is never the same."""
    raters = round.study.raters
    if raters.filter(name__iexact=name).exclude(kind=Rater.Kind.IMPORTED).exists():
        name += " (imported)"
    rater = raters.filter(name__iexact=name).first() or raters.create(
        name=name, kind=Rater.Kind.IMPORTED
    )
    return round.seats.create(rater=rater, finished_at=round.closed_at)
