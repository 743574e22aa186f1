"""What a person saw at their last review, and what has changed since."""

import json
import sqlite3
from collections.abc import Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass
from typing import Literal, get_args

from waves import clock
from waves.database import open_sqlite
from waves.serving.board import Board
from waves.serving.triage import Case
from waves.site import Site
from waves.timeline import Instant

Change = Literal["new", "grown", "ended", "retracted", "set_aside", "came_and_went"]

# An estimate of a flow wanders by less than this while it is refined.
_GROWN = 1.5


@dataclass(frozen=True)
class Review:
    reviewed_at: Instant
    mark: Instant
    """When the last alert that it covers was recorded."""
    flows: Mapping[str, float | None]
    """Of each alert that needed action."""

    def change_of(self, case: Case) -> Change | None:
        """For a case that needs action, or did at the review."""
        if case.id not in self.flows:
            return "new"
        if case.needs_action:
            was = self.flows[case.id]
            return "grown" if was and (case.alert.flow_m3h or 0) >= _GROWN * was else None
        return "retracted" if case.published.verdict == "retracted" else "ended" if case.alert.ended_at else "set_aside"

    def changes(self, board: Board) -> dict[Change, Sequence[Case]]:
        found: dict[Change, list[Case]] = {change: [] for change in get_args(Change)}
        gone = (case for name in self.flows if (case := board.case(name)) and not case.needs_action)
        for case in (*board.needing_action(), *gone):
            if change := self.change_of(case):
                found[change].append(case)
        found["came_and_went"] += board.over_and_recorded_after(self.mark)
        return {change: cases for change, cases in found.items() if cases}


def last_review(site: Site, person: str) -> Review | None:
    with _open(site) as reviews:
        row = reviews.execute("SELECT reviewed_at, mark, flows FROM reviews WHERE person = ?", (person,)).fetchone()
    return Review(row["reviewed_at"], row["mark"], json.loads(row["flows"])) if row else None


def record_review(site: Site, person: str, board: Board, mark: Instant | None = None) -> Review:
    """An alert that was recorded after `mark` was not on the page that they read, and so stays new."""
    mark = board.recorded_until if mark is None else min(mark, board.recorded_until)
    flows = {
        case.id: case.alert.flow_m3h for case in board.needing_action() if (case.published.recorded_at or 0) <= mark
    }
    review = Review(clock.now(), mark, flows)
    with _open(site) as reviews:
        row = person, review.reviewed_at, mark, json.dumps(flows)
        reviews.execute("INSERT OR REPLACE INTO reviews VALUES (?, ?, ?, ?)", row)
    return review


def _open(site: Site) -> closing[sqlite3.Connection]:
    return closing(open_sqlite(site.var / "reviews.sqlite", "reviews"))
