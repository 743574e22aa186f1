"""All that the detector remembers: a row a sector, in arrays whose size never changes."""

from collections.abc import Callable, Collection
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from waves.arrays import Flags, Floats
from waves.detect import packing
from waves.detect.losses.forecast import Forecast
from waves.detect.losses.noise import Noise
from waves.detect.losses.open_losses import OpenLosses
from waves.detect.losses.profile import Profile
from waves.detect.losses.steps import ONSETS, Steps
from waves.detect.losses.trend import Trend
from waves.timeline import Instant

_DIP = 0.15


@dataclass(frozen=True)
class Context:
    """What the site says, as opposed to what is learnt."""

    filter: str
    strictness: float
    """The logarithm of how many times fewer alerts than by default are allowed."""
    neighbours: Callable[[str], Collection[str]]
    night_use: Callable[[str, Instant], float]


class Memory:
    def __init__(self, size: int) -> None:
        self.layout = np.full(size, "", dtype=object)
        self.seen_until = np.zeros(size, dtype=np.int64)
        self.night_shape = np.zeros(size)
        self.overspent = np.zeros(size)
        """The logarithm of how far its recent alerts exceed their allowance."""


class LastStep:
    def __init__(self, size: int) -> None:
        self.age = np.full(size, ONSETS)
        """Hours since it began."""
        self.sign = np.zeros(size, dtype=np.int8)
        self.on_trial = np.zeros(size, dtype=bool)
        """It has yet to last a day."""
        self.slot = np.full(size, -1)
        """Of the loss that a rise opened."""
        self.drop = np.zeros(size)
        """The size of a fall that is still being measured."""
        self.dropped_at = np.zeros(size, dtype=np.int64)
        self.repaired_at = np.zeros(size, dtype=np.int64)
        self.lent = np.zeros(size)
        """The flow that it lost to a transfer, whose return will be no burst."""
        self.lent_at = np.zeros(size, dtype=np.int64)


class State:
    """Unpacked from its table, with blank rows for the sectors that are `seen` for the first time."""

    def __init__(self, stored: pa.Table | None, seen: list[str]) -> None:
        known = stored["sector"].to_pylist() if stored else []
        self.names = sorted({*known, *seen})
        self.rows, size = {name: row for row, name in enumerate(self.names)}, len(self.names)
        self.memory, self.profile, self.forecast = Memory(size), Profile(size), Forecast(size)
        self.spread, self.noise, self.steps = Noise(size), Noise(size), Steps(size)
        self.step, self.trend, self.losses = LastStep(size), Trend(size), OpenLosses(size)
        self._parts = {name: part for name, part in vars(self).items() if name not in ("names", "rows")}
        if stored:
            packing.unpack(self._parts, stored, np.array([self.rows[name] for name in known]))

    def table(self) -> pa.Table:
        return pa.table({"sector": pa.array(self.names, pa.string()), **packing.pack(self._parts)})

    def forget(self, sectors: Flags) -> None:
        packing.clear(self._parts, sectors)

    @property
    def night_flow(self) -> Floats:
        """As all recent hours tell it, whatever the day of the week."""
        return self.forecast.level + self.memory.night_shape

    @property
    def dip_below(self) -> Floats:
        """A lower night flow is more than the repair of every loss would explain, and says nothing of them."""
        return np.asarray(self.trend.usual - self.losses.flow.sum(axis=1) - _DIP * self.profile.mean)
