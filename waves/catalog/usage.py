"""Reads the event log (§4.3): who created, read or changed what, and when."""

from dataclasses import dataclass
from typing import Any

from waves.catalog.model import RAW, Object
from waves.catalog.store import Catalog
from waves.timeline import Instant


@dataclass(frozen=True)
class Event:
    id: int
    at: Instant
    author: str
    action: str
    name: str | None
    reference: str | None
    """The version or representation, as `catalog.resolve` takes it."""
    detail: str | None


@dataclass(frozen=True)
class Events:
    events: list[Event]
    older: int | None
    """If there are more, the `before` of the next page."""


@dataclass(frozen=True)
class Readership:
    name: str
    reads: int
    readers: int
    last_read_at: Instant


def events(
    catalog: Catalog,
    about: Object | None = None,
    *,
    author: str | None = None,
    action: str | None = None,
    since: Instant | None = None,
    until: Instant | None = None,
    before: int | None = None,
    limit: int = 50,
    personal: bool = True,
) -> Events:
    """The last first. Without `personal`, there is nothing about customers' objects."""
    where, values = _filter(about, author, action, since, until, personal)
    if before is not None:
        where += " AND (e.at, e.id) < (SELECT at, id FROM events WHERE id = ?)"
        values.append(min(before, 2**62))
    query = f"""
        SELECT e.id, e.at, e.author, e.action, o.name,
            o.name || '@' || n.version || iif(n.form = '{RAW}', '', ':' || n.form), e.detail
        FROM events e LEFT JOIN objects o ON o.id = e.object LEFT JOIN nodes n ON n.id = e.node
        WHERE {where} ORDER BY e.at DESC, e.id DESC LIMIT ?"""
    found = [Event(*row) for row in catalog.db.execute(query, [*values, limit + 1])]
    return Events(found[:limit], found[limit - 1].id if len(found) > limit else None)


def most_read(
    catalog: Catalog,
    about: Object | None = None,
    *,
    author: str | None = None,
    since: Instant | None = None,
    until: Instant | None = None,
    limit: int = 10,
    personal: bool = True,
) -> list[Readership]:
    where, values = _filter(about, author, "read", since, until, personal)
    query = f"""
        SELECT o.name, count(*) AS reads, count(DISTINCT e.author), max(e.at)
        FROM events e CROSS JOIN objects o ON o.id = e.object
        WHERE {where} GROUP BY o.name ORDER BY reads DESC, o.name LIMIT ?"""
    return [Readership(*row) for row in catalog.db.execute(query, [*values, limit])]


def actions(catalog: Catalog) -> list[str]:
    """Those that the log holds. It takes one step in the index for each."""
    found = [""]
    while following := catalog.db.execute("SELECT min(action) FROM events WHERE action > ?", found[-1:]).fetchone()[0]:
        found.append(following)
    return found[1:]


def _filter(
    about: Object | None,
    author: str | None,
    action: str | None,
    since: Instant | None,
    until: Instant | None,
    personal: bool,
) -> tuple[str, list[Any]]:
    # The plus keeps SQLite from an index that is less selective than the object's.
    weak = "+" * (about is not None)
    tests = {
        "e.object = ?": about and about.id,
        f"{weak}e.author = ?": author and author.encode(errors="replace").decode(),
        f"{weak}e.action = ?": action and action.encode(errors="replace").decode(),
        "e.at >= ?": since,
        "e.at < ?": until,
    }
    asked = {test: value for test, value in tests.items() if value is not None}
    return " AND ".join([*asked, "true" if personal else "o.personal IS NOT 1"]), list(asked.values())
