"""Cleans live readings as their time closes, by the method of docs/reference/cleaning.md.

The lake's cleaning sorts whole days, which is too slow for every quarter of an hour. This keeps a few numbers for
each sensor instead, and the tests hold it to the lake's answers.
"""

from collections.abc import Iterator
from typing import Any

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waves.lake.spool import QUALITIES, Columns, joined, last_of_each, take
from waves.live.hours import Hours
from waves.live.series import Series
from waves.live.volumes import Volumes
from waves.timeline import ALWAYS, FOREVER, HOUR, MILLISECOND, MINUTE, SECOND, Instant, Span

CLEANED = ("entry", "time", "value", "quality", "since", "duration")

_GOOD, _ESTIMATED, _SUSPECT, _FILLED = range(len(QUALITIES))
_MEASURED = ("entry", "time", "value", "quality", "impossible", "since")
_QUARTER = 15 * MINUTE
_STEPS = np.array([each * unit for unit in (SECOND, MINUTE) for each in (1, 2, 5, 10, 15, 20, 30)] + [HOUR])
_WANDER = 0.1


class LiveCleaner:
    """Of the sensors of one measure. Inside, an `entry` is a place among those."""

    def __init__(self, db: duckdb.DuckDBPyConnection, series: Series, measure: str, midnight: Instant) -> None:
        entries = series.entries.filter(pc.field("measures") == measure)
        self._measure, self._midnight = measure, midnight
        self._volumes = Volumes(db, series, midnight) if measure == "volume" else None
        self._entries, self._valid_until = entries["entry"].to_numpy(), entries["valid_until"].to_numpy()
        self._judged, self._hold = entries["judged"].to_numpy(), entries["hold"].fill_null(0).to_numpy()
        self._places = np.zeros(len(series.entries), np.int32)
        self._places[self._entries] = np.arange(len(entries))
        frozen_hours = np.where(self._judged, entries["frozen_hours"].cast(pa.float64()).to_numpy(), np.nan)
        self._hours = Hours(frozen_hours, is_level=measure == "level")
        self._names = entries["sensor"]
        self._last: list[Columns] = []

    def freeze(self, frozen: pa.Table) -> None:
        """Take some `sensor`s to have frozen at a `value`, longer ago than this can see."""
        values = frozen["value"].take(pc.index_in(self._names, frozen["sensor"].combine_chunks()))
        self._hours.freeze(values.to_numpy())

    def clean(self, waiting: Columns, span: Span) -> Iterator[Columns]:
        """The readings of a span, which follows the last one. `waiting` has them and the later ones that have come."""
        if self._volumes and (waiting["time"] < span.end).any():
            readings = self._volumes.measure(waiting, span)
        else:
            readings = {**waiting, "since": np.full(len(waiting["time"]), ALWAYS)}
        readings = {**{name: readings[name] for name in _MEASURED}, "entry": self._places[readings["entry"]]}
        for hour in range(span.start - (span.start - self._midnight) % HOUR, span.end, HOUR):
            cleaned = self._clean_hour(readings, hour, Span(hour, hour + HOUR) & span)
            yield {**cleaned, "entry": self._entries[cleaned["entry"]]}

    def _clean_hour(self, readings: Columns, hour: Instant, span: Span) -> Columns:
        self._hours.turn_to(hour)
        rows = self._in_sequence(
            take(readings, (span.start <= readings["time"]) & (readings["time"] <= span.end + HOUR))
        )
        entry, time, level = rows["entry"], rows["time"], rows["level"]
        is_own = (span.start <= time) & (time < span.end)
        self._hours.add(entry[is_own], level[is_own])
        is_frozen = rows["value"] == self._hours.frozen_at[entry]
        level = np.where(is_frozen, np.nan, level)

        rows["before"], rows["after"] = _beside(entry, level, np.nan)
        earlier, later = _beside(entry, time, FOREVER)
        rows["behind"], rows["ahead"] = np.abs(time - earlier), later - time
        is_spike = np.where(is_own, self._spikes(rows, level), rows["is_spike"])
        self._last = [take({**rows, "is_spike": is_spike}, (time < span.end) & (later >= span.end))]

        step = _steady(np.minimum(np.minimum(rows["behind"], rows["ahead"]), HOUR))
        is_flagged = is_spike | rows["impossible"]
        is_filled = is_flagged & self._is_bridged(rows, step)
        between = rows["before"] + (rows["after"] - rows["before"]) * (
            rows["behind"] / (1.0 * rows["behind"] + rows["ahead"])
        )
        cleaned = {
            **rows,
            "value": np.where(is_filled, between, rows["value"]),
            "quality": np.select([is_filled, is_flagged | is_frozen], [_FILLED, _SUSPECT], rows["quality"]),
            "duration": self._durations(rows, step, hour, span) / SECOND,
        }
        held = self._held(take(rows, (self._hold[entry] > 0) & ~np.isnan(level) & ~is_spike), span)
        return joined([take({name: cleaned[name] for name in CLEANED}, is_own), *held], CLEANED)

    def _in_sequence(self, readings: Columns) -> Columns:
        """By sensor and time, after each sensor's last. `level` is what is compared: a value, or a volume's rate."""
        hours = np.where(readings["since"] == ALWAYS, 1, (readings["time"] - readings["since"]) / HOUR)
        is_usable = (readings["quality"] <= _ESTIMATED) & ~readings["impossible"]
        new = {**readings, "level": np.where(is_usable, readings["value"] / hours, np.nan)}
        new["is_spike"] = np.zeros(len(hours), bool)
        rows = joined([*self._last, new], new)
        milliseconds = (rows["time"] - rows["time"].min(initial=FOREVER)) // MILLISECOND
        return take(
            rows, last_of_each(rows["entry"].astype(np.uint64) << np.uint64(41) | milliseconds.astype(np.uint64))
        )

    def _spikes(self, rows: Columns, level: NDArray[np.float64]) -> NDArray[np.bool_]:
        """As in sql/cleaning/judged.sql."""
        entry, before, after = rows["entry"], rows["before"], rows["after"]
        usual_low, usual_high = self._hours.low[entry], self._hours.high[entry]
        if self._measure == "volume":
            is_spike = (rows["quality"] == _GOOD) & (before > 0) & (level > 20 * np.fmax(before, usual_high))
        else:
            low, high = np.fmin(np.minimum(before, after), usual_low), np.fmax(np.maximum(before, after), usual_high)
            is_strict = ~np.isnan(usual_low) & (self._measure != "pressure")
            widths = np.where(rows["behind"] > 30 * MINUTE, 3, 1) * (high - low)
            margin = np.maximum(widths, np.where(is_strict, 0.25, 1) * np.maximum(np.abs(low), np.abs(high)))
            is_spike = (
                (level > high + margin) | (level < low - margin) | ((level == 0) & is_strict & (low > 0.1 * high))
            )
            is_spike &= (np.abs(before) + np.abs(after) > 0) & (rows["ahead"] <= HOUR)
        return np.asarray(is_spike & self._judged[entry])

    def _is_bridged(self, rows: Columns, step: NDArray[np.int64]) -> NDArray[np.bool_]:
        entry = rows["entry"]
        is_short = 1.0 * rows["behind"] + rows["ahead"] <= np.maximum(4.1 * step, 30 * MINUTE)
        fills = self._judged[entry] & (self._hold[entry] == 0) & (self._measure != "volume")
        return np.asarray(fills & is_short & ~np.isnan(rows["before"] + rows["after"]))

    def _durations(self, rows: Columns, step: NDArray[np.int64], hour: Instant, span: Span) -> NDArray[np.int64]:
        """Until the next reading, within the hour or quarter. One that has yet to come is taken to be a step away."""
        time, holds = rows["time"], self._hold[rows["entry"]] > 0
        gap = np.where(
            rows["ahead"] > FOREVER // 2, np.where(holds, HOUR, np.maximum(step, span.end - time)), rows["ahead"]
        )
        steps = np.rint(gap / step)
        gap = np.where(~holds & (np.abs(gap / step - steps) <= _WANDER), steps * step, gap)
        left = np.where(holds, _QUARTER - (time - hour) % _QUARTER, -((time - hour - HOUR) // step) * step)
        return np.asarray(np.minimum(gap, left))

    def _held(self, rows: Columns, span: Span) -> Iterator[Columns]:
        """A series that reports on change repeats its value at each quarter of an hour."""
        entry, time = rows["entry"], rows["time"]
        until = np.minimum(time + np.minimum(rows["ahead"], self._hold[entry]), self._valid_until[entry])
        for quarter in range(span.start + (self._midnight - span.start) % _QUARTER, span.end, _QUARTER):
            held = take(rows, (time < quarter) & (quarter < until))
            left, count = held["time"] + held["ahead"] - quarter, len(held["time"])
            stamps = {"time": np.full(count, quarter), "quality": np.full(count, _ESTIMATED)}
            yield {**held, **stamps, "duration": np.minimum(left, _QUARTER) / SECOND}


def _steady(gaps: NDArray[np.int64]) -> NDArray[np.int64]:
    """A logger's clock wanders, so a gap near a usual step is that step."""
    near = _STEPS[np.minimum(np.searchsorted(_STEPS, gaps / (1 + _WANDER)), len(_STEPS) - 1)]
    return np.where(gaps >= near * (1 - _WANDER), near, gaps)


def _beside(entries: NDArray[np.integer], values: NDArray[Any], missing: float) -> tuple[NDArray[Any], ...]:
    """Each row's neighbours in its own series: the values before, and those after."""
    before, after = np.full_like(values, missing), np.full_like(values, missing)
    follows = entries[1:] == entries[:-1]
    np.copyto(before[1:], values[:-1], where=follows)
    np.copyto(after[:-1], values[1:], where=follows)
    return before, after
