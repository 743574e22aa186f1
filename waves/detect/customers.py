"""Finds leaks behind customers' meters: a flow that never stops, or a day far above the meter's own."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode

from waves.arrays import Flags, Floats
from waves.detect import packing
from waves.detect.protocol import Detection
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import WAVES
from waves.results import END, START, Alert, evidence
from waves.timeline import DAY, HOUR, SECOND, TIMESTAMP, Instant

_LEAST_LEAK_M3H = 0.00099
_DAYS_RUNNING = 3
_LEARNING_DAYS = 7
_LEAST_EXCESS_M3H, _LEAST_IF_UNUSED_M3H, _UNUSED_M3H = 0.5 / 24, 2 / 24, 0.01 / 24
# What has lasted this long, and may be the customer's way of drawing water, is taken for it.
_LONGEST = 28 * DAY
_EVIDENCE = pa.schema(
    {END: TIMESTAMP, "sector": pa.string(), "sensor": pa.string()}
    | {"value": pa.float64(), "limit": pa.float64(), "breached": pa.bool_()}
)


class _Meters:
    """Flows are in m3/h. The floor is that of a day's quietest hour."""

    def __init__(self, size: int) -> None:
        self.days = np.zeros(size, dtype=np.int64)
        self.days_used = np.zeros(size, dtype=np.int64)
        self.usual = np.zeros(size)
        self.spread = np.zeros(size)
        self.peak = np.zeros(size)
        self.excess = np.zeros(size)
        self.has_rested = np.zeros(size, dtype=bool)
        self.usual_floor = np.zeros(size)
        self.floor = np.zeros(size)
        self.running_days = np.zeros(size, dtype=np.int64)
        self.running_since = np.zeros(size, dtype=np.int64)
        self.last_run_days = np.zeros(size, dtype=np.int64)
        self.last_run_at = np.zeros(size, dtype=np.int64)
        self.usual_run_days = np.zeros(size)
        self.started_at = np.zeros(size, dtype=np.int64)
        self.detected_at = np.zeros(size, dtype=np.int64)
        self.shown_at = np.zeros(size, dtype=np.int64)
        self.flow = np.zeros(size)
        self.volume = np.zeros(size)
        self.steady_days = np.zeros(size, dtype=np.int64)
        """Those for which the alert's flow has never stopped. Zero if it is one of overuse."""

    @property
    def is_running(self) -> Flags:
        return self.running_days >= np.maximum(_DAYS_RUNNING, self.usual_run_days + 2)

    def follow_floor(self, least: Floats, is_whole: Flags, start: Instant, end: Instant) -> None:
        """One hour at rest ends a run. Only a day that was read hour by hour can add to one."""
        above = least - self.usual_floor
        runs = above >= np.maximum(_LEAST_LEAK_M3H, self.usual_floor)
        stops, grows = ~runs & ~np.isnan(least), runs & is_whole
        # A works that runs from Monday to Friday does so every week.
        ended = stops & (self.running_days >= _DAYS_RUNNING)
        again = ended & (self.running_since - self.last_run_at <= 7 * DAY)
        taught = np.minimum(self.running_days, self.last_run_days) * again
        self.usual_run_days = np.maximum(0.99 * self.usual_run_days, taught)
        self.last_run_days[ended], self.last_run_at[ended] = self.running_days[ended], start
        self.has_rested |= least < _LEAST_LEAK_M3H
        self.usual_floor += np.where(stops & is_whole, above / 28, 0)
        self.running_since[grows & (self.running_days == 0)] = start
        self.running_days = (self.running_days + grows) * ~stops
        self.floor = np.where(grows, self.floor + (above - self.floor) / np.clip(self.running_days, 1, 7), self.floor)
        may_be_use = ~self.has_rested | (self.usual_floor >= _LEAST_LEAK_M3H)
        accepted = grows & may_be_use & (end - self.running_since > _LONGEST)
        self.usual_floor[accepted] += self.floor[accepted]
        self.running_days[accepted] = 0

    def follow_use(self, mean: Floats, end: Instant) -> Floats:
        """Return the flow above which the day was one of overuse."""
        least = np.where(self.days_used >= _LEARNING_DAYS, _LEAST_EXCESS_M3H, _LEAST_IF_UNUSED_M3H)
        limit = np.maximum(self.usual + np.maximum(np.maximum(2 * self.usual, 6 * self.spread), least), 1.5 * self.peak)
        limit = np.where(self.excess > 0, self.usual + np.maximum(self.excess / 3, least / 2), limit)
        limit[self.days < _LEARNING_DAYS] = np.nan
        known, is_over = ~np.isnan(mean), mean > limit
        # A garden that is watered now and then should not be a new alert each time.
        was_brief = known & ~is_over & (self.excess > 0) & (self.shown_at - self.started_at <= 2 * DAY + HOUR)
        self.peak = np.where(was_brief, self.usual + self.excess, np.where(known, 0.98, 1) * self.peak)
        accepted = is_over & (self.detected_at > 0) & (end - self.started_at > _LONGEST) & ~self.is_running
        self.usual[accepted], self.days[accepted] = mean[accepted], 0
        self.excess = np.where(known, np.where(is_over & ~accepted, mean - self.usual, 0), self.excess)
        # An empty house says nothing of what its people draw.
        learns = (mean > _UNUSED_M3H) & ~is_over & ~(self.is_running & self.has_rested)
        self.days, self.days_used = self.days + known, self.days_used + learns
        rate, error = learns / np.clip(self.days_used, 1, 28), np.nan_to_num(mean - self.usual)
        self.usual += rate * error
        self.spread += rate * (np.abs(error) * (self.days_used > 1) - self.spread)
        return limit


@dataclass(frozen=True)
class CustomerLeakDetector:
    """Its evidence has only the days of meters under suspicion."""

    ids: Identifiers
    retired: Mapping[str, Instant]
    name: str = "customer-leaks"
    state_format: int = 1

    @property
    def reads(self) -> Mapping[str, tuple[NamedNode, pa.DataType]]:
        figures = {"mean": "mean", "least": "minimum", "covered": "timeCovered", "longest": "longestInterval"}
        names = {name: (WAVES[name], pa.string()) for name in ("sensor", "sector")}
        return names | {name: (WAVES[each], pa.float64()) for name, each in figures.items()}

    def step(self, state: pa.Table | None, events: pa.Table, until: Instant) -> Detection:
        events = events.filter(pc.is_valid(events["sensor"]))
        names = self.ids.names("sensor", events["sensor"])
        known = state["sensor"].combine_chunks() if state else pa.array([], pa.string())
        sensors = pa.concat_arrays([known, names]).unique()
        meters, sectors = _Meters(len(sensors)), np.full(len(sensors), None, dtype=object)
        if state:
            packing.unpack({"meter": meters}, state, np.arange(len(known)))
            sectors[: len(known)] = state["sector"].to_numpy()
        rows = pc.index_in(names, sensors).to_numpy()
        places = self.ids.names("sector", events["sector"]).to_numpy(zero_copy_only=False)
        starts, ends = (events[each].cast(pa.int64()).to_numpy() for each in (START, END))
        figures = np.array([events[each].to_numpy() for each in ("mean", "least", "covered", "longest")])
        alerts: list[Alert] = []
        parts = [_EVIDENCE.empty_table()]

        def close(over: Flags) -> None:
            alerts.extend(self._alert(meters, row, sensors, sectors, True) for row in np.flatnonzero(over).tolist())
            meters.detected_at[over] = 0

        for end in np.unique(ends).tolist():
            day, today = slice(*np.searchsorted(ends, [end, end + 1])), np.full((4, len(sensors)), np.nan)
            today[:, rows[day]], sectors[rows[day]] = figures[:, day], places[day]
            # Dials count in round numbers, which an engine's last digit must not take across a limit.
            today = np.where(np.isfinite(today), today, np.nan).round(10)
            limit, shows = _observe(meters, today, int(starts[day.start]), end)
            shown = np.flatnonzero(~np.isnan(today[0]) & (shows | (meters.detected_at > 0) | (meters.running_days > 0)))
            is_floor = (meters.running_days > 0) & (meters.excess == 0) & (meters.steady_days > 0)
            columns = [np.full(len(shown), end), sectors[shown], sensors.take(shown), today[0, shown]]
            limits = pa.array(np.where(is_floor, np.nan, limit)[shown], from_pandas=True)
            parts.append(pa.table([*columns, limits, shows[shown]], schema=_EVIDENCE))
            close(~np.isnan(today[0]) & ~shows & (meters.detected_at > 0))
        gone = np.zeros(len(sensors), dtype=bool)
        for row in np.flatnonzero(meters.detected_at):
            gone[row] = self.retired.get(sensors[row].as_py(), until) < until
        close(gone)
        packing.clear({"meter": meters}, gone)
        still_open = np.flatnonzero(meters.detected_at).tolist()
        alerts += [self._alert(meters, row, sensors, sectors, False) for row in still_open]
        kept = {"sensor": sensors, "sector": pa.array(sectors, pa.string()), **packing.pack({"meter": meters})}
        return Detection(pa.table(kept), pa.concat_tables(parts), alerts)

    def _alert(self, meters: _Meters, row: int, sensors: pa.Array, sectors: np.ndarray, ended: bool) -> Alert:
        flow, usual, days = (round(float(each[row]), 9) for each in (meters.flow, meters.usual, meters.steady_days))
        if not days:
            why = evidence("health_customer_overuse", litres=24_000 * (usual + flow), usual=24_000 * usual)
            confidence = 0.8 * flow / (flow + usual + _LEAST_EXCESS_M3H)
        else:
            is_new = meters.has_rested[row] and meters.usual_floor[row] < _LEAST_LEAK_M3H
            phrases = (
                "health_customer_running",
                "health_customer_rested" if is_new else "health_customer_never_rested",
            )
            why = evidence(*phrases, days=int(days), litres=1000 * flow)
            confidence = (1 if is_new else 0.5) * days / (days + 1)
        times = int(meters.started_at[row]), int(meters.detected_at[row]), int(meters.shown_at[row]) if ended else None
        volume, sensor = float(meters.volume[row]), sensors[row].as_py()
        return Alert(self.name, "customer_leak", sectors[row], sensor, *times, flow, volume, confidence, why)


def _observe(meters: _Meters, today: Floats, start: Instant, end: Instant) -> tuple[Floats, Flags]:
    """Take one day. Return each meter's limit of overuse, and whether it shows a leak."""
    mean, least, covered, longest = today
    hours = covered * SECOND / HOUR
    meters.follow_floor(least, (hours >= 21) & (longest * SECOND <= 2.1 * HOUR), start, end)
    limit = meters.follow_use(np.where(hours >= 12, mean, np.nan), end)
    is_running = meters.is_running
    shows = ~np.isnan(mean) & (is_running | (meters.excess > 0))
    # What a dial that is read once a day shows was drawn before this day began.
    drawn_since = np.where(longest * SECOND >= 20 * HOUR, start - np.nan_to_num(covered - 12 * 3600) * SECOND, start)
    new = shows & (meters.detected_at == 0)
    onset = np.maximum(np.where(is_running, meters.running_since, drawn_since.astype(np.int64)), meters.shown_at)
    meters.started_at[new], meters.detected_at[new] = onset[new], end
    meters.volume[new] = (is_running * meters.floor * (start - onset) / HOUR)[new]
    meters.flow[shows] = np.where(is_running, meters.floor, meters.excess)[shows]
    meters.steady_days[shows] = (is_running * meters.running_days)[shows]
    meters.volume[shows] += (meters.flow * hours)[shows]
    meters.shown_at[shows] = end
    return limit, shows
