"""What site.toml says of the network's sensors at some instant, as arrays with one row a sensor."""

from bisect import bisect_right
from dataclasses import dataclass, field
from functools import cached_property
from zlib import crc32

import numpy as np

from waves.arrays import Flags, Floats
from waves.site import Sensor, Site
from waves.site.model import tag_key
from waves.site.settings import SensorEntry
from waves.site.units import FROZEN_HOURS
from waves.timeline import Instant


class Network:
    """The sensors and the sectors' boundaries, for a period in which neither changes."""

    def __init__(self, site: Site, rows: dict[str, int], at: Instant) -> None:
        def holds(start: Instant, end: Instant) -> bool:
            return start <= at < end

        serving: dict[str, Sensor] = {
            each.id: each for each in site.sensors if each.id in rows and holds(each.period.start, each.period.end)
        }
        entries = [serving[name].entry if name in serving else None for name in rows]
        self.measures = np.array([each.observes if each else "" for each in entries], dtype=str)
        self.places = [each.sector if each else None for each in entries]
        self.watched = np.array([bool(each and not each.excluded) for each in entries], dtype=bool)
        self.has_unwatched = not self.watched.all()
        self.judged = self.watched & np.array([bool(each and each.clean) for each in entries], dtype=bool)
        self.can_freeze = self.judged & np.array([bool(each and not each.hold) for each in entries], dtype=bool)
        self.is_volume, self.is_level = self.measures == "volume", self.measures == "level"
        self.is_meter, self.is_pressure = self.is_volume | (self.measures == "flow"), self.measures == "pressure"
        self.frozen_hours = np.array([FROZEN_HOURS.get(each, 6) for each in self.measures.tolist()])

        sectors = [each for each in site.sectors if holds(each.period.start, each.period.end)]
        numbers = {sector.id: number for number, sector in enumerate(sectors)}
        self.sectors = len(sectors)
        self.located = np.array([numbers.get(each or "", len(sectors)) for each in self.places], dtype=np.int64)
        """The number of each sensor's `sector`, or one past the last."""
        crossings = [
            (number, rows[name], weight)
            for number, sector in enumerate(sectors)
            for name, weight in sector.weights.items()
            if name in rows
        ]
        self.sector = np.array([each[0] for each in crossings], dtype=np.int64)
        self.sensor = np.array([each[1] for each in crossings], dtype=np.int64)
        self.weight = np.array([each[2] for each in crossings], dtype=np.float64)
        digests = np.array([crc32(str(sorted(each.weights.items())).encode()) for each in sectors], dtype=np.int64)
        self.layouts = np.zeros(len(rows), dtype=np.int64)
        """Changes with any boundary that the sensor is on. Zero if it is on none."""
        np.add.at(self.layouts, self.sensor, digests[self.sector] + 1)

    def by_sector(self, crossings: Floats) -> Floats:
        """Add up a figure, or a row of figures, of each crossing."""
        sums = np.zeros((self.sectors, *crossings.shape[1:]))
        np.add.at(sums, self.sector, crossings)
        return sums

    def at_any(self, crossings: Flags) -> Flags:
        """The sensors that have one of these crossings."""
        return np.bincount(self.sensor[crossings], minlength=len(self.watched)) > 0


@dataclass(frozen=True)
class Roster:
    site: Site
    _latest: dict[int, Network] = field(default_factory=dict, compare=False)

    @cached_property
    def rows(self) -> dict[str, int]:
        names = sorted({each.id for each in self.site.sensors if not each.entry.customer})
        return {name: row for row, name in enumerate(names)}

    @cached_property
    def _changes(self) -> list[Instant]:
        periods = [each.period for each in self.site.sensors if each.id in self.rows]
        periods += [each.period for each in self.site.sectors]
        return sorted({bound for period in periods for bound in (period.start, period.end)})

    @cached_property
    def on_boundaries(self) -> frozenset[str]:
        return frozenset(name for sector in self.site.sectors for name in sector.weights)

    def entry(self, name: str, at: Instant) -> SensorEntry:
        """The last to have begun, or else the first."""
        entries = sorted(self.site.sensors_by_tag[tag_key(name)], key=lambda each: each.period.start)
        return next((each for each in reversed(entries) if each.period.start <= at), entries[0]).entry

    def at(self, instant: Instant) -> Network:
        if (period := bisect_right(self._changes, instant)) not in self._latest:
            self._latest.clear()
            self._latest[period] = Network(self.site, self.rows, instant)
        return self._latest[period]
