"""A sector's water balance, from the rollup and the ledger. Only customers' meters and counters need their readings."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import date
from pathlib import Path

import numpy as np

from waves.balance import LINES, Balance
from waves.balance.figures import Daily, Range
from waves.balance.ledger import Entry, ledger_path, read_ledger
from waves.balance.measured import Measured, measure
from waves.balance.statement import By, balances_of
from waves.console.charts import Chart
from waves.console.described import Described
from waves.console.latest import latest
from waves.console.network.plots import chart_of
from waves.console.network.view import View
from waves.errors import InputError
from waves.files import stamp_of
from waves.lake.store import read_lake_with
from waves.site import Site
from waves.timeline import HOUR, SECOND

_LEAST_COVERAGE = 0.9
_DAYS_BY_MONTH = 731
_CHARTED = ("supplied", "authorised", "losses")


class Amount(Described):
    value: float | None
    unit: str
    coverage: float
    notes: list[str]
    """What to supply if it is unknown, and otherwise why to doubt it."""


class BalancePeriod(Described):
    first: date
    last: date
    figures: dict[str, Amount]


class SectorBalance(Described):
    periods: list[BalancePeriod]
    """Empty if an outlet is a counter or a customer's meter, unless the meters were read."""
    has_meters_to_read: bool
    """With `read_meters`, the readings of its customers' meters and of its outlets' counters are added up."""
    may_read_meters: bool
    mistake: str | None
    """Why the ledger was left out."""


def sector_balance(view: View, name: str, by: By, days: Range | None, read_meters: bool = False) -> SectorBalance:
    periods = [
        BalancePeriod(
            first=each.first,
            last=each.last,
            figures={
                line: Amount(value=figure.value, unit=LINES[line][1], coverage=figure.coverage, notes=[*figure.notes])
                for line, figure in each.figures.items()
            },
        )
        for each in _balances(view, name, by, days, read_meters)
    ]
    meters, ledger = _meters_to_read(view, name), ledger_of(view.site)
    return SectorBalance(
        periods=periods,
        has_meters_to_read=bool(meters),
        may_read_meters=may_read_meters(view, name),
        mistake=ledger if isinstance(ledger, str) else None,
    )


def balance_chart(view: View, name: str, read_meters: bool) -> Chart:
    """In cubic metres a day, so that short periods and parts of periods compare."""
    days = view.days()
    periods = _balances(
        view, name, "quarter" if days and len(days.days) > _DAYS_BY_MONTH else "month", days, read_meters
    )
    lines = {line: [_a_day(each, line) for each in periods] for line in _CHARTED}
    times = [view.site.calendar.midnight(each.first) / SECOND for each in periods]
    known = {line: values for line, values in lines.items() if any(value is not None for value in values)}
    return chart_of(view, view.say("network_m3_a_day"), times, known, [])


def may_read_meters(view: View, name: str) -> bool:
    """The sum of a few customers' meters tells of each."""
    return all(map(view.may_see, _meters_to_read(view, name)))


def ledger_of(site: Site) -> Mapping[str | None, Sequence[Entry]] | str:
    """Its rows by sector, or its mistake. Cheap until the file changes."""
    try:
        path = ledger_path(site)
    except InputError as error:
        return str(error.within("balance.csv"))
    return _ledger(site, path, path and stamp_of(path))


@latest
def _ledger(site: Site, path: Path | None, _stamp: object) -> Mapping[str | None, Sequence[Entry]] | str:
    rows = defaultdict(list)
    try:
        for entry in read_ledger(site, path) if path and site.sectors else ():
            rows[entry.sector].append(entry)
    except InputError as error:
        return str(error.within(path.name if path else ""))
    return dict(rows)


def _a_day(balance: Balance, line: str) -> float | None:
    volume = balance.figures[line].value
    return None if volume is None else volume / ((balance.last - balance.first).days + 1)


def _meters_to_read(view: View, name: str) -> list[str]:
    entries = {sensor: view.roster.sensors[sensor][-1].entry for sensor in view.roster.sensors_of[name]}
    drawn = (sensor for sensor, each in entries.items() if each.customer and each.observes in ("flow", "volume"))
    counted = (sensor for sensor in _outlets(view, name) if entries[sensor].observes == "volume")
    return [*drawn, *counted]


def _outlets(view: View, name: str) -> set[str]:
    return {meter for each in view.roster.sectors[name] for meter in each.entry.outlets}


def _balances(view: View, name: str, by: By, days: Range | None, read_meters: bool) -> list[Balance]:
    site, outlets, meters = view.site, _outlets(view, name), _meters_to_read(view, name)
    if days is None or (outlets.intersection(meters) and not read_meters):
        return []
    measured = _read(site, name, days, view.edition) if meters and read_meters else _summed(view, name, days, outlets)
    ledger = ledger_of(site)
    entries = [] if isinstance(ledger, str) else [*ledger.get(name, ()), *ledger.get(None, ())]
    # Each period goes through all the site's sectors, and only those that share an outlet bear on this one.
    near = {name, *(sector for meter in outlets for sector in view.roster.sectors_of[meter])}
    part = site.settings.model_copy(update={"sectors": {each: site.settings.sectors[each] for each in near}})
    return balances_of(replace(site, settings=part), days, by, [name], measured, entries, _LEAST_COVERAGE)


@latest
def _read(site: Site, name: str, days: Range, _edition: object) -> Measured:
    return read_lake_with(site, lambda lake: measure(lake, days, [each for each in site.sectors if each.id == name]))


def _summed(view: View, name: str, days: Range, outlets: set[str]) -> Measured:
    hours = np.diff(days.midnights) / HOUR

    def daily(flows_and_coverages: list[tuple[float | None, float]]) -> Daily:
        flows, coverages = np.array(flows_and_coverages, np.float64).T
        return Daily(flows * hours, coverages)

    inflow = daily(
        [(row.mean_inflow_m3h, row.coverage) for row in view.rollup.sector_days(name, days.first, days.last)]
    )
    passed = {
        meter: daily([(row.mean, row.coverage) for row in view.rollup.sensor_days(meter, days.first, days.last)])
        for meter in outlets
    }
    return Measured({name: inflow}, passed, {}, {})
