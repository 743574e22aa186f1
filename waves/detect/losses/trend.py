"""Each sector's night flow over the last five weeks, in which a slow leak shows."""

import numpy as np

from waves.arrays import Floats
from waves.detect.arrays import push, quantile

NIGHTS = 35
_LATEST, _USUAL, _EARLIER = slice(3), slice(10), slice(10, None)
_FEWEST_EARLIER = 5

# A leak is a rise of this share of the mean inflow, plus what a night differs from the one before.
_SHARE = 0.065


class Trend:
    """A column a night, the latest first."""

    def __init__(self, size: int) -> None:
        self.night = np.full((size, NIGHTS), np.nan)
        self.use = np.full((size, NIGHTS), np.nan)
        """The mean inflow less the night's."""

    def add(self, night: Floats, use: Floats) -> None:
        push(self.night, night)
        push(self.use, use)

    @property
    def latest(self) -> Floats:
        return np.where(np.isnan(self.night[:, 0]), np.nan, quantile(self.night[:, _LATEST]))

    @property
    def usual(self) -> Floats:
        return quantile(self.night[:, _USUAL])

    @property
    def earlier(self) -> Floats:
        nights = self.night[:, _EARLIER]
        return np.where(np.count_nonzero(~np.isnan(nights), axis=1) < _FEWEST_EARLIER, np.nan, quantile(nights))

    @property
    def added_use(self) -> Floats:
        """A leak adds the same to every hour. If days have gained on nights, people draw more, even at night."""
        return np.asarray(np.fmax(0, self.use[:, 0] - quantile(self.use[:, _EARLIER])))

    def threshold(self, mean_inflow: Floats, strictness: Floats) -> Floats:
        wobble = np.nan_to_num(quantile(np.abs(np.diff(self.night, axis=1))))
        return np.asarray((_SHARE * mean_inflow + wobble) * np.exp(strictness / 2))

    def nights_since(self, sector: int, before: float, flow: float) -> int:
        """Since the last night that showed less than a fifth of a rise."""
        low = np.flatnonzero(self.night[sector] < before + flow / 5)
        return int(low[0]) if len(low) else NIGHTS

    def remove(self, sector: int, nights: int) -> None:
        """Forget the nights of a loss that has ended, or they would hide the next."""
        self.night[sector, :nights] = np.nan

    def lift(self, sector: int, flow: float, top: float) -> None:
        """Give back to the nights a flow that a neighbour had borrowed, so that its return is no rise."""
        self.night[sector] = np.minimum(self.night[sector] + flow, top)
