"""Sectors and sensors. A name comes last in each address, since it may hold a slash."""

from datetime import date
from typing import Annotated

from fastapi import APIRouter, Depends, Query

from waves.balance.statement import By
from waves.console.charts import Chart
from waves.console.network.balance import SectorBalance, balance_chart, may_read_meters, sector_balance
from waves.console.network.lists import PAGE_SIZE, SectorList, SensorList, list_sectors, list_sensors
from waves.console.network.plots import SectorTopic, SensorTopic, sector_chart, sensor_chart
from waves.console.network.states import SectorState, SensorState
from waves.console.network.subjects import SectorDetail, SensorDetail, sector_detail, sensor_detail
from waves.console.network.view import View
from waves.server.protocol import Refused
from waves.server.views import NEEDS_CUSTOMERS, Network
from waves.timeline import ALWAYS, FOREVER, SECOND, Span

router = APIRouter(tags=["network"])

Search = Annotated[str, Query(max_length=200, description="Part of a name, whatever its case, spaces or accents.")]
Page = Annotated[int, Query(ge=1, le=1_000_000)]
First = Annotated[date | None, Query(alias="from", description="The first local day.")]
Last = Annotated[date | None, Query(alias="to", description="The last local day.")]
ReadMeters = Annotated[bool, Query(description="Add up customers' meters and counters, which may take a while.")]
_Size = Annotated[int, Query(ge=1, le=1000)]
_Seconds = Annotated[int | None, Query(ge=0, le=2**33, description="Seconds since 1970.")]


async def _period(since: _Seconds = None, until: _Seconds = None) -> Span:
    return Span(ALWAYS if since is None else since * SECOND, FOREVER if until is None else until * SECOND)


_Period = Annotated[Span, Depends(_period)]


@router.get("/sectors")
def sectors(
    network: Network, q: Search = "", state: SectorState | None = None, page: Page = 1, size: _Size = PAGE_SIZE
) -> SectorList:
    """List the sectors, those that lose the most first."""
    with network.whole() as view:
        return list_sectors(view, q, state, page, size)


@router.get("/sectors/{name:path}")
def sector(network: Network, name: str) -> SectorDetail:
    """Give a sector's state, sensors, exclusions and latest alerts."""
    with network.of_sector(name) as view:
        return sector_detail(view, name)


@router.get("/sensors")
def sensors(
    network: Network, q: Search = "", state: SensorState | None = None, page: Page = 1, size: _Size = PAGE_SIZE
) -> SensorList:
    """List the sensors with their health, the worst first."""
    with network.whole() as view:
        return list_sensors(view, q, state, page, size)


@router.get("/sensors/{name:path}")
def sensor(network: Network, name: str) -> SensorDetail:
    """Give a sensor's health, devices, exclusions and latest alerts."""
    with network.of_sensor(name) as (view, sensor):
        return sensor_detail(view, sensor)


@router.get("/charts/sectors/{name:path}")
def chart_of_sector(network: Network, name: str, period: _Period, of: SectorTopic = "inflow") -> Chart:
    """Chart a sector by day, or its inflow by hour for a period of up to six weeks."""
    with network.of_sector(name) as view:
        return sector_chart(view, name, of, period)


@router.get("/charts/sensors/{name:path}")
def chart_of_sensor(network: Network, name: str, period: _Period, of: SensorTopic = "values") -> Chart:
    """Chart a sensor by day, by hour for up to six weeks, or by reading for up to five days."""
    with network.of_sensor(name) as (view, sensor):
        return sensor_chart(view, sensor, of, period)


@router.get("/charts/balances/{name:path}")
def chart_of_balance(network: Network, name: str, read_meters: ReadMeters = False) -> Chart:
    """Chart a sector's water supplied, consumed and lost, by month or past two years by quarter."""
    with network.of_sector(name) as view:
        return balance_chart(view, name, allowed_to_read(view, name, read_meters))


@router.get("/balances/{name:path}")
def balance(
    network: Network,
    name: str,
    by: By = "year",
    first: First = None,
    last: Last = None,
    read_meters: ReadMeters = False,
) -> SectorBalance:
    """Give a sector's IWA water balance, period by period."""
    with network.of_sector(name) as view:
        return sector_balance(view, name, by, view.days(first, last), allowed_to_read(view, name, read_meters))


def allowed_to_read(view: View, sector: str, read_meters: bool) -> bool:
    if read_meters and not may_read_meters(view, sector):
        raise Refused(403, NEEDS_CUSTOMERS)
    return read_meters
