"""The charts of a sector or a sensor: days for the whole history, and hours or readings for a shorter period."""

from collections.abc import Mapping, Sequence
from datetime import timedelta
from typing import Literal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.balance.figures import Range
from waves.console.charts import Band, Chart, Line
from waves.console.network.bands import sector_bands, sensor_bands
from waves.console.network.detail import sector_hours, sensor_hours, sensor_readings
from waves.console.network.series import MOST_DAYS
from waves.console.network.view import View
from waves.detect.checks import UNITS
from waves.timeline import ONE_DAY, SECOND, Span

SectorTopic = Literal["inflow", "night", "coverage"]
SensorTopic = Literal["values", "coverage"]
Values = Sequence[float | None]
Lines = Mapping[str, Values]
"""By the name of each line's phrase."""

_DAYS_OF_HOURS, _DAYS_OF_READINGS = 42, 5
_MOST_POINTS = 30_000
_ROLES: Mapping[str, Literal["reference", "limit", "other"]] = {
    **dict.fromkeys(("expected", "low", "high"), "reference"),
    **dict.fromkeys(("suspect", "authorised", "losses"), "other"),
    "night_use": "limit",
}


def sector_chart(view: View, name: str, topic: SectorTopic, period: Span) -> Chart:
    unit = "%" if topic == "coverage" else UNITS["flow"]
    if not (days := _days_of(view, period)):
        return chart_of(view, unit, [], {}, [])
    bands = sector_bands(view, name, days.span, with_losses=topic != "coverage")
    if topic == "inflow" and _is_within(period, days, _DAYS_OF_HOURS):
        hours = sector_hours(view.site, name, days.span)
        if pc.count(hours["inflow_m3h"]).as_py():
            return _close_chart(view, unit, hours, {"hour_inflow": "inflow_m3h", "expected": "expected_m3h"}, bands)
    rows = view.rollup.sector_days(name, days.first, days.last)
    lines: dict[str, Values]
    if topic == "inflow":
        lines = {"day_inflow": [row.mean_inflow_m3h for row in rows]}
    elif topic == "night":
        lines = {"night": [row.night_flow_m3h for row in rows]}
        if (night_use := view.roster.sectors[name][-1].entry.night_use_m3h) is not None:
            lines["night_use"] = [night_use] * len(rows)
    else:
        lines = {"known_hours": [100 * row.coverage for row in rows]}
    return _daily_chart(view, unit, days, lines, bands, is_thinned=topic == "inflow")


def sensor_chart(view: View, name: str, topic: SensorTopic, period: Span) -> Chart:
    measure = view.roster.sensors[name][-1].entry.observes
    unit, is_customer = "%" if topic == "coverage" else UNITS[measure], name in view.site.customers
    if not (days := _days_of(view, period)) or (is_customer and topic == "coverage"):
        return chart_of(view, unit, [], {}, [])
    if is_customer:
        days = Range(days.calendar, max(days.first, days.last - timedelta(days=MOST_DAYS["reading"] - 1)), days.last)
    bands = sensor_bands(view, name, days.span)
    if topic == "values" and (is_customer or _is_within(period, days, _DAYS_OF_READINGS)):
        readings = sensor_readings(view.site, name, days.span)
        if is_customer or 0 < len(readings) <= _MOST_POINTS:
            return _readings_chart(view, unit, readings, bands)
    if topic == "values" and _is_within(period, days, _DAYS_OF_HOURS):
        hours = sensor_hours(view.site, name, days.span)
        hours = hours.append_column("total", pc.multiply(hours["mean"], hours["usable"]))
        columns = {"hour_total": "total"} if measure == "volume" else {"hour_mean": "mean"}
        return _close_chart(view, unit, hours, columns, bands, is_thinned=True)
    rows = view.rollup.sensor_days(name, days.first, days.last)
    lines: Lines
    if topic == "coverage":
        lines = {"usable_hours": [100 * row.coverage for row in rows]}
    elif measure == "volume":
        lines = {"day_total": [row.total for row in rows]}
    else:
        *_, mean, low, high = zip(*rows, strict=True)
        lines = {"day_mean": mean, "low": low, "high": high}
    return _daily_chart(view, unit, days, lines, bands, is_thinned=topic == "values")


def chart_of(
    view: View, unit: str, times: list[float], lines: Lines, bands: list[Band], is_thinned: bool = False
) -> Chart:
    drawn = [
        Line(label=view.say(f"network_line_{name}"), role=_ROLES.get(name, "measured"), values=[*values])
        for name, values in lines.items()
    ]
    zone = view.site.settings.timezone
    return Chart(unit=unit, timezone=zone, times=times, lines=drawn, bands=bands, is_thinned=is_thinned)


def _days_of(view: View, period: Span) -> Range | None:
    """With one more at the end, so that a line of days reaches the edge."""
    whole = view.days()
    if whole is None or not (seen := period & whole.span):
        return None
    return view.days(whole.calendar.day_of(seen.start), whole.calendar.day_of(seen.end - 1) + ONE_DAY)


def _is_within(period: Span, days: Range, most: int) -> bool:
    """The whole history is always in days, however short."""
    return period != Span() and len(days.days) <= most


def _daily_chart(view: View, unit: str, days: Range, lines: Lines, bands: list[Band], is_thinned: bool) -> Chart:
    """It runs to the end of its last day, so that a closer look can show that day's hours."""
    closed = {name: [*values, None] for name, values in lines.items()}
    return chart_of(view, unit, (days.midnights / SECOND).tolist(), closed, bands, is_thinned)


def _readings_chart(view: View, unit: str, readings: pa.Table, bands: list[Band]) -> Chart:
    stride = -(-len(readings) // _MOST_POINTS)
    readings = readings.take(np.arange(0, len(readings), stride or 1))
    is_suspect, nothing = pc.equal(readings["quality"], "suspect"), pa.scalar(None, pa.float64())
    readings = readings.append_column("reading", pc.if_else(is_suspect, nothing, readings["value"]))
    readings = readings.append_column("suspect", pc.if_else(is_suspect, readings["value"], nothing))
    lines = ["reading", "suspect"] if pc.any(is_suspect).as_py() else ["reading"]
    return _close_chart(view, unit, readings, {name: name for name in lines}, bands, is_thinned=stride > 1)


def _close_chart(
    view: View, unit: str, rows: pa.Table, columns: Mapping[str, str], bands: list[Band], is_thinned: bool = False
) -> Chart:
    """A line across a silence would pass for a measurement, so it is broken there."""
    times = rows["time"].cast(pa.int64()).to_numpy() / SECOND
    pauses = np.diff(times)
    usual = float(np.median(pauses)) if len(pauses) else 0
    breaks = np.flatnonzero(pauses > 1.5 * usual) + 1
    places = np.insert(np.arange(len(rows)), breaks, -1)
    order = pa.array(places, mask=places < 0)
    lines = {name: rows[column].take(order).to_pylist() for name, column in columns.items()}
    return chart_of(view, unit, np.insert(times, breaks, times[breaks - 1] + usual).tolist(), lines, bands, is_thinned)
