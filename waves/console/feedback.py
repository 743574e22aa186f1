"""What feedback has changed in the knowledge base, a page at a time."""

import sqlite3
from contextlib import closing
from datetime import datetime
from typing import Literal
from urllib.parse import unquote

from pydantic import BaseModel, Field

from waves.database import open_sqlite
from waves.filters.feedback import Exclusion
from waves.site import Site

PAGE = 20

_CHANGES = "SELECT *, iif(action = 'exclude', since, until) AS at FROM changes"
_NETWORK = "sensor NOT LIKE 'customer/%'"


class FeedbackChange(BaseModel):
    id: str
    at: datetime
    action: Literal["exclude", "readmit"]
    sensor: str
    reason: str
    rule: str
    state: Literal["made", "undone", "withdrawn"] = Field(
        description="One that corrected readings or rules no longer give is withdrawn."
    )
    can_be_set: bool = Field(description="False if it is withdrawn, or ends an exclusion that is undone.")
    set_by: str | None = Field(description="Who last undid it, or let it hold again.")


class FeedbackChanges(BaseModel):
    changes: list[FeedbackChange] = Field(description=f"The latest first, {PAGE} to a page.")
    pages: int
    hidden: int = Field(description="Those on customers' meters, which take that right.")


def feedback_changes(site: Site, page: int, sees_customers: bool) -> FeedbackChanges:
    shown = "1" if sees_customers else _NETWORK
    with _journal(site) as journal:
        every, seen = journal.execute(f"SELECT count(*), count(*) FILTER (WHERE {shown}) FROM changes").fetchone()
        query = f"{_CHANGES} WHERE {shown} ORDER BY at DESC, sensor, id LIMIT ? OFFSET ?"
        changes = [_change(site, journal, row) for row in journal.execute(query, (PAGE, PAGE * (page - 1)))]
    # A meter may have become a customer's since.
    kept = [each for each in changes if sees_customers or not site.is_customer(each.sensor)]
    return FeedbackChanges(changes=kept, pages=-(-seen // PAGE), hidden=every - seen + len(changes) - len(kept))


def feedback_change(site: Site, change_id: str) -> FeedbackChange | None:
    with _journal(site) as journal:
        row = journal.execute(f"{_CHANGES} WHERE id = ?", (change_id.upper(),)).fetchone()
        return _change(site, journal, row) if row else None


def _journal(site: Site) -> closing[sqlite3.Connection]:
    return closing(open_sqlite(site.journal_file, "journal"))


def _change(site: Site, journal: sqlite3.Connection, row: sqlite3.Row) -> FeedbackChange:
    def last_word(change_id: str) -> tuple[bool, str | None]:
        word = journal.execute("SELECT undone, author FROM undos WHERE change = ? ORDER BY id DESC", (change_id,))
        undone, author = word.fetchone() or (False, None)
        return bool(undone), author

    undone, author = last_word(row["id"])
    began = Exclusion(row["rule"], row["sensor"], row["reason"], row["since"]).id("exclude")
    is_void = row["action"] == "readmit" and last_word(began)[0]
    return FeedbackChange(
        **{name: row[name] for name in ("id", "action", "reason", "rule")},
        at=site.calendar.local(row["at"]),
        sensor=unquote(row["sensor"]),
        state="withdrawn" if row["withdrawn"] else "undone" if undone or is_void else "made",
        can_be_set=not (row["withdrawn"] or is_void),
        set_by=author,
    )
