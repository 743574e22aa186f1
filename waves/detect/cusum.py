"""Page's cumulative sum, for a lasting step in one direction."""

import numpy as np

from waves.detect.arrays import Flags, Floats
from waves.timeline import Instant

# In standard deviations. An hour adds its distance from the profile, less the slack. The cap keeps any one hour
# below the threshold, so a single wild reading is never an alarm.
_SLACK = 1.25
_CAP = 6.0
_THRESHOLD = 9.0


class Cusum:
    """Beside the sum: when it began to grow, the level before that, and the level seen since."""

    def __init__(self, size: int) -> None:
        self.total = np.zeros(size)
        self.onset = np.zeros(size, dtype=np.int64)
        self.level_before = np.zeros(size)
        self.level_since = np.zeros(size)
        self.hours = np.zeros(size)

    def add(self, score: Floats, seen_level: Floats, level: Floats, start: Instant) -> Flags:
        """Take one hour, and say which series have crossed the threshold. A NaN score changes nothing."""
        known = ~np.isnan(score)
        gain = np.minimum(score, _CAP) - _SLACK
        # Noise may have lifted the sum a little just before a step. An hour that dwarfs it is the true onset.
        fresh = known & ((self.total == 0) | (gain > 2 * self.total))
        self.onset[fresh], self.level_before[fresh], self.hours[fresh] = start, level[fresh], 0
        self.hours += known
        self.level_since[known] += (seen_level - self.level_since)[known] / self.hours[known]
        self.total[known] = np.maximum(0, self.total + gain)[known]
        crossed = self.total > _THRESHOLD
        self.total[crossed] = 0
        return crossed
