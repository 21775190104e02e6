"""Finds the card or chart that calibrates a photo: where it was said to be, or by the detector."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from io import BytesIO

from PIL import ExifTags, Image

from automation.vision import calibration, chart_detection, charts
from automation.vision.calibration import Calibration
from automation.vision.places import Places
from automation.vision.settings import ENOUGH, Settings
from ratings.reading.images import FORMATS, ImageError, Picture, read_image

FINEST = 32  # pixels that the smallest marked thing keeps when a huge photo is shrunk
SAME_EXPOSURE = 1.1  # under a sixth of a stop


@dataclass(frozen=True)
class Shot:
    """A photo, and what is known to be where in it."""

    photo: bytes | Picture
    places: Places = field(default_factory=Places)

    def read(self) -> Picture:
        if isinstance(self.photo, Picture):
            return self.photo
        picture = read_image(self.photo, ENOUGH)
        if picture.scale < 1 and self.places.finest * picture.scale < FINEST:
            return read_image(self.photo, round(max(picture.size) * FINEST / self.places.finest))
        return picture


def calibrate(shot: Shot, picture: Picture, settings: Settings, other: Shot | None) -> Calibration:
    """By the photo's own marked place; else by the `other` photo; else by the detector."""
    own = shot.places.card if settings.correction == "card" else shot.places.chart
    if own or other is None:
        return _in_photo(picture, shot.places, settings)
    try:
        found = _in_photo(other.read(), other.places, settings)
    except ImageError:
        found = Calibration((f"{settings.correction}_missing",))
    flags = [*found.flags, "calibration_borrowed"]
    ours, theirs = _exposure(shot.photo), _exposure(other.photo)
    if ours and theirs and max(ours / theirs, theirs / ours) > SAME_EXPOSURE:
        flags.append("exposure_differs")
    return Calibration(tuple(flags), found.figures | {"located_by": "other_photo", "corners": None})


def _in_photo(picture: Picture, places: Places, settings: Settings) -> Calibration:
    def located(found: Calibration, by: str) -> Calibration:
        return replace(found, figures=found.figures | {"located_by": by})

    if settings.correction == "card":
        if places.card is None:
            return Calibration(("card_missing",))
        return located(calibration.read_card(picture, places.card, settings.card_light), "given")
    true_lab = charts.values_of(settings.chart)
    if (corners := places.chart_corners) is not None:
        return located(calibration.read_chart(picture, corners, true_lab), "given")
    for corners in chart_detection.candidates(picture):
        if (found := calibration.read_chart(picture, corners, true_lab)).is_usable:
            return located(found, "detector")
    return Calibration(("chart_missing",))


def _exposure(photo: bytes | Picture) -> float | None:
    """Time by sensitivity over the aperture's square, where the camera recorded them."""
    if not isinstance(photo, bytes):
        return None
    tags = ExifTags.Base
    try:
        details = Image.open(BytesIO(photo), formats=FORMATS).getexif().get_ifd(ExifTags.IFD.Exif)
        time, speed = details[tags.ExposureTime], details.get(tags.ISOSpeedRatings, 100)
        return float(time) * float(speed) / float(details.get(tags.FNumber, 1)) ** 2
    except (KeyError, OSError, SyntaxError, TypeError, ValueError, ZeroDivisionError):
        return None
