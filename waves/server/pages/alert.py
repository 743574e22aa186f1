"""The page of one alert."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from waves.console.maps import has_map
from waves.server.api.alert import Asked, latest_dossier, list_assignees
from waves.server.guard import Viewer
from waves.server.screen import Screen
from waves.server.state import State
from waves.serving.cost import cost_of_water
from waves.serving.words import LONGEST_NAME, LONGEST_NOTE, present_of

router = APIRouter()


@router.get("/alerts/{id}")
def alert_page(screen: Screen, served: State, person: Viewer, case: Asked) -> HTMLResponse:
    site = screen.site
    likely_repair = case.status.as_of if case.status.status == "repaired" else case.alert.ended_at
    return screen.render(
        "alert.html",
        alert=latest_dossier(served, person, case, screen.say),
        crews=list_assignees(served, person),
        has_map=has_map(site, case.alert.sector),
        days_left=served.rollup.days_left,
        cost=cost_of_water(site),
        likely_repair=site.calendar.local(likely_repair or present_of(case.published)),
        longest_name=LONGEST_NAME,
        longest_note=LONGEST_NOTE,
    )
