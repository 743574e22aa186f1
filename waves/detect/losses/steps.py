"""Tests a sector's misses for a lasting step, at each onset of the last two days.

This is Willsky and Jones's generalised likelihood ratio. A forecast soon follows a step, so each miss is weighed by how
much of the step it would still show.
"""

from dataclasses import dataclass

import numpy as np

from waves.arrays import Flags, Floats
from waves.detect.arrays import clip, push
from waves.detect.losses.noise import OUTLIER

ONSETS = 48

# The patient test caps each hour, so only a step that lasts can pass it. Before a day has gone by it asks for more.
_PATIENT_CAP, _PATIENT = 1.5, 2.65
_HASTE, _DAY = 3, 24
_SCALE_HOURS, _LEAST_SCALE = 1000, 0.1
# A leak is steady, so what a step leaves unexplained counts against it. A few hours of usual noise temper that.
_ROUGH_CAP, _USUAL_HOURS = 4.0, 4

# The quick test passes what the sector has never drawn without its lasting. A new sector has yet to show what that is.
_QUICK_CAP, _QUICK_HOURS = 8.0, 6
_QUICK, _QUICK_AT_MOST = 3.75, 14.0
# Gaussian noise reaches 4 about once a year. A record beyond that shows a long tail, and raises the threshold.
_GAUSSIAN_RECORD, _RECORD_FACTOR, _RECORD_HOURS = 4.0, 3.0, 365 * 24
_NEWNESS_DAYS = 25

# Below this share of the mean inflow, a step needs the more evidence the smaller it is. Below the next it is no step.
_WORTHWHILE, _SMALLEST = 0.1, 0.015
# A flow that is worth a crew anywhere counts for most of that share, however large its sector.
_CREW_M3H, _CREW_WORTH = 10.0, 0.65
_PATIENT_SMALLNESS, _QUICK_SMALLNESS = 14.0, 3.0
# A fall that repairs an open loss is expected. Any other is of little interest.
_REPAIR, _OTHER_FALL = 0.6, 3.0
# What the squared thresholds gain when the alerts allowed are divided by e.
_PER_FOLD = 3.4


@dataclass(frozen=True)
class Verdict:
    direction: np.ndarray
    """1 for a rise, -1 for a fall, and otherwise 0."""
    age: np.ndarray
    """How many hours before the last it began."""


class Steps:
    """A column for each onset, the latest first."""

    def __init__(self, size: int) -> None:
        self.patient = np.zeros((size, ONSETS))
        self.quick = np.zeros((size, ONSETS))
        self.information = np.zeros((size, ONSETS))
        self.squares = np.zeros((size, ONSETS))
        self.count = np.zeros((size, ONSETS))
        self.scale = np.ones((size, ONSETS))
        """The variance that the patient score has had in this sector. With independent misses it would be one."""
        self.hours = np.zeros(size)
        self.peaks = np.zeros((size, ONSETS))
        self.record = np.zeros(size)
        """How far past a Gaussian record the quick score has gone, and come to nothing."""

    def add(self, miss: Floats, noise: Floats, weights: Floats) -> None:
        known = ~np.isnan(miss)
        score = np.where(known, miss / noise, 0)[:, None]
        # A step begins within an hour, which on average shows half of it.
        whole = 1 - np.cumsum(weights[:, :ONSETS], axis=1) + weights[:, :ONSETS]
        shown = whole / 2
        shown[:, 1:] += whole[:, :-1] / 2
        shown *= (known / noise)[:, None]
        for total, gain in (
            (self.patient, shown * clip(score, _PATIENT_CAP)),
            (self.quick, shown * clip(score, _QUICK_CAP)),
            (self.information, shown**2),
            (self.squares, clip(score, _ROUGH_CAP) ** 2),
            (self.count, known[:, None]),
        ):
            push(total, 0)
            total += gain
        self.record = np.maximum(self.record * (1 - 1 / _RECORD_HOURS), self.peaks[:, -1] - _GAUSSIAN_RECORD)
        push(self.peaks, 0)

    def test(self, sectors: Flags, mean_inflow: Floats, open_flows: Floats, strictness: Floats) -> Verdict:
        """Each test's squared score is divided by what it needs, so that the best onset passes above one."""
        root = np.sqrt(np.maximum(self.information, 1e-300))
        patient, quick = self.patient / root, self.quick / root
        size = quick / root
        share = np.abs(size) / np.maximum(mean_inflow, 1e-9)[:, None]
        worth = np.maximum(share / _WORTHWHILE, np.minimum(np.abs(size) / _CREW_M3H, 1) * _CREW_WORTH)
        smallness = -np.log(np.clip(worth, _SMALLEST / _WORTHWHILE, 1))

        haste = 1 + _HASTE * np.maximum(0, 1 - self.count / _DAY)
        usual = np.maximum(_PATIENT**2 + _PER_FOLD * strictness, 2)[:, None] * haste
        strength = patient**2 / self.scale
        roughness = np.maximum(1, (self.squares - quick**2 + _USUAL_HOURS) / (self.count + _USUAL_HOURS))
        passed = strength / roughness / (usual + _PATIENT_SMALLNESS * smallness)

        soon = np.s_[:, :_QUICK_HOURS]
        limit = _QUICK + _NEWNESS_DAYS / (self.hours / 24 + 10) + _RECORD_FACTOR * self.record
        needed = np.maximum(np.minimum(limit, _QUICK_AT_MOST) ** 2 + _PER_FOLD * strictness, 4)[:, None]
        passed[soon] = np.maximum(passed[soon], quick[soon] ** 2 / (needed + _QUICK_SMALLNESS * smallness[soon]))

        as_repair = np.maximum(passed, strength / usual) / _REPAIR
        passed = np.where(_repairs(size, open_flows), as_repair, np.where(size < 0, passed / _OTHER_FALL, passed))
        passed *= sectors[:, None] & (share > _SMALLEST)
        self._learn(sectors, patient, quick[soon])

        best = np.arange(len(size)), passed.argmax(axis=1)
        direction = (np.sign(size[best]) * (passed[best] > 1)).astype(int)
        return Verdict(direction, (quick * direction[:, None]).argmax(axis=1))

    def _learn(self, sectors: Flags, patient: Floats, quick: Floats) -> None:
        self.hours += sectors
        taught = sectors[:, None] & (self.information > 0) & (self.information < np.inf)
        lesson = np.minimum(patient**2, OUTLIER**2 * self.scale) - self.scale
        self.scale += taught * lesson / np.minimum(self.hours + 100, _SCALE_HOURS)[:, None]
        self.scale = np.maximum(self.scale, _LEAST_SCALE)
        self.peaks[:, 0] = sectors * np.abs(quick).max(axis=1)

    def restart(self, sectors: Flags) -> None:
        """The onsets up to now are spent, and score nothing more."""
        self.information[sectors] = np.inf

    def explain(self, sector: int, age: int) -> None:
        """The scores that a step has caused do not count as coming to nothing."""
        self.peaks[sector, : age + 3] = 0


def _repairs(size: Floats, open_flows: Floats) -> Flags:
    """The falls that match an open loss within a factor of two."""
    flows, drops = open_flows[:, None, open_flows.any(axis=0)], -size[:, :, None]
    return np.asarray(((flows < 2 * drops) & (drops < 2 * flows)).any(axis=2))
