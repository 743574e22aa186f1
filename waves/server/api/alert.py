"""One alert: all that is known of it, and what operators say of it."""

from datetime import datetime
from typing import Annotated, Literal

from fastapi import APIRouter, Depends, Path, Query
from pydantic import BaseModel, ConfigDict, Field

from waves.access.rights import Person
from waves.console.charts import Chart
from waves.console.dossier import Dossier, dossier_of
from waves.console.evidence import evidence_chart
from waves.console.maps import Map, sector_map
from waves.console.search_area import search_area
from waves.lake.store import read_lake_with
from waves.language import Language
from waves.server.guard import Operator, Viewer, require_customers
from waves.server.protocol import Refused
from waves.server.screen import Say
from waves.server.state import Served, State
from waves.serving.journal import open_journal
from waves.serving.triage import Case
from waves.serving.words import LONGEST_NAME, LONGEST_NOTE, record
from waves.timeline import ALWAYS, FOREVER, SECOND, Span

router = APIRouter(tags=["alerts"])

_MOST_CREWS = 20

Seconds = Annotated[int | None, Query(ge=0, le=2**32, description="Seconds since 1970.")]


class _Word(BaseModel):
    model_config = ConfigDict(extra="forbid")

    note: str | None = Field(None, max_length=LONGEST_NOTE)


class NewStatus(_Word):
    status: Literal["open", "acknowledged", "repaired", "dismissed"]
    repaired_at: datetime | None = Field(None, description="By default now. With no offset, in the site's zone.")


class Assignment(_Word):
    assignee: str | None = Field(None, max_length=LONGEST_NAME, description="None takes the alert back from its crew.")


class Note(_Word):
    note: str = Field(min_length=1, max_length=LONGEST_NOTE)


def _case(served: State, person: Viewer, id: Annotated[str, Path(max_length=100)]) -> Case:
    if not (case := served.board.case(id)):
        raise Refused(404, f'there is no alert "{id}". Find it in the list of alerts.')
    require_customers(person, served.site.is_personal(case.alert))
    return case


Asked = Annotated[Case, Depends(_case)]


@router.get("/alerts/{id}")
def read_alert(served: State, person: Viewer, case: Asked, say: Say) -> Dossier:
    """An alert with its search area, its history, and the water that its repair has saved."""
    return latest_dossier(served, person, case, say)


@router.get("/alerts/{id}/chart")
def read_alert_chart(served: State, case: Asked, say: Say, since: Seconds = None, until: Seconds = None) -> Chart:
    """The evidence around an alert: by window for up to 16 days, and otherwise by day."""
    site, works = served.site, served.boards.works
    asked = Span(ALWAYS if since is None else since * SECOND, FOREVER if until is None else until * SECOND)
    if not asked:
        raise Refused(400, "until is not after since. Swap them.")
    return read_lake_with(
        site, lambda lake: evidence_chart(lake, lambda: served.rollup.reading(site), case.published, works, asked, say)
    )


@router.get("/alerts/{id}/map")
def read_alert_map(served: State, case: Asked, say: Say) -> Map:
    """The alert's sector as GeoJSON, with the search area if the loss was located."""
    area = search_area(served.site, case, say)
    return sector_map(served.site, case.alert.sector or "", area.names if area else ())


@router.post("/alerts/{id}/status")
def set_alert_status(served: State, person: Operator, case: Asked, say: Say, word: NewStatus) -> Dossier:
    """Acknowledge an alert, mark it as repaired, dismiss it as false, or open it again."""
    record(served.site, case.id, status=word.status, note=word.note, repaired_at=word.repaired_at)
    return latest_dossier(served, person, case, say)


@router.post("/alerts/{id}/assignee")
def assign_alert(served: State, person: Operator, case: Asked, say: Say, word: Assignment) -> Dossier:
    """Give an alert to a crew, or take it back. Its status stays."""
    record(served.site, case.id, assignee=word.assignee or "", note=word.note)
    return latest_dossier(served, person, case, say)


@router.post("/alerts/{id}/notes")
def add_alert_note(served: State, person: Operator, case: Asked, say: Say, word: Note) -> Dossier:
    """Add a note to an alert's history. Its status stays."""
    record(served.site, case.id, note=word.note)
    return latest_dossier(served, person, case, say)


@router.get("/assignees")
def list_assignees(served: State, _: Viewer) -> list[str]:
    """The crews to which alerts were lately given, the latest first."""
    with open_journal(served.site) as journal:
        return journal.recent_assignees()[:_MOST_CREWS]


def latest_dossier(served: Served, person: Person, case: Case, say: Language) -> Dossier:
    board = served.board_for(person)
    return dossier_of(served.site, board, board.case(case.id) or case, say)
