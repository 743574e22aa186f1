"""An alert as a row of a list."""

from datetime import datetime

from waves.access.rights import Person, Right
from waves.console.described import Described
from waves.language import Language
from waves.report.titles import title_of
from waves.serving.board import Board
from waves.serving.boards import Boards
from waves.serving.cost import cost_of_water, cost_per_day
from waves.serving.triage import Case
from waves.site import Site


class AlertRow(Described):
    id: str
    title: str
    kind: str
    sector: str | None
    sensor: str | None
    started_at: datetime
    detected_at: datetime
    ended_at: datetime | None
    flow_m3h: float | None
    volume_m3: float | None
    cost_per_day: float | None
    currency: str
    confidence: float | None
    pipe: str | None
    """Where to begin the search."""
    needs_action: bool
    status: str
    assignee: str | None
    note: str | None
    verdict: str
    """Provisional until the morning run has confirmed or retracted it."""
    evidence: str
    """Why it was raised."""
    remark: str
    """Why it is in doubt, is set aside, or stands in spite of planned work or an operator's word."""


def board_for(boards: Boards, person: Person) -> Board:
    return boards.whole if person.may(Right.CUSTOMERS) else boards.public


def row_of(site: Site, case: Case, say: Language) -> AlertRow:
    alert, local = case.alert, site.calendar.local
    return AlertRow(
        id=case.id,
        title=title_of(alert, say),
        kind=alert.kind,
        sector=alert.sector,
        sensor=alert.sensor,
        started_at=local(alert.started_at),
        detected_at=local(alert.detected_at),
        ended_at=None if alert.ended_at is None else local(alert.ended_at),
        flow_m3h=alert.flow_m3h,
        volume_m3=alert.volume_m3,
        cost_per_day=cost_per_day(site, alert),
        currency=cost_of_water(site).currency,
        confidence=alert.confidence,
        pipe=case.published.pipe,
        needs_action=case.needs_action,
        status=case.status.status,
        assignee=case.status.assignee,
        note=case.status.note,
        verdict=case.published.verdict,
        evidence=say.evidence(alert.evidence) if alert.evidence else "",
        remark=" ".join(say.evidence(each) for each in (case.published.doubt, case.ruling.why) if each),
    )
