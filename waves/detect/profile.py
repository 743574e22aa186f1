"""What a sector usually draws at each hour of the week, learnt as the hours pass."""

import numpy as np

from waves.detect.arrays import Flags, Floats

LEARNING_HOURS = 7 * 24
SETTLING_HOURS = 24

# How many hours, days or weeks each part of the profile remembers.
_LEVEL_HOURS = 48
_USUAL_LEVEL_HOURS = 7 * 24
_DAILY_DAYS = 10
_WEEKLY_WEEKS = 4
_NOISE_DAYS = 20
# An hour further than this from the profile, in standard deviations, teaches no more than one at that distance.
_OUTLIER = 2.5
# No meter is trusted to better than this share of the flow, nor to better than this many m3/h.
_PRECISION = 0.01
_RESOLUTION_M3H = 0.02


class Profile:
    """Inflow is a level, plus a shape for the hour of the day, plus a correction for the hour of the week.

    The level follows every step. The usual level takes about a week to, unless the step is a repair, so that coming
    back from a quiet holiday is not a rise.
    """

    def __init__(self, size: int) -> None:
        self.level = np.zeros(size)
        self.usual_level = np.zeros(size)
        self.level_hours = np.full(size, float(_LEVEL_HOURS))
        self.daily = np.zeros((size, 24))
        self.weekly = np.zeros((size, 168))
        self.weeks = np.zeros((size, 168))
        self.days = np.zeros((size, 24))
        self.error = np.zeros((size, 24))

    @property
    def learnt(self) -> Flags:
        return np.asarray(self.days.sum(axis=1) >= LEARNING_HOURS)

    @property
    def settling(self) -> Flags:
        """The level has just stepped, and is still being measured."""
        return self.level_hours < SETTLING_HOURS

    @property
    def mean(self) -> Floats:
        return np.asarray(np.abs(self.level + self.daily.mean(axis=1)))

    def shape(self, slot: int) -> Floats:
        """NaN for a sector that has not yet been seen at this hour of the day."""
        hour = slot % 24
        return np.where(self.days[:, hour] > 0, self.daily[:, hour] + self.weekly[:, slot], np.nan)

    def noise(self, slot: int) -> Floats:
        """The standard deviation at this hour, steadied by that of all hours. It is 1.25 times the mean error."""
        spread = 1.25 * (0.6 * self.error[:, slot % 24] + 0.4 * self.error.mean(axis=1))
        return np.asarray(np.maximum(spread, np.maximum(_PRECISION * self.mean, _RESOLUTION_M3H)))

    def step_to(self, level: Floats, hours: Floats, series: Flags) -> None:
        """Jump to a level that was measured over some hours."""
        self.level[series] = level[series]
        self.level_hours[series] = np.minimum(hours[series], SETTLING_HOURS / 2)

    def learn(self, slot: int, inflow: Floats) -> None:
        hour, known = slot % 24, ~np.isnan(inflow)
        days, weeks = self.days[:, hour], self.weeks[:, slot]
        miss = np.where(known, inflow - self.level - self.daily[:, hour] - self.weekly[:, slot], 0)
        limit = np.where(self.learnt & (days > 1), _OUTLIER * self.noise(slot), np.inf)
        miss = np.clip(miss, -limit, limit)

        steady = known & ~self.settling
        self.error[:, hour] += (
            steady * (days > 0) * (np.abs(miss) - self.error[:, hour]) / np.clip(days, 1, _NOISE_DAYS)
        )
        self.level_hours = np.minimum(self.level_hours + known, _LEVEL_HOURS)
        to_level = (days > 0) * miss / self.level_hours
        to_daily = steady * (miss - to_level) / np.minimum(days + 1, _DAILY_DAYS)
        self.weekly[:, slot] += steady * (miss - to_level - to_daily) / np.minimum(weeks + 1.5, _WEEKLY_WEEKS)
        self.daily[:, hour] += to_daily
        self.level += to_level
        self.usual_level += known * (self.level - self.usual_level) / _USUAL_LEVEL_HOURS
        self.days[:, hour] += steady
        self.weeks[:, slot] += steady
