"""The figures of one sector or sensor as a table to download."""

from datetime import date, timedelta
from typing import Literal

import pyarrow as pa
import pyarrow.compute as pc

from waves.console.network.detail import sector_hours, sensor_hours, sensor_readings
from waves.console.network.view import View
from waves.errors import InputError
from waves.rollup import SectorDay, SensorDay
from waves.site.units import STORED_UNITS
from waves.timeline import FIRST_DAY, Span

SectorStep = Literal["day", "hour"]
SensorStep = Literal["day", "hour", "reading"]

MOST_DAYS = {"hour": 366, "reading": 92}


def sector_series(view: View, name: str, step: SectorStep, first: date | None, last: date | None) -> pa.Table:
    days = _days(view, step, first, last)
    if step == "hour":
        rows = sector_hours(view.site, name, _span(view, days))
    else:
        rows = _daily(days, SectorDay._fields, view.rollup.sector_days(name, days[0], days[-1]) if days else [])
    return rows.add_column(0, "sector", pa.repeat(name, len(rows)))


def sensor_series(view: View, name: str, step: SensorStep, first: date | None, last: date | None) -> pa.Table:
    if name in view.site.customers and step != "reading":
        raise InputError("a customer's meter has no summary of its hours or days. Ask for step=reading.")
    days, measure = _days(view, step, first, last), view.roster.sensors[name][-1].entry.observes
    if step == "day":
        rows = _daily(days, SensorDay._fields, view.rollup.sensor_days(name, days[0], days[-1]) if days else [])
    else:
        rows = (sensor_hours if step == "hour" else sensor_readings)(view.site, name, _span(view, days))
    if measure == "volume" and step != "reading":
        rows = rows.append_column(
            "total", pc.multiply(rows["mean"].cast(pa.float64()), rows["usable"].cast(pa.int64()))
        )
    unit = pa.repeat(STORED_UNITS[measure], len(rows))
    return rows.add_column(0, "sensor", pa.repeat(name, len(rows))).append_column("unit", unit)


def _days(view: View, step: str, first: date | None, last: date | None) -> list[date]:
    """Without a first day, as many as the step allows."""
    if first and last and last < first:
        raise InputError(f"the period ends on {last}, before it begins on {first}. Swap its dates.")
    days = whole.days if (whole := view.days(first, last)) else []
    most = MOST_DAYS.get(step, len(days))
    if first and len(days) > most:
        raise InputError(f"that is {len(days)} days, and the most by the {step} is {most}. Ask for them in parts.")
    return days[-most:]


def _span(view: View, days: list[date]) -> Span:
    return view.site.calendar.span(days[0], days[-1]) if days else view.site.calendar.span(FIRST_DAY - timedelta(1))


def _daily(days: list[date], names: tuple[str, ...], rows: list[SectorDay] | list[SensorDay]) -> pa.Table:
    figures = {name: [row[place] for row in rows] for place, name in enumerate(names)}
    return pa.table({"day": pa.array(days, pa.date32()), **figures})
