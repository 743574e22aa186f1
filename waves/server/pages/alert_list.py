"""All alerts, filtered and paged."""

from typing import Annotated, get_args
from urllib.parse import urlencode

from fastapi import APIRouter, Query
from fastapi.responses import HTMLResponse

from waves.console.search import Kind, Search
from waves.server.api.alert_list import list_alerts
from waves.server.guard import Viewer
from waves.server.screen import Screen
from waves.server.state import State
from waves.serving.records import STATUSES

router = APIRouter()

# A longer list of suggestions would make the page grow with the network.
_MOST_SUGGESTED = 100


@router.get("/alerts")
def alerts(search: Annotated[Search, Query()], served: State, person: Viewer, screen: Screen) -> HTMLResponse:
    sectors = served.site.settings.sectors
    given = search.model_dump(mode="json", exclude_defaults=True, exclude={"offset", "limit"})
    return screen.render(
        "alerts.html",
        found=list_alerts(search, served, person, screen.say),
        search=search,
        given=given,
        query=urlencode(given),
        kinds=get_args(Kind),
        statuses=STATUSES,
        sectors=sectors if len(sectors) <= _MOST_SUGGESTED else (),
    )
