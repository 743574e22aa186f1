"""The feeds' operator graph, and their settings."""

from typing import Annotated

from fastapi import APIRouter, Query

from waves.console.feeds.graph import Tuning, drawing_of, tune, tuning_of
from waves.feeds.evaluation import Drawing
from waves.server.feeds import desk_of
from waves.server.guard import Admin, Viewer
from waves.server.state import Host

router = APIRouter(prefix="/feeds", tags=["feeds"])


@router.get("/graph")
def show_graph(
    served: Host, person: Viewer, publication: Annotated[str | None, Query(max_length=100)] = None
) -> Drawing:
    """The operators of the publications that you can see, or of one. Each comes after its inputs."""
    with desk_of(served.site, person) as desk:
        return drawing_of(desk, publication)


@router.get("/settings")
def show_settings(served: Host, person: Viewer) -> Tuning:
    """How the graph is scheduled and the sources are read."""
    with desk_of(served.site, person) as desk:
        return tuning_of(desk)


@router.patch("/settings")
def change_settings(served: Host, person: Admin, tuning: Tuning) -> Tuning:
    """Change some, over those of the settings' file. The runner takes them up with no restart."""
    with desk_of(served.site, person) as desk:
        tune(desk, tuning)
        return tuning_of(desk)


@router.delete("/settings")
def reset_settings(served: Host, person: Admin) -> Tuning:
    """Go back to those of the settings' file."""
    with desk_of(served.site, person) as desk:
        desk.feeds.configure(desk.actor, dict.fromkeys(desk.feeds.adjustments))
        return tuning_of(desk)
