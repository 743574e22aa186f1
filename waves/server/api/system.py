"""What is running, what is wrong, and how the last runs went."""

from typing import Annotated

from fastapi import APIRouter, Query

from waves.console.system import RunRow, System, run_rows, system_of
from waves.server.guard import Viewer
from waves.server.state import State

router = APIRouter(tags=["system"])


@router.get("/system")
def system(served: State, person: Viewer) -> System:
    """This morning's run, the programs, and the doctor's latest findings. It waits for no check."""
    return system_of(served.site, served.rounds, person)


@router.get("/runs")
def runs(served: State, person: Viewer, limit: Annotated[int, Query(ge=1, le=200)] = 20) -> list[RunRow]:
    """The last runs and their steps, the latest first."""
    return run_rows(served.site, person, limit)
