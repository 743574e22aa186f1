"""Keeps `var/context.sqlite`, from which the report and the console read the items joined to each alert."""

import json
import re
import sqlite3
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing, contextmanager
from heapq import nsmallest
from pathlib import PurePath
from urllib.parse import urlsplit

from waves import clock
from waves.database import open_sqlite, transaction
from waves.digests import digest
from waves.feeds.formats import plain_text
from waves.feeds.items import Item
from waves.feeds.service.directory import Directory
from waves.feeds.service.records import COMMAND, Actor, SourceRow
from waves.feeds.service.resolve import Resolver
from waves.feeds.service.site.alerts import ALERTS, Snapshot
from waves.feeds.service.site.pairing import Pairing
from waves.feeds.service.store import Store
from waves.serving.context import MOST_MENTIONS, context_path
from waves.site import Site
from waves.text import printable
from waves.timeline import DAY

SITE = Actor(COMMAND.name)
"""It sees what the command has defined and what users have shared: all that speaks for the site."""

# A slow leak is found weeks after its onset.
_KEPT_PAST_THE_WINDOW = 30 * DAY
_MOST_ITEMS = 5_000
_LONGEST_TITLE, _LONGEST_SOURCE = 200, 60
_WEB_LINK = re.compile(r"(?i)https?://[^\s/\\]\S{0,2000}")
_HOLD = """INSERT INTO items VALUES (?1, ?2, ?3, ?4) ON CONFLICT DO UPDATE SET held_at = ?3, body = ?4
           WHERE held_at != ?3 OR body != ?4"""
_TRIM_ITEMS = """DELETE FROM items WHERE source = ?1 AND (held_at < ?2 OR rowid IN (
    SELECT rowid FROM items WHERE source = ?1 ORDER BY held_at DESC, body ->> 'time' DESC LIMIT -1 OFFSET ?3))"""
_TRIM_MENTIONS = """DELETE FROM mentions WHERE (alert, publication, uid) IN (SELECT alert, publication, uid FROM (
    SELECT *, row_number() OVER (PARTITION BY alert ORDER BY distance, uid) AS n FROM mentions WHERE publication = ?
    ) WHERE n > ?)"""
_LISTED = "(SELECT value FROM json_each(?))"


class Context:
    """For one revision of the definitions."""

    def __init__(self, site: Site, directory: Directory) -> None:
        self._site, self._resolver = site, Resolver(directory)
        self._rows = {spec.key: row for spec, row in directory.entries(COMMAND)}
        counted = directory.registry.visible(SITE) if ALERTS in self._rows else []
        self.pairings = {each.name: pairing for each in counted if (pairing := self._pairing(each.name))}
        self._active = directory.registry.active()

    def worth_polling(self) -> list[str]:
        """With users' own joins on the alerts, which would otherwise meet the new ones with a stale window."""
        return (
            sorted({*self.pairings, *(name for name in self._active if self._pairing(name))}) if self.pairings else []
        )

    def declare(self) -> None:
        """What a publication has joined goes when it is dropped or made private."""
        if self.pairings or context_path(self._site).exists():
            with self._opened() as db, transaction(db):
                db.execute(f"DELETE FROM publications WHERE name NOT IN {_LISTED}", [json.dumps([*self.pairings])])
                db.executemany("INSERT OR IGNORE INTO publications VALUES (?, '', '')", zip(self.pairings))
                db.execute(f"DELETE FROM items WHERE source NOT IN {_LISTED}", [json.dumps([*self._reaches()])])

    def join(self, alerts: Snapshot, held: Callable[[str], list[Item]], store: Store) -> None:
        with self._opened() as db:
            pool = self._pool(db, held)
            names = {self._resolver.transformed_key(name): name for name in self._transformed()}
            pool |= {key: [each.item for _, each in store.latest(name, _MOST_ITEMS)] for key, name in names.items()}
            names |= {key: _name_of(self._rows[key]) for key in pool.keys() - names.keys()}
            places = [(each.id, each.entry.places) for each in alerts.site.sectors if each.entry.places]
            for name, pairing in self.pairings.items():
                others = [item for key in sorted(pairing.reaches) for item in pool.get(key, ())]
                # An alert's figures change all day, and are no reason to join it again.
                known = ((each.uid, each.time, each.entry.title, each.entry.places) for each in alerts.items)
                digests = digest(pairing.resolved.meaning, places), digest(*known, *others, *sorted(names.items()))
                if not db.execute(
                    "SELECT 1 FROM publications WHERE (name, meaning, inputs) = (?, ?, ?)", (name, *digests)
                ).fetchall():
                    _store(db, name, digests, alerts, _nearest(pairing.pairs(alerts.items, others)), names)

    def _pairing(self, name: str) -> Pairing | None:
        return Pairing.of(self._resolver.resolve(name))

    def _pool(self, db: sqlite3.Connection, held: Callable[[str], list[Item]]) -> dict[str, list[Item]]:
        """What each source holds, and what it has held recently enough to explain an alert."""
        today, pool = clock.now() // DAY * DAY, {}
        for key, reach in self._reaches().items():
            rows = [(key, item.uid, today, item.to_json()) for item in held(key)[-_MOST_ITEMS:]]
            with transaction(db):
                db.executemany(_HOLD, rows)
                db.execute(_TRIM_ITEMS, (key, today - reach - _KEPT_PAST_THE_WINDOW, _MOST_ITEMS))
            bodies = db.execute("SELECT body FROM items WHERE source = ? ORDER BY uid", [key])
            pool[key] = [Item.from_json(body) for (body,) in bodies]
        return pool

    def _reaches(self) -> dict[str, int]:
        pairs = (pair for each in self.pairings.values() for pair in each.reaches.items())
        return {key: reach for key, reach in sorted(pairs) if key in self._rows and key != ALERTS}

    def _transformed(self) -> set[str]:
        return {name for each in self.pairings.values() for name in each.resolved.transformed}

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        if not (path := context_path(self._site)).exists():
            # Sources' keys may hold passwords.
            path.touch(0o600)
        with closing(open_sqlite(path, "context")) as db:
            db.execute("PRAGMA foreign_keys = ON")
            yield db


def _nearest(pairs: Iterable[tuple[Item, Item]]) -> list[tuple[Item, Item]]:
    """A join by date alone may pair every alert with every item."""
    alerts, items = dict[str, Item](), defaultdict[str, list[Item]](list)
    for alert, item in pairs:
        alerts[alert.uid] = alert
        items[alert.uid].append(item)
    return [
        (alert, item)
        for alert in alerts.values()
        for item in nsmallest(MOST_MENTIONS, items[alert.uid], key=lambda each: (abs(each.time - alert.time), each.uid))
    ]


def _store(
    db: sqlite3.Connection,
    name: str,
    digests: tuple[str, str],
    alerts: Snapshot,
    pairs: list[tuple[Item, Item]],
    sources: Mapping[str, str],
) -> None:
    """A pair stays when its item has left the pool, unless the publication has come to mean something else."""
    rows = [
        (alert.uid, name, item.uid, abs(item.time - alert.time), *_shown(item, sources[item.source]), item.time)
        for alert, item in pairs
        if item.source in sources
    ]
    with transaction(db):
        if not (before := db.execute("SELECT meaning FROM publications WHERE name = ?", [name]).fetchone()):
            return
        if before[0] != digests[0]:
            redone = json.dumps([each.uid for each in alerts.items])
            db.execute(f"DELETE FROM mentions WHERE publication = ? AND alert IN {_LISTED}", (name, redone))
        db.executemany("INSERT OR REPLACE INTO mentions VALUES (?, ?, ?, ?, ?, ?, ?, ?)", rows)
        db.execute(_TRIM_MENTIONS, (name, MOST_MENTIONS))
        db.execute("UPDATE publications SET meaning = ?, inputs = ? WHERE name = ?", (*digests, name))


def _shown(item: Item, source: str) -> tuple[str, str | None, str]:
    entry = item.entry
    link = entry.link if entry.link and entry.link.isprintable() and _WEB_LINK.fullmatch(entry.link) else None
    title = entry.title or plain_text(entry.description or entry.content) or link or source
    return _cut(title, _LONGEST_TITLE), link, _cut(source, _LONGEST_SOURCE)


def _cut(text: str, length: int) -> str:
    text = " ".join(printable(text[: 10 * length]).split())
    return text if len(text) <= length else f"{text[: length - 1].rstrip()}…"


def _name_of(row: SourceRow) -> str:
    return row.title or next(iter(row.names), "") or urlsplit(row.address).hostname or PurePath(row.address).name
