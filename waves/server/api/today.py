"""Today's alerts, and each person's review of them."""

from datetime import datetime

from fastapi import APIRouter
from pydantic import BaseModel, Field

from waves.console.activity import live_gap
from waves.console.reviews import record_review
from waves.console.today import Today, today_of
from waves.server.guard import Viewer
from waves.server.screen import Say
from waves.server.state import State

router = APIRouter(tags=["today"])


class Reviewing(BaseModel):
    mark: int | None = Field(None, ge=0, le=2**53, description="As `/api/today` gave it. Without it, all is reviewed.")


class Reviewed(BaseModel):
    reviewed_at: datetime


@router.get("/today")
def today(served: State, person: Viewer, say: Say) -> Today:
    """What needs action, what has changed since your last review, and what could not be assessed."""
    return today_of(served.site, served.boards, person, say, live_gap(served.site, served.speed.current(served.site)))


@router.post("/today/review")
def review(reviewing: Reviewing, served: State, person: Viewer) -> Reviewed:
    """Record that you have seen today's alerts. It changes nothing for anyone else."""
    recorded = record_review(served.site, person.name, served.board_for(person), reviewing.mark)
    return Reviewed(reviewed_at=served.site.calendar.local(recorded.reviewed_at))
