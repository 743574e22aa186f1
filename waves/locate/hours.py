"""Reads from the lake, hour by hour, the loggers' heads and what may explain them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.arrays import Flags, Floats, Integers
from waves.database import sql
from waves.lake import Days, Lake, Readings
from waves.locate.periods import Periods
from waves.rdf.identifiers import sensor_slug
from waves.results import END, EXCLUSIONS
from waves.site import Sector, Sensor
from waves.timeline import HOUR, Span

_METRES_A_BAR = 10.19716


@dataclass(frozen=True)
class Hours:
    """A row an hour, with NaN for what is unknown."""

    times: Integers
    during: Flags
    heads_m: Floats
    """By logger."""
    inflow_m3h: Floats
    """The sector's own net inflow, which includes the leak."""
    switches: Floats
    """The share of the hour for which each meter ran."""
    others: Floats
    """What the leak does not move at once: neighbours' inflows, exports, tank levels and earlier losses."""


def read_hours(lake: Lake, sectors: list[Sector], loggers: list[Sensor], periods: Periods) -> Hours:
    """`sectors` are the one of the loss, and then its neighbours."""
    parts = [_read(lake, sectors, loggers, periods, span) for span in (periods.before, periods.during)]
    times, heads, inflow, switches, others = (np.concatenate(each) for each in zip(*parts, strict=True))
    during = times >= periods.during.start
    kept = np.isfinite(inflow)
    for span in periods.spoilt:
        kept &= during | (times + HOUR <= span.start) | (times >= span.end)
    return Hours(times[kept], during[kept], heads[kept], inflow[kept], switches[kept], others[kept])


def _read(
    lake: Lake, sectors: list[Sector], loggers: list[Sensor], periods: Periods, span: Span
) -> tuple[Integers, Floats, Floats, Floats, Floats]:
    times = np.arange(span.start, span.end, HOUR, dtype=np.int64)
    names = list(dict.fromkeys([*(each.id for each in loggers), *(name for each in sectors for name in each.weights)]))
    mean, running, first_time, first_value = (dict(zip(names, each, strict=True)) for each in _grid(lake, names, span))
    tanks = list(dict.fromkeys(name for each in sectors for name in each.entry.tanks))
    meters = [name for name in names[len(loggers) :] if name not in tanks]
    rates = mean | {
        name: np.diff(first_value[name], append=np.nan) / np.diff(first_time[name], append=np.nan) * HOUR
        for name in tanks
    }
    inflows = [sum((weight * rates[name] for name, weight in each.weights.items()), 0.0 * times) for each in sectors]
    fed = {name for each in sectors for name in each.entry.inlets}
    exports = [name for name in sectors[0].entry.outlets if name not in fed]
    # A logger that was moved or swapped has another zero.
    heads = [
        np.where((times >= each.period.start) & (times < each.period.end), mean[each.id] * _METRES_A_BAR, np.nan)
        for each in loggers
    ]
    others = [*(times >= step for step in periods.steps), *(mean[name] for name in exports + tanks), *inflows[1:]]

    def table(columns: list[Any]) -> Floats:
        return np.array(columns, float).reshape(len(columns), len(times)).T

    return times, table(heads), np.array(inflows[0], float), table([running[name] for name in meters]), table(others)


def _grid(lake: Lake, names: list[str], span: Span) -> Floats:
    """The columns of `location/hours`, by sensor and hour. A sensor that a rule set aside meanwhile has none."""
    grid = np.full((4, len(names), max(span.end - span.start, 0) // HOUR), np.nan)
    if not span:
        return grid
    site = lake.site
    slugs = {each.id: sensor_slug(each, lake.numbers[each.id]) for each in site.sensors if each.id in set(names)}
    listed = pa.array([slugs[name] for name in names], pa.string())
    query, parameters = Readings(lake).cleaned(span)
    rows = lake.db.sql(
        f"WITH cleaned_readings AS ({query}) {sql('location/hours')}",
        params={**parameters, "sensors": listed.to_pylist()},
    ).to_arrow_table()
    places = pc.index_in(rows["sensor"], listed).to_numpy()
    for layer, column in zip(grid, ("mean", "running", "first_time", "first_value"), strict=True):
        layer[places, rows["hour"].to_numpy()] = rows[column].to_numpy()

    times = np.arange(span.start, span.end, HOUR)
    aside = [(slugs[each.id], each.period) for each in site.sensors if each.entry.excluded and each.id in slugs]
    calendar = site.calendar
    for part in Days(lake).results(EXCLUSIONS, span, [("sensor", "in", listed.to_pylist())]):
        # An exclusion is stamped at the end of each day on which it stands, the first being that of the fault.
        ends = part[END].cast(pa.int64()).to_pylist()
        days = (calendar.span(calendar.day_of(end - 1), calendar.day_of(end)) for end in ends)
        aside += zip(part["sensor"].to_pylist(), days, strict=True)
    for slug, period in aside:
        grid[:, listed.index(slug).as_py(), (times >= period.start) & (times < period.end)] = np.nan
    return grid
