"""The methods text's paragraph on the automated rating."""

from __future__ import annotations

from collections import Counter

import numpy as np

from annotator.results.report import machine, sources
from annotator.results.report.data import Data
from annotator.results.report.figures import degrees, joined
from annotator.results.report.prose import Prose
from automation.analysis import overview
from automation.models import Run
from automation.vision import charts
from automation.vision.ranges import PAPER
from automation.vision.settings import GREY_CARD
from ratings.writing import counted


def is_papers(run: Run) -> bool:
    return (run.settings.correction, run.settings.target) == ("grey", GREY_CARD)


def correction(run: Run) -> str:
    return {
        "card": (
            "each channel was scaled in linear light to bring a grey card to a reflectance of"
            f" {run.settings.card_light:.1%}"
        ),
        "chart": (
            "colours were corrected by a curve for each channel and a 3 x 3 matrix, fitted to a"
            f" 24-patch ColorChecker (values: {charts.name_of(run.settings.chart)})"
        ),
        "grey": f"each channel was scaled to bring the backdrop's mean to {run.settings.target}",
        "balance": (
            "the channels were scaled to make the backdrop neutral, leaving exposure as it was"
        ),
        "none": "colours were not corrected",
    }[run.settings.correction]


def _measuring(prose: Prose, run: Run) -> str:
    if run.settings.skin == "patch":
        return (
            "In each patch of skin, the pixels within three median distances of both its median"
            " CIELAB colour and a smooth surface fitted to its shading were kept, with the gaps"
            " between them filled from that shading."
        )
    found = {"cropped": "taken to fill the photo", "boxes": "given by boxes"}.get(
        run.settings.faces
    )
    return (
        f"Faces were {found or 'detected with dlib ' + prose.cite(sources.DLIB)}, aligned, and"
        f" segmented by BiSeNet {prose.cite(sources.BISENET)}, with the weights"
        f" {joined(overview.weights_of(run)) or 'unrecorded'}. Skin pixels with Cr from 136 to 173"
        " and Cb from 77 to 127 were kept."
    )


def describe(prose: Prose, data: Data) -> None:
    run, measured = data.run, np.isfinite(data.ita)
    if run is None or not measured.any():
        prose.departs("no automated rating")
        return
    ours = run.analyses.filter(photo__items__round=data.round, ita__isnull=False)
    corrected = ours.filter(figures__corrected=True).count()
    how = correction(run) if corrected else "colours were not corrected"
    prose.say(f"For the automated rating, {how}.")
    plain = ours.count() - corrected
    prose.say(f"{counted(plain, 'photo')} could not be corrected.", corrected and plain)
    prose.say(_measuring(prose, run))
    prose.say(
        f"Their mean colour gave the individual typology angle, or ITA {prose.cite(sources.ITA)},"
        f" and the hue angle {prose.cite(sources.HUE)}."
    )
    if data.ranges:
        cuts = joined([degrees(cut).removesuffix(".0") for cut in data.ranges.cuts])
        prose.say(f"Cuts at {cuts} degrees turned the ITA into a label.")
    else:
        prose.say(f"No cuts were set for the {data.scale.name} scale, so the ITA gave no label.")
    missing, uncalibrated = int((~measured).sum()), int((measured & ~data.calibrated).sum())
    prose.say(f"{counted(missing, 'photo')} had no result.", missing)
    prose.say(f"Exposure was not calibrated in {counted(uncalibrated, 'photo')}.", uncalibrated)
    for exposure in machine.parts(data) if data.ranges else ():
        for note in machine.repeatability_notes(data, exposure):
            prose.say(note)
    prose.departs("no colour correction for measuring", not corrected)
    prose.departs("another colour correction for measuring", corrected and not is_papers(run))
    _departures(prose, data, run)


def _departures(prose: Prose, data: Data, run: Run) -> None:
    rows = run.analyses.filter(photo__items__round=data.round).values_list("flags", flat=True)
    flags = Counter(flag for words in rows.iterator() for flag in words.split())
    for flag, text in {
        "gate_darkens": "all skin measured where the Cb and Cr limits darkened it by 20 degrees",
        "gate_bypassed": "all skin measured where the Cb and Cr limits kept under 10%",
        "detection_retried": "retried detection",
    }.items():
        prose.departs(f"{text} ({counted(flags[flag], 'photo')})", flags[flag])
    settings, is_face = run.settings, run.settings.skin == "face"
    is_builtin = is_face and settings.engine == "builtin"
    for text, applies in {
        "patches of skin in place of faces, with no Cb and Cr limits": not is_face,
        "one small BiSeNet in place of DeepLab V3 and the CelebAMask-HQ BiSeNet": is_builtin,
        "DeepLab V3 on MobileNetV2, not Xception": settings.engine == "published",
        "alignment on the network's landmarks, not dlib's": is_face,
        "faces not found by dlib": settings.faces != "detect",
        "other ITA cuts": data.ranges and data.ranges.cuts != PAPER.cuts,
        "cuts fitted on these same photos, which flatters them": machine.has_own_cuts(data),
    }.items():
        prose.departs(text, applies)
