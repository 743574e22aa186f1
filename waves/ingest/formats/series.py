"""Completes the records of one list with what their parents say, and sends each to its sheet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice

from waves.ingest.formats.grid import Grid, Record, RecordSheet
from waves.ingest.formats.keys import (
    LONGEST_KEY,
    has,
    has_value,
    is_number,
    is_stamp,
    is_wrapper,
    kind_of,
    name_of,
    names_sensor,
    put,
    role_in,
    time_fields,
    words_in,
)
from waves.ingest.formats.tree import Entry
from waves.site.units import is_unit

_LABELS, _WAITING, _PLANS = 12, 100, 1_000
_STATISTICS = {"mean", "avg", "average", "moyenne", "result", "amount", "consumption", "consommation"}


@dataclass(frozen=True)
class Context:
    """What the objects around a record say of it."""

    key: str = ""
    time: Mapping[str, object] = field(default_factory=dict)
    """With the quality that came with it. A wrapper's own "status" says nothing of a reading."""
    shared: Mapping[str, object] = field(default_factory=dict)
    """The unit, the time zone and the quality."""
    labels: Sequence[tuple[str, object]] = ()
    """Any may be the sensor, the nearest first. Only the site can tell which, so each becomes a column."""
    units: Mapping[str, object] = field(default_factory=dict)
    columns: Sequence[str] = ()
    times: Entry | None = None

    def under(self, key: str) -> "Context":
        if not key or len(key) > LONGEST_KEY:
            return self
        return replace(self, key=key, labels=self.labels if is_wrapper(key) else [("", key), *self.labels[:_LABELS]])

    def given(self, fields: Mapping[str, object]) -> "Context":
        fields = {name: value for name, value in fields.items() if value is not None and len(str(value)) < LONGEST_KEY}
        time, shared, labels = time_fields(fields), dict(self.shared), []
        for name, value in fields.items():
            kind, words = kind_of(name), words_in(name)
            if kind == "unit" or (role_in(name) == "unit" and "unit" not in fields and is_unit(str(value))):
                shared["unit"] = value
            elif kind == "zone" and words - {"offset"}:
                shared["timezone"] = value
            elif kind == "quality" and words & {"quality", "qualite"}:
                shared["quality"] = value
            elif kind == "quality" and time:
                time[name] = value
            elif kind == "sensor" or (isinstance(value, str) and not is_number(value) and not is_stamp(value)):
                labels.append((name, value))
        labels.sort(key=lambda label: kind_of(label[0]) != "sensor")
        if time and not any(map(is_stamp, time.values())):
            time = _dated(time, self.time)
        return replace(self, time=time or self.time, shared=shared, labels=[*labels[:_LABELS], *self.labels[:_LABELS]])


@dataclass(frozen=True)
class Plan:
    """For all the records of a list that have the same keys."""

    names: list[str]
    inherited: Record
    shape: tuple[str, ...]
    """It starts with "time" if the records have one."""
    is_whole: bool
    is_dated: bool
    """By a time of its own."""


class Series:
    def __init__(self, grid: Grid, context: Context) -> None:
        self.context, self._grid = context, grid
        self.is_dated = False
        self._plans: dict[tuple[str, ...], Plan] = {}
        self._sheet: RecordSheet | None = None
        self._waiting: list[tuple[int, Record | str]] = []
        self._doubtful: tuple[str, ...] = ()

    def add(self, line: int, keys: tuple[str, ...], values: Sequence[object]) -> None:
        if not any(values) and 0 not in values:
            return
        plan = self.plan(keys, values)
        record = dict(zip(plan.names, values, strict=True))
        for name, value in plan.inherited.items():
            if record.get(name) is None:
                record[name] = value
        if self.context.units and record.get("unit") is None:
            self._add_units(record)
        if plan.is_whole:
            self.sheet(plan.shape, line)
        else:
            self._doubtful = max(self._doubtful, plan.shape, key=len)
        self._send(line, record)

    def set_aside(self, line: int, cause: str) -> None:
        self._send(line, cause)

    def close(self) -> None:
        if self._waiting:
            self.sheet(self._doubtful, self._waiting[0][0])

    def sheet(self, shape: tuple[str, ...], line: int) -> RecordSheet:
        self._sheet = self._grid.sheet(shape, self.context.key or "records", line)
        waiting, self._waiting = self._waiting, []
        for each in waiting:
            self._send(*each)
        return self._sheet

    def plan(self, keys: tuple[str, ...], values: Sequence[object]) -> Plan:
        if (plan := self._plans.get(keys)) is None:
            plan = _plan(keys, values, self.context)
            self.is_dated |= plan.is_dated
            if len(self._plans) < _PLANS:
                self._plans[keys] = plan
        return plan

    def _send(self, line: int, row: Record | str) -> None:
        """A record that lacks its time, sensor or value belongs with its neighbours, so the first ones wait."""
        if self._sheet is None:
            self._waiting.append((line, row))
            if len(self._waiting) > _WAITING:
                self.close()
        elif isinstance(row, str):
            self._grid.set_aside(self._sheet, line, row)
        else:
            self._grid.add(self._sheet, line, row)

    def _add_units(self, record: Record) -> None:
        units, is_long = self.context.units, has_value(record)
        for name, value in list(record.items()):
            kind = kind_of(name)
            if name in units and kind == "value":
                record["unit"] = units[name]
            elif name in units and kind is None:
                record.setdefault(f"{name} unit", units[name])
            elif is_long and kind in ("sensor", None) and str(value) in units:
                record["unit"] = units[str(value)]


def _plan(keys: tuple[str, ...], values: Sequence[object], context: Context) -> Plan:
    own: Record = {}
    for key, value in zip(keys, values, strict=True):
        # A record with "time" and "start" has one time, not two of the same name.
        name = name_of(key, value)
        put(own, key if name != key and name in keys else name, value)
    if not has_value(own) and len(found := [name for name in own if name.lower() in _STATISTICS]) == 1:
        own = {"value" if name in found else name: value for name, value in own.items()}
    time, is_long = time_fields(own), has_value(own)
    is_dated = any(map(is_stamp, time.values()))
    inherited = {name: value for name, value in context.shared.items() if name in own or not has(_kind(name), own)}
    # A list of sensors under a dated wrapper is not a list of readings.
    if not is_dated and (is_long or time or not has("sensor", own)):
        inherited |= {name: value for name, value in _dated(time, context.time).items() if name not in own}
    if not any(map(names_sensor, own)) and (is_long or any(names_sensor(name) for name, _ in context.labels)):
        inherited |= _labels(own, context)

    names = [*own, *inherited]
    times = list(time_fields({**inherited, **own}))
    sensors = [name for name in names if kind_of(name) == "sensor"]
    is_wide = not sensors and not is_long and len(own) > len(time)
    measured = [name for name in own if kind_of(name) == "value" and name != "index"]
    shape = ("time" if times else "", *times[:1], *sensors[:1], *(measured if sensors else ()))
    return Plan(list(own), inherited, shape, bool(times) and (is_wide or (is_long and has("sensor", own))), is_dated)


def _kind(name: str) -> str:
    return kind_of(name) or name


def _dated(own: Mapping[str, object], outer: Mapping[str, object]) -> Record:
    """A parent gives the whole time, or the date to a child that has the hour."""
    if not own:
        return dict(outer)
    dates = [value for value in outer.values() if is_stamp(value)]
    is_hour = all(value is not None and len(str(value)) < 16 and str(value)[:1].isdigit() for value in own.values())
    return {**own, "day" if "date" in own else "date": dates[0]} if dates and is_hour else dict(own)


def _labels(own: Record, context: Context) -> Record:
    ranked = sorted(context.labels, key=lambda each: (not names_sensor(each[0]), kind_of(each[0]) != "sensor"))
    fields = dict(own)
    for name, value in ranked:
        is_first = not has("sensor", fields) and (not name or kind_of(name) == "sensor")
        is_plain = name and name not in fields and (role_in(name) is None or kind_of(name) == "sensor")
        # Any other name could give the column a role.
        put(
            fields,
            "sensor" if is_first or (names_sensor(name) and "sensor" not in fields) else name if is_plain else "label",
            value,
        )
    return dict(islice(fields.items(), len(own), None))
