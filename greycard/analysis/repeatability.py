"""How far automated results differ between photos of one person: the floor under their accuracy."""

from __future__ import annotations

from dataclasses import dataclass

from automation.vision.ranges import Ranges
from greycard.frames import pd
from ratings.stats import measurements
from ratings.stats.bootstrap import Array, Bootstrap, Estimate, Statistic
from ratings.writing import counted


@dataclass(frozen=True)
class Repeats:
    """Of the subjects who have several photos, either all calibrated or all not."""

    statistics: dict[str, Statistic]  # same_type, deviation (within a person) and icc
    people: Array  # for each photo, from 0

    def value(self, name: str) -> float | None:
        return self.statistics[name].point().value

    def estimate(self, name: str) -> Estimate:
        return Bootstrap(self.people).estimate(self.statistics[name])

    def __str__(self) -> str:
        return (
            "In this set, two photos of one person get the same automated type"
            f" {self.value('same_type'):.0%} of the time, and their ITA has a standard deviation"
            f" of {self.value('deviation'):.1f}° ({len(self.people):,} photos of"
            f" {counted(self.people.max() + 1, 'person')})."
        )


def of(photos: pd.DataFrame, ranges: Ranges) -> dict[str, Repeats]:
    """By exposure, from each photo's `subject`, `site`, `checksum`, `ita` and `calibrated`."""
    # A palm is no repeat of a forearm, and one file under two names would agree with itself.
    alike = ["calibrated", "subject", "site"]
    photos = photos[photos.subject != ""].drop_duplicates([*alike, "checksum"])
    photos, found = photos[photos.duplicated(alike, keep=False)], {}
    for name, calibrated in (("calibrated", True), ("uncalibrated", False)):
        if len(some := photos[photos.calibrated == calibrated]):
            ita, sites = some.ita.to_numpy(), some.groupby(alike).ngroup().to_numpy()
            statistics = {
                "same_type": measurements.same_type(ranges.types_of(ita), sites),
                "deviation": measurements.within_subject_deviation(ita, sites),
                "icc": measurements.icc_of_repeats(ita, sites),
            }
            found[name] = Repeats(statistics, pd.factorize(some.subject, sort=True)[0])
    return found
