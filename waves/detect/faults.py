"""Turns sensors' symptoms into alerts, and says in which hours a sensor is in doubt."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode

from waves.arrays import Flags
from waves.detect import packing
from waves.detect.checks import UNITS
from waves.detect.drift import Drift
from waves.detect.protocol import Detection
from waves.detect.roster import Network, Roster
from waves.detect.spells import DIP, FROZEN, REVERSED, SILENT, SYMPTOMS, ZERO, Spells
from waves.detect.symptoms import Hour, Past, Usual, examine
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import WAVES
from waves.results import END, Alert, evidence
from waves.site import Site
from waves.timeline import HOUR, TIMESTAMP, Instant, Span

_CAUSES = (*SYMPTOMS, "gain", "offset")
_GAIN, _OFFSET = len(SYMPTOMS), len(SYMPTOMS) + 1
_SOUND_FOR = 12 * HOUR
_PROPERTIES = ("goodCount", "suspectCount", "usableCount", "mean", "minimum", "maximum")


@dataclass(frozen=True)
class FaultDetector:
    """Its evidence has the column `doubted`, by which a detector of losses sets a sensor aside."""

    roster: Roster
    name: str = "faults"
    state_format: int = 1

    @classmethod
    def of(cls, site: Site, name: str = "faults") -> "FaultDetector":
        return cls(Roster(site), name)

    @property
    def reads(self) -> Mapping[str, tuple[NamedNode, pa.DataType]]:
        figures = {name: (WAVES[each], pa.float64()) for name, each in zip(Hour._fields, _PROPERTIES, strict=True)}
        return {"sensor": (WAVES.sensor, pa.string()), **figures}

    def step(self, state: pa.Table | None, events: pa.Table, until: Instant) -> Detection:
        site, sensors = self.roster.site, _Sensors(self, state)
        rows = pc.index_in(Identifiers(site.name).names("sensor", events["sensor"]), sensors.names)
        events, rows = events.filter(rows.is_valid()), rows.drop_null().to_numpy()
        ends, hours = np.unique(events[END].cast(pa.int64()).to_numpy(), return_inverse=True)
        figures = np.full((len(ends), len(Hour._fields), len(sensors.names)), np.nan)
        for column, name in enumerate(Hour._fields):
            figures[hours, column, rows] = events[name].to_numpy()
        figures[np.isinf(figures)] = np.nan
        counts = np.nan_to_num(figures[:, :3])

        doubted, breached = np.zeros((2, len(ends), len(sensors.names)), dtype=bool)
        for number, end in enumerate(ends.tolist()):
            network = self.roster.at(end - HOUR)
            if network.has_unwatched:
                counts[number][:, ~network.watched], figures[number][:, ~network.watched] = 0, np.nan
            hour = Hour(*counts[number], *figures[number, 3:])
            doubted[number], breached[number] = sensors.observe(hour, network, end)
        if site.calendar.midnights(Span(until - 1, until)):
            sensors.retire(self.roster.at(until - 1))

        # A sensor with no usable reading is charted at what it read.
        values = np.where(np.isnan(figures[:, 3]), figures[:, 5], figures[:, 3])
        hours, rows = np.nonzero(~np.isnan(values) | doubted | breached)
        columns = {
            END: pa.array(ends[hours], TIMESTAMP),
            "sector": pa.nulls(len(rows), pa.string()),
            "sensor": sensors.names.take(rows),
            "value": pa.array(values[hours, rows], from_pandas=True),
            "limit": pa.nulls(len(rows), pa.float64()),
            "breached": breached[hours, rows],
            "doubted": doubted[hours, rows],
        }
        return Detection(sensors.state(), pa.table(columns), sensors.alerts())


class _Cases:
    """Each sensor's open alert, if it has one."""

    def __init__(self, size: int) -> None:
        self.started_at = np.zeros(size, dtype=np.int64)
        self.detected_at = np.zeros(size, dtype=np.int64)
        self.shown_at = np.zeros(size, dtype=np.int64)
        self.cause = np.zeros(size, dtype=np.int64)
        self.cause_at = np.zeros(size, dtype=np.int64)
        self.reading = np.zeros(size)
        self.ended_at = np.zeros(size, dtype=np.int64)
        """Of the one before."""
        self.was_doubted = np.zeros(size, dtype=bool)


class _Sensors:
    """The detector's state for all sensors, unpacked for the length of one step."""

    def __init__(self, detector: FaultDetector, state: pa.Table | None) -> None:
        self._filter, self._roster = detector.name, detector.roster
        self.names = pa.array(detector.roster.rows, pa.string())
        size = len(self.names)
        self._past, self._usual, self._spells = Past(size), Usual(size), Spells(size)
        self._drift, self._cases = Drift(size), _Cases(size)
        self._parts = {"past": self._past, "usual": self._usual, "spells": self._spells}
        self._parts |= {"drift": self._drift, "cases": self._cases}
        self._ended: list[Alert] = []
        if state:
            rows = pc.index_in(state["sensor"], self.names)
            state = state.filter(rows.is_valid()) if rows.null_count else state
            packing.unpack(self._parts, state, rows.drop_null().to_numpy())

    def state(self) -> pa.Table:
        return pa.table({"sensor": self.names, **packing.pack(self._parts)})

    def alerts(self) -> list[Alert]:
        return self._ended + [self._alert(row) for row in np.flatnonzero(self._cases.detected_at).tolist()]

    def retire(self, network: Network) -> None:
        """One that is excluded or out of service is learnt anew when it is back."""
        if network.has_unwatched and (gone := ~network.watched & (self._past.heard_at > 0)).any():
            self._close(gone & (self._cases.detected_at > 0))
            packing.clear(self._parts, gone)

    def observe(self, hour: Hour, network: Network, end: Instant) -> tuple[Flags, Flags]:
        """Return the sensors that are in doubt, and those that are faulty."""
        spells, drift, cases, calendar = self._spells, self._drift, self._cases, self._roster.site.calendar
        self.retire(network)
        local, last = calendar.local(end - HOUR), int(self._past.heard_at.max())
        if not (hour.usable.any() or hour.suspect.any()):
            return np.zeros_like(network.watched), np.zeros_like(network.watched)
        # A day is closed by the first hour of the next, which alone can tell that none of its own is still to come.
        if last and last <= calendar.midnight(local.date()) + HOUR - 1:
            drift.close_day(self._usual.today, network, end - HOUR)
            self._usual.close_day(drift.suspect_days == 0)
            spells.fade()
        symptoms = examine(hour, self._past, self._usual, spells, network, local.hour, end)
        in_doubt = np.asarray(symptoms.any(axis=1))
        # The hour in which a fault ends still holds some of it.
        doubted = in_doubt | cases.was_doubted | (drift.suspect_days > 0)
        # One repeated reading is most often chance.
        cases.was_doubted[:] = in_doubt & (spells.hours[:, FROZEN] != 1)
        faulty = spells.faulty.any(axis=1) | drift.faulty
        if faulty.any():
            self._follow(np.flatnonzero(faulty), network, end)
        if (is_open := cases.detected_at > 0).any():
            symptoms[:, DIP] = False
            cases.shown_at[is_open & (faulty | symptoms.any(axis=1))] = end
            self._close(is_open & (self._past.heard_at - cases.shown_at >= _SOUND_FOR))
        return doubted, faulty

    def _follow(self, rows: np.ndarray, network: Network, end: Instant) -> None:
        spells, drift, cases, past = self._spells, self._drift, self._cases, self._past
        symptom, has_symptom = spells.faulty[rows].argmax(axis=1), spells.faulty[rows].any(axis=1)
        since = np.where(symptom == SILENT, past.heard_at[rows], spells.since[rows, symptom])
        cases.cause[rows] = np.where(has_symptom, symptom, np.where(network.is_pressure[rows], _OFFSET, _GAIN))
        cases.cause_at[rows] = np.where(has_symptom, since, drift.agreed_at[rows])
        farthest = np.where(np.abs(past.low[rows]) > np.abs(past.high[rows]), past.low[rows], past.high[rows])
        # A reversed pump's meter rests at zero too.
        farthest = np.where((symptom == REVERSED) & (spells.hours[rows, ZERO] > 0), cases.reading[rows], farthest)
        cases.reading[rows] = np.where(has_symptom, farthest, drift.change[rows])
        new = rows[cases.detected_at[rows] == 0]
        cases.started_at[new], cases.detected_at[new] = np.maximum(cases.cause_at[new], cases.ended_at[new]), end

    def _close(self, sensors: Flags) -> None:
        cases = self._cases
        self._ended += [self._alert(row, int(cases.shown_at[row])) for row in np.flatnonzero(sensors).tolist()]
        cases.ended_at[sensors], cases.detected_at[sensors] = cases.shown_at[sensors], 0

    def _alert(self, row: int, ended_at: Instant | None = None) -> Alert:
        cases, name = self._cases, self.names[row].as_py()
        started_at, detected_at, since = (
            int(each[row]) for each in (cases.started_at, cases.detected_at, cases.cause_at)
        )
        entry, is_boundary = self._roster.entry(name, detected_at - HOUR), name in self._roster.on_boundaries
        cause, reading = _CAUSES[cases.cause[row]], round(float(cases.reading[row]), 9)
        phrases = [f"health_fault_{cause}", *(["health_fault_sets_aside"] if is_boundary and ended_at is None else [])]
        why = evidence(
            *phrases,
            since_at=since,
            hours=(int(cases.shown_at[row]) - since) // HOUR,
            reading=100 * reading if cause == "gain" else reading,
            usual=round(float(self._usual.peak[row]), 9),
            unit=UNITS[entry.observes],
        )
        return Alert(self._filter, "sensor_fault", entry.sector, name, started_at, detected_at, ended_at, evidence=why)
