"""How far a run's results differ between photos of one person: the floor under its accuracy."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from automation.analysis import references
from automation.models import Run
from automation.vision.ranges import Ranges
from ratings.photos.subjects import subject_of
from ratings.stats import measurements
from ratings.stats.bootstrap import Array, Statistic

MOST_PHOTOS = 10_000  # so that it costs a page little for any set


@dataclass(frozen=True)
class Repeats:
    """The photos of subjects who have several, either all calibrated or all not."""

    ita: Array
    types: Array
    people: Array  # from 0
    sites: Array  # from 0, for each subject and body site: a palm is no repeat of a forearm

    @property
    def same_type(self) -> Statistic:
        return measurements.same_type(self.types, self.sites)

    @property
    def deviation(self) -> Statistic:
        return measurements.within_subject_deviation(self.ita, self.sites)

    @property
    def icc(self) -> Statistic:
        return measurements.icc_of_repeats(self.ita, self.sites)

    @property
    def brief(self) -> str:
        return f"same type on {self.same_type.point().value:.0%} of repeat photos"

    def __str__(self) -> str:
        people = len(np.unique(self.people))
        return (
            "In this set, two photos of one person get the same automated type"
            f" {self.same_type.point().value:.0%} of the time, and their ITA has a standard"
            f" deviation of {self.deviation.point().value:.1f}° ({len(self.ita):,} photos of"
            f" {people:,} {'person' if people == 1 else 'people'})."
        )


def of_run(run: Run, ranges: Ranges | None = None) -> dict[str, Repeats]:
    """For "calibrated" and "uncalibrated" results, where some subject has two of them."""
    image_set, ranges = run.image_set, ranges or run.ranges
    site = references.site_column(image_set)
    measured = run.analyses.filter(ita__isnull=False, photo__is_hidden=False)
    # In the order of names, so that a cut leaves most subjects whole.
    rows = measured.order_by("photo__name", "pk").values_list(
        "calibrated", "ita", "photo__name", "photo__checksum", "photo__metadata"
    )[:MOST_PHOTOS]
    groups: dict[tuple[bool, str, str], dict[str, float]] = {}
    for calibrated, ita, name, checksum, values in rows:
        if ita is not None and (subject := subject_of(image_set, values, name)):
            # By checksum, as one file under two names would agree with itself.
            groups.setdefault((calibrated, subject, values.get(site, "")), {})[checksum] = ita
    found = {}
    for name, kind in (("calibrated", True), ("uncalibrated", False)):
        repeated = [
            (ita, ranges.type_of(ita), subject, number)
            for number, ((calibrated, subject, _), angles) in enumerate(groups.items())
            if calibrated == kind and len(angles) > 1
            for ita in angles.values()
        ]
        if repeated:
            itas, types, subjects, sites = map(np.array, zip(*repeated, strict=True))
            found[name] = Repeats(itas, types, np.unique(subjects, return_inverse=True)[1], sites)
    return found
