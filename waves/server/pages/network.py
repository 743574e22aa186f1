"""The lists of sectors and sensors, and the page of each."""

from datetime import timedelta
from typing import Any, Literal

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from waves.balance import LINES
from waves.balance.statement import periods_of
from waves.console.entries import entries_on
from waves.console.maps import plan_of
from waves.console.network.balance import sector_balance
from waves.console.network.lists import list_sectors, list_sensors
from waves.console.network.series import MOST_DAYS
from waves.console.network.states import TONES, SectorState, SensorState
from waves.console.network.subjects import RECENT_DAYS, sector_detail, sensor_detail
from waves.console.outlines import outlines_of
from waves.detect.checks import UNITS
from waves.server.api.network import Page, ReadMeters, Search, allowed_to_read
from waves.server.screen import Screen
from waves.server.views import Network

router = APIRouter()

_PERIODS_SHOWN = 6
_SHARED: dict[str, Any] = {
    "tones": TONES,
    "units": UNITS | {"index": UNITS["volume"]},
    "most_days": MOST_DAYS,
    "lately": timedelta(days=RECENT_DAYS - 1),
}


@router.get("/sectors")
def sectors(
    screen: Screen, network: Network, q: Search = "", state: SectorState | None = None, page: Page = 1
) -> HTMLResponse:
    with network.whole() as view:
        listing, has_outlines = list_sectors(view, q, state, page), bool(outlines_of(view.site))
    has_map = has_outlines or plan_of(view.site) is not None
    return screen.render(
        "sectors.html", listing=listing, q=q, state=state, has_outlines=has_outlines, has_map=has_map, **_SHARED
    )


@router.get("/sensors")
def sensors(
    screen: Screen, network: Network, q: Search = "", state: SensorState | None = None, page: Page = 1
) -> HTMLResponse:
    with network.whole() as view:
        return screen.render("sensors.html", listing=list_sensors(view, q, state, page), q=q, state=state, **_SHARED)


@router.get("/sectors/{name:path}")
def sector(
    screen: Screen,
    network: Network,
    name: str,
    by: Literal["year", "quarter", "month"] = "year",
    read_meters: ReadMeters = False,
) -> HTMLResponse:
    with network.of_sector(name) as view:
        days = whole = view.days()
        if whole and not allowed_to_read(view, name, read_meters):
            days = view.days(periods_of(whole, by)[-_PERIODS_SHOWN:][0][0])
        balance = sector_balance(view, name, by, days, read_meters)
        return screen.render(
            "sector.html",
            sector=sector_detail(view, name),
            entries=entries_on(view.site, sector=name, works=view.boards.works),
            balance=balance,
            periods=balance.periods[-_PERIODS_SHOWN:][::-1],
            lines=LINES,
            by=by,
            read_meters=read_meters,
            **_SHARED,
        )


@router.get("/sensors/{name:path}")
def sensor(screen: Screen, network: Network, name: str) -> HTMLResponse:
    with network.of_sensor(name) as (view, own):
        entries = entries_on(view.site, sensor=own)
        return screen.render("sensor.html", sensor=sensor_detail(view, own), entries=entries, **_SHARED)
