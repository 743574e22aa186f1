"""The shape of a sector's week, learnt as the hours pass."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

from waves.arrays import Flags, Floats

# How many days, and weeks, the shape remembers.
_DAYS = 25
_WEEKS = 10
_MEAN_HOURS = 28 * 24
# Thresholds are shares of the mean inflow, so no hour counts for more than this many times that.
_WILD = 30
_NIGHT = slice(2, 4)
_SATURDAY, _SUNDAY = 5, 6


@dataclass(frozen=True)
class Slot:
    """An hour of the local week, so that the shape follows the clocks when they change. A holiday is a Sunday."""

    weekday: int
    hour: int
    is_holiday: bool

    @classmethod
    def of(cls, local: datetime, is_holiday: bool) -> "Slot":
        return cls(_SUNDAY if is_holiday else local.weekday(), local.hour, is_holiday)

    @property
    def of_week(self) -> int:
        return 24 * self.weekday + self.hour

    @property
    def of_day_type(self) -> int:
        return 24 * (self.weekday >= _SATURDAY) + self.hour


class Profile:
    """A shape for all days, a correction for working days and weekends, and a slower one for each day of the week."""

    def __init__(self, size: int) -> None:
        self.daily = np.zeros((size, 24))
        self.day_type = np.zeros((size, 48))
        self.weekly = np.zeros((size, 168))
        self.weeks = np.zeros((size, 168), dtype=np.int8)
        self.hours = np.zeros(size, dtype=np.int64)
        self.mean = np.zeros(size)

    def knows(self, slot: Slot) -> Flags:
        return self.weeks[:, slot.of_week] > 0

    def shape(self, slot: Slot) -> Floats:
        return self.daily[:, slot.hour] + self.day_type[:, slot.of_day_type] + self.weekly[:, slot.of_week]

    def week(self) -> Floats:
        """The shape by sector, day and hour."""
        day_type = np.repeat(self.day_type.reshape(-1, 2, 24), (5, 2), axis=1)
        return self.daily[:, None] + day_type + self.weekly.reshape(-1, 7, 24)

    def means(self) -> tuple[Floats, Floats]:
        """The shape's mean over the week from 02:00 to 04:00, and over all hours."""
        week, seen = self.week(), self.weeks.reshape(-1, 7, 24) > 0
        night, whole = (
            (week * seen)[..., hours].sum(axis=(1, 2)) / np.maximum(1, seen[..., hours].sum(axis=(1, 2)))
            for hours in (_NIGHT, slice(None))
        )
        return night, whole

    def learn(self, slot: Slot, inflow: Floats, miss: Floats) -> None:
        """Share out what the shape missed. An hour that is seen for the first time is taken as it is."""
        known = ~np.isnan(inflow)
        self.hours += known
        drawn = np.minimum(np.abs(inflow), np.where(self.hours > 24, _WILD * np.maximum(self.mean, 1), np.inf))
        self.mean += np.where(known, drawn - self.mean, 0) / np.clip(self.hours, 1, _MEAN_HOURS)
        miss, seen = np.where(known, miss, 0), self.weeks[:, slot.hour :: 24]
        alike = seen[:, _SATURDAY:] if slot.weekday >= _SATURDAY else seen[:, :_SATURDAY]
        to_daily = miss / np.minimum(seen.sum(axis=1) + 1, _DAYS)
        to_day_type = (miss - to_daily) / np.minimum(alike.sum(axis=1) + 2, _DAYS)
        self.daily[:, slot.hour] += to_daily
        self.day_type[:, slot.of_day_type] += to_day_type
        if not slot.is_holiday:
            weeks = self.weeks[:, slot.of_week]
            self.weekly[:, slot.of_week] += (miss - to_daily - to_day_type) / np.minimum(weeks + 1, _WEEKS)
            weeks += known & (weeks < _DAYS)
