"""One alert whole: what it is, where to look, what has been done, and what that saved."""

from bisect import bisect_left
from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from waves.console.alerts import AlertRow, row_of
from waves.console.described import Described
from waves.console.search_area import SearchArea, search_area
from waves.lake.store import read_lake_with
from waves.language import Language
from waves.serving.board import Board
from waves.serving.context import context_of
from waves.serving.cost import cost_of_water
from waves.serving.dossier import Event, history_of
from waves.serving.journal import open_journal
from waves.serving.savings import HORIZON_DAYS, Outcome, is_repaired_loss, saving_of
from waves.serving.triage import Case
from waves.site import Site


class HistoryEntry(Described):
    at: datetime
    what: str
    """A status, a verdict, or began, detected, ended, raised_live, assigned, unassigned, noted, work or repeated."""
    text: str
    by: str | None
    note: str | None
    about: str | None
    """A crew, the id of a work or of a repeat, the filter that raised the alert, or the day whose run judged it."""


class WaterSaved(Described):
    outcome: Outcome
    text: str
    method: Literal["night_flow", "inflow"] | None
    method_text: str
    flow_m3h: float | None
    """By how much the sector's flow fell."""
    margin_m3h: float | None
    volume_m3: float | None
    """So far: up to `counted_until`."""
    value: float | None
    counted_until: datetime | None
    horizon_days: int = HORIZON_DAYS
    horizon_m3: float | None
    horizon_value: float | None


class JoinedItem(BaseModel):
    """An item of a web feed, which a publication joins to the alert."""

    title: str
    link: str | None
    source: str
    at: datetime


class Dossier(AlertRow):
    layer: str
    """Speed or batch, whichever spoke last."""
    explained_by: str | None
    repaired_at: datetime | None
    rank: int | None
    """From 1, among the `ranked` alerts that need action."""
    ranked: int
    previous: str | None
    next: str | None
    """In order of rank. For an alert that needs no action, from where it would stand."""
    location: SearchArea | None
    saved: WaterSaved | None
    context: list[JoinedItem]
    history: list[HistoryEntry]
    """Oldest first."""


def dossier_of(site: Site, board: Board, case: Case, say: Language) -> Dossier:
    with open_journal(site) as journal:
        events = history_of(journal, case, board.shelf("subject", case.alert.subject))
    ranked = board.needing_action()
    place = bisect_left(ranked, (case.rank, case.id), key=lambda each: (each.rank, each.id))
    context = [] if site.is_personal(case.alert) else context_of(site, [case.id]).get(case.id, [])
    following = place + case.needs_action
    return Dossier(
        **dict(row_of(site, case, say)),
        layer=case.published.layer,
        explained_by=case.ruling.explained_by,
        repaired_at=site.calendar.local(case.status.as_of) if case.status.status == "repaired" else None,
        rank=place + 1 if case.needs_action else None,
        ranked=len(ranked),
        previous=ranked[place - 1].id if place else None,
        next=ranked[following].id if following < len(ranked) else None,
        location=search_area(site, case, say),
        saved=_saved(site, board, case, say) if is_repaired_loss(case) else None,
        context=[
            JoinedItem(title=each.title, link=each.link, source=each.source, at=site.calendar.local(each.at))
            for each in context
        ],
        history=[_entry(site, event, say) for event in events],
    )


def _entry(site: Site, event: Event, say: Language) -> HistoryEntry:
    text = say(f"history_{event.what}", about=event.about, dated=event.dated and say.time(event.dated))
    at = site.calendar.local(event.at)
    return HistoryEntry(at=at, what=event.what, text=text, by=event.by, note=event.note, about=event.about)


def _saved(site: Site, board: Board, case: Case, say: Language) -> WaterSaved:
    saving = read_lake_with(site, lambda lake: saving_of(lake, case, board.of_sector(case.alert.sector or "")))
    assert saving
    flow, volume, price = saving.flow_m3h, saving.volume_m3, cost_of_water(site).per_m3
    in_horizon = flow and 24 * HORIZON_DAYS * flow
    return WaterSaved(
        outcome=saving.outcome,
        text=saving.verdict(say),
        method=saving.comparison.method if saving.comparison else None,
        method_text=saving.method(say),
        flow_m3h=flow,
        margin_m3h=saving.comparison.margin_m3h if saving.comparison else None,
        volume_m3=volume,
        value=volume and price * volume,
        counted_until=site.calendar.local(saving.counted.end) if saving.counted else None,
        horizon_m3=in_horizon,
        horizon_value=in_horizon and price * in_horizon,
    )
