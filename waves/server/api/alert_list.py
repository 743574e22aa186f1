"""The list of alerts, and its exports."""

from typing import Annotated, Literal

from fastapi import APIRouter, Query, Response
from fastapi.responses import StreamingResponse

from waves import clock
from waves.access.rights import Person
from waves.console.exports import features_of, table_of
from waves.console.search import Filters, Found, Search, find, page_of
from waves.server.attachments import XLSX
from waves.server.guard import Viewer, require_customers
from waves.server.screen import Say
from waves.server.state import State
from waves.site import Site

router = APIRouter(tags=["alerts"])

_MEDIA_TYPES = {
    "csv": "text/csv",
    "xlsx": XLSX,
    "geojson": "application/geo+json",
}


@router.get("/alerts")
def list_alerts(search: Annotated[Search, Query()], served: State, person: Viewer, say: Say) -> Found:
    """The alerts that pass every filter, a page at a time."""
    _check(served.site, person, search)
    return page_of(served.site, served.boards, person, search, say)


@router.get(
    "/alerts.{format}",
    response_class=Response,
    responses={200: {"content": {name: {} for name in _MEDIA_TYPES.values()}}},
)
def export_alerts(
    format: Literal["csv", "xlsx", "geojson"],
    filters: Annotated[Filters, Query()],
    served: State,
    person: Viewer,
    say: Say,
) -> Response:
    """All the alerts that pass every filter, as a file. The header `X-Hidden` counts those that you may not see."""
    site = served.site
    _check(site, person, filters)
    cases, hidden = find(site, served.boards, person, filters, say)
    name = f"alerts-{site.calendar.day_of(clock.now())}.{format}"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "X-Hidden": str(hidden)}
    if format == "geojson":
        return StreamingResponse(features_of(site, cases, say), headers=headers, media_type=_MEDIA_TYPES[format])
    return Response(table_of(site, cases, say, format), headers=headers, media_type=_MEDIA_TYPES[format])


def _check(site: Site, person: Person, filters: Filters) -> None:
    require_customers(person, site.is_customer(filters.sensor or ""))
