"""The paper's method, from a photo to a type. Commands, workers and the Python API all run this."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from automation.vision import colour, correction, faces, geometry, measure
from automation.vision.engine import Engine
from automation.vision.geometry import Box
from automation.vision.ranges import PAPER, Ranges
from automation.vision.result import Result, Status
from automation.vision.settings import ENOUGH, Settings
from ratings.reading import tint
from ratings.reading.images import ImageError, Picture, read_image
from ratings.reading.recipes import apply_gains

SMALL_FACE = 25  # pixels between the eyes
SPARSE = 17  # one pixel in this many is enough to judge the light by
_GREY = "The photo is greyscale, so it shows no skin tone."
_TONED = "The face has one tint throughout, as in sepia or a scanned grey print: no skin tone."


@dataclass
class Examination:
    """A result, with the masks behind it."""

    result: Result
    picture: Picture | None = None
    backdrop: Image.Image | None = None  # over the whole photo, at a small size
    region: tuple[int, int, int, int] | None = None  # of `picture.image`, round the face
    skin: NDArray[np.bool_] | None = None  # over the region, before the Cb/Cr gate

    def skin_mask(self) -> Image.Image | None:
        """255 on face skin, at the size of `picture.image`."""
        if self.picture is None:
            return None
        mask = Image.new("L", self.picture.image.size)
        if self.skin is not None:
            mask.paste(Image.fromarray(self.skin), self.region)
        return mask

    def note(self, *flags: str) -> None:
        self.result = replace(self.result, flags=(*self.result.flags, *flags))

    def fail(self, status: Status, message: str) -> Examination:
        self.result = replace(self.result, status=status, message=message)
        return self


def examine(
    photo: bytes | Picture,
    engine: Engine,
    settings: Settings,
    ranges: Ranges = PAPER,
    box: Box | None = None,
) -> Examination:
    """Rate a photo. Whatever is wrong with it comes back as a status, not as an exception."""
    try:
        picture = read_image(photo, ENOUGH) if isinstance(photo, bytes) else photo
    except ImageError as error:
        return Examination(Result(error.status, str(error), ranges=ranges, settings=settings))

    overview = correction.overview_of(picture)
    scene = engine.survey(picture.image, overview)
    backdrop = correction.measure_backdrop(picture, overview, scene.backdrop)
    gains, flags = correction.choose_gains(backdrop, settings)
    corrected = apply_gains(picture.image, gains) if gains else picture.image
    result = Result(
        "ok",
        corrected=gains is not None,
        calibrated=gains is not None and settings.correction == "grey",
        gains=gains or (1.0, 1.0, 1.0),
        backdrop=backdrop.mean,
        flags=(*picture.flags, *flags),
        ranges=ranges,
        settings=settings,
        weights=engine.weights,
    )
    found = Examination(result, picture, backdrop.mask)

    box = _given_box(picture, settings, box)
    if box is None and settings.faces == "boxes":
        found.note("box_missing")
    if box:
        face: faces.Face | None = faces.given_face(corrected, box.scaled(picture.scale), engine)
    else:
        face = faces.find_face(corrected, scene, engine, strict=settings.strict)
    if face is None and picture.is_stored_grey:
        return found.fail("no_colour", _GREY)
    if face is None:
        return found.fail("no_face", "No face was found.")
    if box and not face.is_convincing:
        return found.fail("no_skin", "There is no face's skin where the face was said to be.")
    _place(found, picture, face)
    if "greyscale" in picture.flags:
        return found.fail("no_colour", _GREY)
    own_colour = tint.own_colour(picture.image.crop(found.region))
    if own_colour < tint.TONED:
        return found.fail("no_colour", _TONED)
    if own_colour < tint.NEARLY_TONED:
        found.note("little_colour")
    return _measure(found, picture, corrected, face, has_backdrop=backdrop.problem is None)


def _given_box(picture: Picture, settings: Settings, box: Box | None) -> Box | None:
    width, height = picture.size
    if settings.faces == "cropped":
        return Box(0.1 * width, 0.1 * height, 0.8 * width, 0.8 * height)
    if box is None or not all(map(math.isfinite, box)) or min(box.width, box.height) < 4:
        return None
    x, y = box.centre
    fits = 0 <= x <= width and 0 <= y <= height and max(box[2:]) < 3 * max(width, height)
    return box if fits else None


def _place(found: Examination, picture: Picture, face: faces.Face) -> None:
    landmarks = (face.landmarks / picture.scale).round(1).tolist()
    found.result = replace(found.result, landmarks=tuple((x, y) for x, y in landmarks))
    found.note(*face.flags)
    if math.dist(*landmarks[:2]) < SMALL_FACE:
        found.note("small_face")
    if abs(geometry.roll_of(face.transform)) > 60:
        found.note("turned")
    # The mask is laid over the photo's own pixels: the gate would judge resampled ones otherwise.
    found.region = geometry.footprint(face.transform, picture.image.size, face.skin_extent)
    found.skin = np.asarray(geometry.uncrop(face.parsing.skin, face.transform, found.region)) > 127
    if picture.opaque:
        found.skin &= np.asarray(picture.opaque.crop(found.region)) == 255


def _measure(
    found: Examination,
    picture: Picture,
    corrected: Image.Image,
    face: faces.Face,
    *,
    has_backdrop: bool,
) -> Examination:
    assert found.region is not None and found.skin is not None
    result, places = found.result, np.flatnonzero(found.skin)
    if len(places) < measure.MIN_PIXELS:
        return found.fail("no_skin", "Too little skin shows to measure.")

    def under_mask(image: Image.Image) -> measure.Pixels:
        # Each channel is contiguous in memory, which makes the sums several times faster.
        bands = image.crop(found.region).split()
        return np.stack([np.asarray(band).take(places) for band in bands]).T

    before = under_mask(picture.image)
    after = under_mask(corrected) if result.corrected else before
    if np.ptp(before[::64], axis=1).mean() < 1:
        return found.fail("no_colour", _GREY)
    strict = result.settings.strict
    skin = measure.Skin.measure(after, strict=strict)
    uncorrected = measure.Skin.measure(before, strict=strict) if result.corrected else skin
    result = replace(result, **skin.figures(), ita_uncorrected=measure.ita_of(uncorrected.rgb))
    if has_backdrop and result.backdrop and skin.rgb is not None:
        wall = colour.luminance(np.multiply(result.backdrop, result.gains))
        result = replace(result, relative_luminance=round(colour.luminance(skin.rgb) / wall, 4))
    found.result = result

    rows, columns = np.divmod(places[::SPARSE], found.skin.shape[1])
    points = np.stack([columns, rows], 1) + np.array(found.region[:2], float)
    on_left = geometry.apply(face.transform, points)[:, 0] < 0.5
    found.note(*measure.lighting_flags(before[::SPARSE], after[::SPARSE], on_left), *skin.flags())
    if skin.rgb is None:
        return found.fail("no_skin", "The Cb/Cr gate rejected all of the skin.")
    found.result = found.result.under(result.ranges)
    return found
