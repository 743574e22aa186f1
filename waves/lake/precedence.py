"""The export wins: within the stretches of a day that exports cover for a sensor, its live readings do not count."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import date

import numpy as np

from waves.arrays import Flags, Integers
from waves.lake.spool import Columns
from waves.lake.store import Lake
from waves.site import Sensor
from waves.site.tags import match_tag
from waves.timeline import FOREVER, HOUR, Span

# A shorter hole in an export is readings that someone took out. A longer one is an outage, which live readings fill.
_LONGEST_OMISSION = 6 * HOUR
# A day, in microseconds, fits in so many bits.
_BITS = 37


def live_deliveries(lake: Lake, day: date) -> list[int]:
    query = "SELECT id FROM deliveries WHERE archive IS NOT NULL AND ? BETWEEN first_day AND last_day"
    return [number for (number,) in lake.manifest.execute(query, (str(day),))]


class Owners:
    """Which series are one sensor's. A tag may pass from one sensor to another."""

    def __init__(self, lake: Lake) -> None:
        self._lake = lake
        self._rows = lake.manifest.execute("SELECT id, tag, unit, stood_for FROM series ORDER BY id").fetchall()
        self._sensors: dict[int, list[Sensor]] = {
            number: [match.sensor for match in match_tag(lake.site, tag, unit)] for number, tag, unit, _ in self._rows
        }

    def during(self, day: Span) -> tuple[Integers, Flags]:
        """By the id of a series: the id of its sensor's first series, and whether it gives volumes."""
        owner = np.arange(max(self._sensors, default=0) + 1)
        is_volume, first = np.zeros(len(owner), bool), dict[str, int]()
        for number, sensors in self._sensors.items():
            if sensor := next((each for each in sensors if each.period & day), None):
                owner[number], is_volume[number] = (
                    first.setdefault(sensor.id, number),
                    sensor.entry.measures == "volume",
                )
        return owner, is_volume

    def note(self) -> set[tuple[str, str]]:
        """Record what each series stands for. Return the tags of the sensors that have gained or lost a second one."""
        now = {number: _spelt(sensors) for number, sensors in self._sensors.items()}
        changed = [row for row in self._rows if row["stood_for"] != now[row["id"]]]
        update = "UPDATE series SET stood_for = ? WHERE id = ?"
        self._lake.manifest.executemany(update, [(now[row["id"]], row["id"]) for row in changed])
        # A series that was never noted has just been weighed as site.toml now has it.
        if not (moved := [row for row in changed if row["stood_for"] is not None]):
            return set()
        names = {row["id"]: _names(row["stood_for"] or "") | _names(now[row["id"]]) for row in self._rows}
        tags = Counter(name for each in names.values() for name in each)
        touched = {name for row in moved for name in names[row["id"]] if tags[name] > 1}
        return {(row["tag"], row["unit"]) for row in self._rows if names[row["id"]] & touched}


def _spelt(sensors: list[Sensor]) -> str:
    if len({each.id for each in sensors}) == 1:
        return sensors[0].id
    return "\n".join(f"{each.id}\t{each.period.start}\t{each.period.end}" for each in sensors)


def _names(spelt: str) -> set[str]:
    return {line.partition("\t")[0] for line in spelt.splitlines()}


@dataclass(frozen=True)
class Stretches:
    """Those of one day. Each bound is a key: the owner, and below it the time since midnight."""

    day: Span
    owner: Integers
    starts: Integers
    ends: Integers

    @classmethod
    def of(cls, exported: Iterable[Columns], day: Span, owners: Owners) -> "Stretches":
        """`exported` are the slices of the day, in order. Only a few figures for each sensor are kept between two."""
        owner, is_volume = owners.during(day)
        first, last, count = np.full(len(owner), -1), np.full(len(owner), -1), np.zeros(len(owner), np.int64)
        holes = [np.empty((3, 0), np.int64)]
        for readings in exported:
            if not len(keys := np.unique(_keys(readings, owner, day))):
                continue
            whose, times = keys >> _BITS, keys & (2**_BITS - 1)
            opens = np.append(True, whose[1:] != whose[:-1])
            before = np.where(opens, last[whose], np.roll(times, 1))
            holes.append(np.stack([whose, before, times])[:, (before >= 0) & (times - before > _LONGEST_OMISSION)])
            first[whose[before < 0]] = times[before < 0]
            last[whose[np.roll(opens, -1)]] = times[np.roll(opens, -1)]
            count += np.bincount(whose, minlength=len(owner))

        whose, since, until = np.concatenate(holes, axis=1)
        pace = _paces(last - first, count, whose, until - since)
        # One reading missing at either end of the day is an omission too. A day's only volume is its total.
        length, margin, is_total = day.end - day.start, pace // 2, is_volume & (count == 1)
        first = np.where((first < 2 * pace) | is_total, 0, first - margin)
        last = np.where((length - last <= 2 * pace) | is_total, length, last + margin)
        is_outage, present = until - since > 2.5 * pace[whose], np.flatnonzero(count)
        starts = (present << _BITS) + first[present], ((whose << _BITS) + until - margin[whose])[is_outage]
        ends = (present << _BITS) + last[present], ((whose << _BITS) + since + margin[whose])[is_outage]
        return cls(day, owner, np.sort(np.concatenate(starts)), np.sort(np.concatenate(ends)))

    def cover(self, readings: Columns) -> Flags:
        keys = _keys(readings, self.owner, self.day)
        return np.asarray(np.searchsorted(self.starts, keys, "right") > np.searchsorted(self.ends, keys, "left"))


def _keys(readings: Columns, owner: Integers, day: Span) -> Integers:
    return np.asarray((owner[readings["series"]] << _BITS) + (readings["time"] - day.start))


def _paces(extent: Integers, count: Integers, whose: Integers, holes: Integers) -> Integers:
    """Each sensor's mean gap outside its holes, or the shortest of those if it has nothing else. 0 if it has none."""
    gaps = count - 1 - np.bincount(whose, minlength=len(count))
    in_holes, shortest = np.zeros(len(count), np.int64), np.full(len(count), FOREVER)
    np.add.at(in_holes, whose, holes)
    np.minimum.at(shortest, whose, holes)
    return np.where(gaps > 0, (extent - in_holes) // np.maximum(gaps, 1), np.where(count > 1, shortest, 0))
