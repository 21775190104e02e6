"""Measures skin without a face: its commonest colour, without lesions, hair and glare."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from automation.vision import colour, measure
from automation.vision.examination import GREYSCALE, Examination
from automation.vision.geometry import Floats
from automation.vision.places import Places, read_mask
from automation.vision.result import raised
from ratings.errors import GreycardError
from ratings.reading.images import Picture

Spots = NDArray[np.intp]  # positions in a flattened region

REACH = 3.0  # median distances
LEAST_REACH = 3.0  # delta E*ab; on flawless skin the median distance is only rounding
MOST_SPREAD = 8.0  # median distance from the median colour, beyond which it is not one colour
LEAST_SHARE, FEW_PIXELS = 0.5, 400
LIKE_CARD = 4.0  # delta E*ab
_SAMPLE, _BATCH = 6000, 250_000  # pixels: to fit on; to hold in Lab at once


@dataclass(frozen=True)
class EvenSkin:
    """Skin lies near the median colour, and near a smooth surface that follows its shading.

    The median alone fails on dark skin, where shading and sheen move the colour as far as a lesion.
    """

    centre: Floats  # Lab
    spread: float  # the median distance from `centre`
    surface: Floats  # (6, 3): Lab from the `_terms` of a place
    roughness: float  # the median distance from `surface`

    @classmethod
    def fit(cls, lab: Floats, terms: Floats) -> EvenSkin:
        """To (n, 3) pixels and their places' (n, 6) terms. Nearly half may be other things."""
        centre = np.median(lab, 0)
        distance = colour.difference(lab, centre)
        spread = float(np.median(distance))
        is_near = distance <= _reach(spread)
        # A plane through the nearest half comes first: a curved surface would bend into a lesion.
        for _ in range(4):
            kept = distance <= np.median(distance)
            plane = np.linalg.lstsq(terms[kept, :3], lab[kept])[0]
            distance = colour.difference(lab, terms[:, :3] @ plane)
        kept = distance <= 1.5 * np.median(distance)
        for _ in range(4):
            surface = np.linalg.lstsq(terms[kept], lab[kept])[0]
            distance = colour.difference(lab, terms @ surface)
            roughness = float(np.median(distance[kept]))
            kept = is_near & (distance <= _reach(roughness))
        return cls(centre, spread, surface.astype(float), roughness)

    def holds(self, lab: Floats, terms: Floats) -> NDArray[np.bool_]:
        is_near = colour.difference(lab, self.centre) <= _reach(self.spread)
        return is_near & (colour.difference(lab, terms @ self.surface) <= _reach(self.roughness))


def _reach(median_distance: float) -> float:
    return max(REACH * median_distance, LEAST_REACH)


def _terms(spots: Spots, shape: tuple[int, ...]) -> Floats:
    """A quadratic's terms at positions in a flattened region."""
    rows, columns = np.divmod(spots, shape[1])
    x, y = columns / shape[1] - 0.5, rows / shape[0] - 0.5
    return np.stack([np.ones(len(spots)), x, y, x * x, x * y, y * y], 1)


def examine(found: Examination, picture: Picture, places: Places) -> Examination:
    try:
        found.region, marked = _marked(picture, places)
    except GreycardError as error:
        return found.fail("no_skin", str(error))
    found.record(skin_box=tuple(round(edge / picture.scale) for edge in found.region))
    if places.expects_skin and not (places.skin or places.mask):
        found.note("skin_not_marked")
    pixels = np.asarray(picture.image.crop(found.region)).reshape(-1, 3)
    result, spots = found.result, np.flatnonzero(marked)
    if len(spots) and np.ptp(pixels[_sample(spots)], axis=1).mean() < 1:
        return found.fail("no_colour", GREYSCALE)

    def lab_at(some: Spots) -> Floats:
        return colour.light_to_lab(result.light_of(pixels[some]))

    if result.settings.correction == "card" and result.corners and result.patches:
        # The card may reach far beyond the box that marks it.
        card = colour.light_to_lab(result.light_of(result.patches[0]))
        spots = _where(spots, lambda some: colour.difference(lab_at(some), card) > LIKE_CARD)
    if len(spots) < measure.MIN_PIXELS:
        return found.fail("no_skin", "Too little skin shows to measure.")
    even = EvenSkin.fit(lab_at(_sample(spots)), _terms(_sample(spots), marked.shape))
    kept = _where(spots, lambda some: even.holds(lab_at(some), _terms(some, marked.shape)))
    found.skin = np.zeros(marked.shape, bool)
    found.skin.flat[kept] = True
    found.record(kept_share=round(len(kept) / len(spots), 4), skin_pixels=len(spots))
    if len(kept) < max(FEW_PIXELS, LEAST_SHARE * len(spots)) or even.spread > MOST_SPREAD:
        found.note("little_even_skin")
    _measure(found, pixels, kept, spots[_gaps(found.skin).flat[spots]])
    return found


def _gaps(skin: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """What was left out between skin, in its row or its column; not the cloth round an arm."""

    def between(axis: int) -> NDArray[np.bool_]:
        after = np.logical_or.accumulate(skin, axis)
        return after & np.flip(np.logical_or.accumulate(np.flip(skin, axis), axis), axis)

    return (between(0) | between(1)) & ~skin


def _measure(found: Examination, pixels: measure.Pixels, kept: Spots, gaps: Spots) -> None:
    assert found.skin is not None
    shape, corrected, some = found.skin.shape, found.result.after_correction, _sample(kept)

    def mean(convert: Callable[[measure.Pixels], Floats]) -> Floats:
        """Gaps take the shading round them. Else a lesion in the shade would lighten the rest."""
        total = np.sum([convert(pixels[batch]).sum(0) for batch in _batches(kept)], 0)
        if len(gaps):
            known = convert(pixels[some])
            filled = _terms(_sample(gaps), shape) @ np.linalg.lstsq(_terms(some, shape), known)[0]
            total += len(gaps) * filled.clip(known.min(0), known.max(0)).mean(0)
        return total / (len(kept) + len(gaps))

    rgb = mean(corrected)
    found.record(
        **measure.colour_figures(rgb),
        ita_ungated=measure.ita_of(rgb),
        ita_uncorrected=measure.ita_of(mean(lambda levels: levels.astype(float))),
        gate_used=False,
    )
    found.note(*measure.clipping_flags(pixels[some], corrected(pixels[some])))
    lab = colour.to_lab(rgb)
    found.note(*raised(not_skin_colour=not colour.could_be_skin(lab), b_not_positive=lab[2] <= 0))


def _batches(values: NDArray[Any]) -> list[NDArray[Any]]:
    return np.array_split(values, len(values) // _BATCH + 1)


def _where(spots: Spots, passes: Callable[[Spots], NDArray[np.bool_]]) -> Spots:
    return np.concatenate([batch[passes(batch)] for batch in _batches(spots)])


def _sample(values: NDArray[Any]) -> NDArray[Any]:
    """Seeded and at random: a fixed stride could fall in step with the picture's width."""
    if len(values) <= _SAMPLE:
        return values
    return values[np.random.default_rng(0).integers(len(values), size=_SAMPLE)]


def _marked(
    picture: Picture, places: Places
) -> tuple[tuple[int, int, int, int], NDArray[np.bool_]]:
    """The region of `picture.image` round the marked skin, and the pixels in it that count."""
    width, height = size = picture.image.size
    marked = ~places.covered(picture, size)
    if picture.opaque:
        marked &= np.asarray(picture.opaque) == 255
    left, top, right, bottom = 0, 0, width, height
    if places.mask:
        mask = read_mask(places.mask, picture.size).resize(size, Image.Resampling.NEAREST)
        marked &= np.asarray(mask)
        left, top, right, bottom = mask.getbbox() or (0, 0, width, height)
    if places.skin:
        x, y, across, down = places.skin.scaled(picture.scale)
        left, right = max(left, math.ceil(x)), min(right, math.floor(x + across))
        top, bottom = max(top, math.ceil(y)), min(bottom, math.floor(y + down))
    if right <= left or bottom <= top:
        raise GreycardError("The skin's box lies outside the photo, or outside its mask.")
    return (left, top, right, bottom), marked[top:bottom, left:right]
