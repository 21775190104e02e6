"""Forms for the photos that were selected in the browser."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from django import forms

from ratings.errors import GreycardError
from ratings.models import ImageSet, Item, Photo
from ratings.scales import Scale

MOST_WITH_TYPES = 60  # photos that are each given a type by hand


def in_set(image_set: ImageSet, keys: Sequence[str]) -> list[int]:
    """Those of some ids that are a set's photos, in the order given."""
    known = set(map(str, image_set.photos.values_list("pk", flat=True)))
    photos = [int(key) for key in dict.fromkeys(keys) if key in known]
    if not photos:
        raise GreycardError("Select some photos first.")
    return photos


def as_text(photos: Sequence[int]) -> str:
    """For one hidden field, as a form may have only a thousand."""
    return ",".join(map(str, photos))


class TypesForm(forms.Form):
    """Gives each of a few photos a type."""

    def __init__(
        self, photos: Sequence[int], scale: Scale, proposed: dict[int, int], data: Any
    ) -> None:
        super().__init__(data)
        if len(photos) > MOST_WITH_TYPES:
            raise GreycardError(f"Select up to {MOST_WITH_TYPES} photos for that.")
        found = Photo.objects.with_file().in_bulk(photos)
        self.photos = [found[pk] for pk in photos if pk in found]
        for photo in self.photos:
            self.fields[f"type_{photo.pk}"] = forms.TypedChoiceField(
                label=photo.path,
                choices=[("", "Leave out"), *((n, scale.title(n)) for n in scale.values)],
                coerce=int,
                empty_value=None,
                required=False,
                initial=proposed.get(photo.pk),
            )

    def each(self) -> list[tuple[Photo, forms.BoundField]]:
        return [(photo, self[f"type_{photo.pk}"]) for photo in self.photos]

    def types(self) -> dict[Photo, int]:
        given = {photo: self.cleaned_data[field.name] for photo, field in self.each()}
        if not any(given.values()):
            raise GreycardError("Give at least one photo a type.")
        return {photo: value for photo, value in given.items() if value}


ROLES = (
    (Item.Role.PRACTICE, "Practice, with feedback"),
    (Item.Role.CHECK, "A hidden check"),
)


class RoleForm(forms.Form):
    role = forms.ChoiceField(
        label="Use them as", choices=ROLES, initial=Item.Role.PRACTICE, widget=forms.RadioSelect
    )
