"""The page of the system."""

from fastapi import APIRouter
from fastapi.responses import HTMLResponse

from waves.console.system import run_rows, system_of
from waves.server.guard import Viewer
from waves.server.screen import Screen
from waves.server.state import State

router = APIRouter()

_RUNS_SHOWN = 10


@router.get("/system")
def system(screen: Screen, served: State, person: Viewer) -> HTMLResponse:
    site = served.site
    return screen.render(
        "system.html", system=system_of(site, served.rounds, person), runs=run_rows(site, person, _RUNS_SHOWN)
    )
