"""A page of the sectors or of the sensors, those that most need a look first."""

from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from statistics import median
from typing import Literal

from pydantic import BaseModel

from waves.console.described import Described
from waves.console.network.roster import Role, search_key
from waves.console.network.states import Ranking, SectorState, SensorState, lost_m3h, sector_states, sensor_states
from waves.console.network.view import View
from waves.console.outlines import Area, outlines_of
from waves.report.sectors import FEWEST_NIGHTS, NIGHTS_SHOWN
from waves.rollup import SectorDay, SensorDay
from waves.site.units import STORED_UNITS, Measure

PAGE_SIZE = 20


class SectorRow(Described):
    name: str
    state: SectorState
    alerts_needing_action: int
    lost_m3h: float
    """By those alerts."""
    coverage: float
    mean_inflow_m3h: float | None
    night_flow_m3h: float | None
    usual_m3h: float | None
    """The median of the 27 nights before, under the same boundary."""


class SensorRow(Described):
    name: str
    state: SensorState
    measures: Measure
    unit: str
    """Of its figures, whatever that of its exports."""
    sectors: Mapping[str, Role]
    coverage: float | None
    """The share of the day's hours that usable readings stand for. Customers' meters have none."""
    suspect: int
    value: float | None
    """The day's mean, or for a volume its total."""


class Listing(Described):
    day: date | None
    """That the figures are of: the last that was run whole."""
    days_missing: int
    """How many later days should have been run by now."""
    total: int
    """That match, on all pages."""
    page: int
    pages: int


class SectorList(Listing):
    counts: Mapping[SectorState, int]
    """In the whole site."""
    sectors: list[SectorRow]


class SensorList(Listing):
    counts: Mapping[SensorState, int]
    hidden: int
    """Customers' meters, for which the reader lacks the right."""
    sensors: list[SensorRow]


class OutlinedSector(BaseModel):
    type: Literal["Feature"] = "Feature"
    id: str
    geometry: Area | None
    properties: SectorRow


class OutlinedSectors(BaseModel):
    type: Literal["FeatureCollection"] = "FeatureCollection"
    features: list[OutlinedSector]


def outlined_sectors(view: View) -> OutlinedSectors:
    outlines, ranking = outlines_of(view.site), sector_states(view)
    features = [
        OutlinedSector(id=name, geometry=outlines.get(name), properties=sector_row(view, ranking, name))
        for name in view.roster.sectors
    ]
    return OutlinedSectors(features=features)


def list_sectors(view: View, search: str, state: SectorState | None, page: int, size: int = PAGE_SIZE) -> SectorList:
    ranking = sector_states(view)
    names, listing = _paged(view, _matching(ranking.names.get(state, ()), view.roster.sector_keys, search), page, size)
    rows = [sector_row(view, ranking, name) for name in names]
    return SectorList(**vars(listing), counts=ranking.counts, sectors=rows)


def list_sensors(view: View, search: str, state: SensorState | None, page: int, size: int = PAGE_SIZE) -> SensorList:
    ranking = sensor_states(view)
    names, counts = ranking.names.get(state, ()), dict(ranking.counts)
    hidden = 0 if view.sees_customers else counts.pop("customer", 0)
    if state in (None, "customer"):
        # They rank last.
        names = names[: len(names) - hidden]
    names, listing = _paged(view, _matching(names, view.roster.sensor_keys, search), page, size)
    rows = [sensor_row(view, ranking, name) for name in names]
    return SensorList(**vars(listing), counts=counts, hidden=hidden, sensors=rows)


def sector_row(view: View, ranking: Ranking[SectorState], name: str) -> SectorRow:
    days, cases = [SectorDay()], ranking.cases.get(name, ())
    if view.day:
        first, span = view.day - timedelta(days=NIGHTS_SHOWN - 1), view.site.calendar.span(view.day)
        begins = max((each.period.start for each in view.roster.sectors[name] if each.period & span), default=0)
        days = view.rollup.sector_days(name, max(first, view.site.calendar.day_of(max(begins, 0))), view.day)
    earlier = [each.night_flow_m3h for each in days[:-1] if each.night_flow_m3h is not None]
    return SectorRow(
        name=name,
        state=ranking.states[name],
        alerts_needing_action=len(cases),
        lost_m3h=lost_m3h(cases),
        coverage=days[-1].coverage,
        mean_inflow_m3h=days[-1].mean_inflow_m3h,
        night_flow_m3h=days[-1].night_flow_m3h,
        usual_m3h=median(earlier) if len(earlier) >= FEWEST_NIGHTS else None,
    )


def sensor_row(view: View, ranking: Ranking[SensorState], name: str) -> SensorRow:
    entry, state = view.roster.sensors[name][-1].entry, ranking.states[name]
    (day,) = view.rollup.sensor_days(name, view.day, view.day) if view.day else [SensorDay()]
    return SensorRow(
        name=name,
        state=state,
        measures=entry.measures,
        unit=STORED_UNITS[entry.observes],
        sectors=view.roster.sectors_of[name],
        coverage=None if state in ("customer", "unassessed") else day.coverage,
        suspect=day.suspect,
        value=day.total if entry.observes == "volume" else day.mean,
    )


def _matching(names: Sequence[str], keys: Mapping[str, str], search: str) -> Sequence[str]:
    wanted = search_key(search)
    return [name for name in names if wanted in keys[name]] if wanted else names


def _paged(view: View, names: Sequence[str], page: int, size: int) -> tuple[Sequence[str], Listing]:
    pages = max(1, -(-len(names) // size))
    listing = Listing(day=view.day, days_missing=view.days_missing, total=len(names), page=page, pages=pages)
    return names[(page - 1) * size : page * size], listing
