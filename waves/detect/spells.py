"""Spells of hours in which a sensor shows a symptom, and how long such spells usually last when nothing is wrong."""

import numpy as np

from waves.arrays import Flags, Floats, Integers
from waves.timeline import DAY, HOUR, Instant

SYMPTOMS = ("range", "reversed", "filling", "zero", "frozen", "silent", "dip")
"""Where two hold, the first is told. A dip is the part of an hour in which a meter stops, and never a fault itself."""
RANGE, REVERSED, FILLING, ZERO, FROZEN, SILENT, DIP = range(len(SYMPTOMS))

_RECURS_WITHIN = 8 * DAY
_DAILY_MEMORY = 0.5 ** (1 / 60)


class Spells:
    """One row a sensor, and one column a symptom."""

    def __init__(self, size: int) -> None:
        shape = size, len(SYMPTOMS)
        self.hours = np.zeros(shape)
        self.since = np.zeros(shape, dtype=np.int64)
        self.explained = np.zeros(shape, dtype=bool)
        self.faulty = np.zeros(shape, dtype=bool)
        self.habit = np.zeros(shape)
        self.longest = np.zeros(shape)
        self.longest_at = np.zeros(shape, dtype=np.int64)

    def advance(self, shown: Floats, cleared: Flags, new_until: Integers, end: Instant) -> None:
        """`shown` has the hours to add. A spell that is neither shown nor cleared goes on as it is."""
        if (ended := cleared & (self.hours > 0)).any():
            self._learn(ended, new_until, end)
            self.hours[ended], self.explained[ended], self.faulty[ended] = 0, False, False
        self.since[(shown > 0) & (self.hours == 0)] = end - HOUR
        self.hours += shown

    def fade(self) -> None:
        self.habit *= _DAILY_MEMORY

    def _learn(self, ended: Flags, new_until: Integers, end: Instant) -> None:
        """What may have been a fault becomes a habit only if it comes back, as a weekend's shutdown does."""
        recurs = self.since - self.longest_at <= _RECURS_WITHIN
        is_sound = self.explained | ((self.since < new_until[:, None]) & ~self.faulty)
        taught = np.where(is_sound, self.hours, np.minimum(self.hours, self.longest) * recurs)
        np.maximum(self.habit, taught, out=self.habit, where=ended)
        longer = ended & (~recurs | (self.hours >= 0.7 * self.longest))
        self.longest[longer], self.longest_at[longer] = self.hours[longer], end
