"""How far a sector strays at each hour of the day."""

import numpy as np

from waves.arrays import Floats
from waves.detect.arrays import clip

OUTLIER = 2.5
"""An hour further out than this many standard deviations teaches no more than one at that distance."""

_DAYS = 16
_FEWEST_HOURS = 48
# An hour's own few days say little, so it borrows from those beside it, and from the whole day.
_NEARBY = np.array([0.5, 0.25, *[0] * 21, 0.25])
_WEIGHTS = np.stack([0.8 * np.roll(_NEARBY, hour) + 0.2 / 24 for hour in range(24)])
# No meter is trusted to better than this share of the mean inflow, nor to better than this many m3/h.
_PRECISION = 0.002
_RESOLUTION_M3H = 0.01


class Noise:
    def __init__(self, size: int) -> None:
        self.error = np.zeros((size, 24))
        self.days = np.zeros((size, 24))

    def at(self, hour: int, mean_inflow: Floats) -> Floats:
        """The standard deviation, which is 1.25 times the mean error. At first it is a tenth of the inflow."""
        days = self.days.sum(axis=1)
        weights = (_WEIGHTS[hour] + np.maximum(0, 1 - days / (24 * 10))[:, None] / 8) * self.days
        learnt = 1.25 * (weights * self.error).sum(axis=1) / np.maximum(weights.sum(axis=1), 1e-9)
        deviation = np.where(days < _FEWEST_HOURS, 0.1 * mean_inflow, learnt)
        return np.maximum(deviation, np.maximum(_PRECISION * mean_inflow, _RESOLUTION_M3H))

    def learn(self, hour: int, miss: Floats, deviation: Floats) -> None:
        known, days, error = ~np.isnan(miss), self.days[:, hour], self.error[:, hour]
        days += known & (days < _DAYS)
        error += np.where(known, np.abs(clip(miss, OUTLIER * deviation)) - error, 0) / np.maximum(days, 1)
