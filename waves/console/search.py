"""Finds alerts on the board. A search starts from the shortest shelf that its filters name."""

from bisect import bisect_left
from collections.abc import Sequence
from datetime import date
from typing import Annotated, Any, Literal

from pydantic import ConfigDict, Field, model_validator

from waves.access.rights import Person
from waves.console.alerts import AlertRow, board_for, row_of
from waves.console.described import Described
from waves.language import Language
from waves.rdf.vocabulary import ALERT_KINDS
from waves.serving.board import Board, Shelf, folded, newest_first
from waves.serving.boards import Boards
from waves.serving.triage import Case
from waves.site import Site
from waves.timeline import ALWAYS, FOREVER

Kind = Literal[
    "loss", "burst", "leak", "water_quality", "pressure", "transfer", "rule", "customer_leak", "sensor_fault"
]
Text = Annotated[str, Field(max_length=200)]
Day = Annotated[date, Field(ge=date(1900, 1, 1), le=date(2999, 12, 31))]


class Filters(Described):
    model_config = ConfigDict(str_strip_whitespace=True)

    text: Text | None = None
    """Words of the id, kind, sector, sensor, rule, pipe, assignee or last note. Case and accents do not count."""
    kind: Kind | None = None
    """`loss` is a burst or a leak."""
    sector: Text | None = None
    sensor: Text | None = None
    status: Literal["open", "acknowledged", "repaired", "dismissed"] | None = None
    assignee: Text | None = None
    since: Day | None = None
    """The first day of detection."""
    until: Day | None = None
    """The last day of detection."""
    needs_action: bool = False
    """Only those that need action, in order of rank. Otherwise the last detected come first."""

    @model_validator(mode="before")
    @classmethod
    def _without_blanks(cls, given: Any) -> Any:
        """A form sends its empty fields too."""
        return {name: value for name, value in given.items() if value != ""} if isinstance(given, dict) else given


class Search(Filters):
    offset: int = Field(0, ge=0, le=10**9)
    limit: int = Field(25, ge=1, le=500)


class Found(Described):
    total: int
    hidden: int
    """How many more are on customers' meters, which you may not see. They are counted without regard to `text`."""
    alerts: list[AlertRow]


def page_of(site: Site, boards: Boards, person: Person, search: Search, say: Language) -> Found:
    cases, hidden = find(site, boards, person, search, say)
    shown = cases[search.offset : search.offset + search.limit]
    return Found(total=len(cases), hidden=hidden, alerts=[row_of(site, case, say) for case in shown])


def find(site: Site, boards: Boards, person: Person, filters: Filters, say: Language) -> tuple[Sequence[Case], int]:
    """The cases, and how many are hidden. If that count followed the text, it would tell what the hidden ones say."""
    board = board_for(boards, person)
    cases = _selected(site, board, filters)
    hidden = 0 if board is boards.whole else len(_selected(site, boards.whole, filters)) - len(cases)
    for word in set(folded(filters.text or "").split()):
        kinds, texts = {kind for kind in ALERT_KINDS if word in folded(say(kind))}, board.texts
        cases = [case for case in cases if word in texts[case.published.id] or (kinds and case.alert.kind in kinds)]
    return cases, hidden


def _selected(site: Site, board: Board, filters: Filters) -> Sequence[Case]:
    shelves: list[Shelf] = [
        ("group" if filters.kind == "loss" else "kind", filters.kind),
        ("sector", filters.sector and _spelt(filters.sector, site)),
        ("sensor", filters.sensor),
        ("status", filters.status),
        ("assignee", filters.assignee and folded(filters.assignee)),
    ]
    start = site.calendar.midnight(filters.since) if filters.since else ALWAYS
    end = site.calendar.span(filters.until).end if filters.until else FOREVER
    named = sorted((shelf for shelf in shelves if shelf[1]), key=lambda shelf: len(board.shelf(*shelf)))
    cases: Sequence[Case]
    if filters.needs_action:
        cases = [case for case in board.needing_action() if start <= case.alert.detected_at < end]
    else:
        cases = board.shelf(*named.pop(0)) if named else board.cases
        first, last = (bisect_left(cases, (1 - at,), key=newest_first) for at in (end, start))
        cases = cases[first:last]
    for shelf in named:
        cases = board.among(cases, shelf)
    return cases


def _spelt(sector: str, site: Site) -> str:
    if sector in site.settings.sectors:
        return sector
    wanted = folded(sector)
    return next((name for name in site.settings.sectors if folded(name) == wanted), sector)
