"""Visits each server in turn, and remembers what it has given. One that fails is told, and stops nothing."""

import json
import logging
import sqlite3
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from waves import clock
from waves.database import open_sqlite
from waves.digests import digest
from waves.errors import WavesError
from waves.ingest.copies import holding_copies
from waves.site import Site
from waves.site.collect import Collect
from waves.timeline import MINUTE

log = logging.getLogger(__name__)

# Servers lock an account, or bar a machine, after a few refused logins in a row.
_REST_AFTER_REFUSAL = 15 * MINUTE
_TROUBLES_TOLD = 10


@dataclass
class Visit:
    server: Collect
    fetched: list[str] = field(default_factory=list)
    unfinished: list[str] = field(default_factory=list)
    """They changed while they were read, and are left for the next visit."""
    troubles: list[str] = field(default_factory=list)
    """Each with its remedy."""


def collect_exports(site: Site, repeatedly: bool = False) -> list[Visit]:
    """A caller that comes back `repeatedly` leaves a server alone for a while once it has refused the account."""
    if not site.settings.collect or site.elsewhere:
        return []
    try:
        with holding_copies(site), closing(open_sqlite(_ledger_path(site), "collected")) as ledger:
            visits = [_visit(site, server, ledger, repeatedly) for server in site.settings.collect]
    except (WavesError, sqlite3.Error, OSError) as error:
        visits = [Visit(server, troubles=[f"nothing can be stored: {error}"]) for server in site.settings.collect]
    for visit in visits:
        for name in visit.unfinished:
            log.info("%s: %s changed while it was read, and is left for later", visit.server.address, name)
        for trouble in visit.troubles:
            log.warning("%s: %s", visit.server.address, trouble)
    return visits


def last_troubles(site: Site, server: Collect) -> list[str]:
    if not _ledger_path(site).exists():
        return []
    with closing(open_sqlite(_ledger_path(site), "collected")) as ledger:
        last = _last_visit(ledger, server)
    return list(json.loads(last["troubles"])) if last else []


def _visit(site: Site, server: Collect, ledger: sqlite3.Connection, repeatedly: bool) -> Visit:
    # Paramiko is slow to import, and most sites have no use for it.
    from waves.collect.fetch import fetch_new
    from waves.collect.session import LoginRefused, connect

    last = _last_visit(ledger, server)
    if repeatedly and last and last["refused"] and 0 <= clock.now() - last["at"] < _REST_AFTER_REFUSAL:
        return Visit(server, troubles=json.loads(last["troubles"]))
    visit, is_refused, place = Visit(server), False, _place(site, server)
    known = dict(ledger.execute("SELECT name, stamp FROM files WHERE place = ?", (place.name,)).fetchall())
    try:
        with connect(site, server) as sftp:
            for file, is_fetched in fetch_new(sftp, server, place, known, visit.troubles):
                if is_fetched:
                    ledger.execute("REPLACE INTO files VALUES (?, ?, ?)", (place.name, file.name, file.stamp))
                (visit.fetched if is_fetched else visit.unfinished).append(file.name)
    except WavesError as error:
        visit.troubles.insert(0, str(error))
        is_refused = isinstance(error, LoginRefused)
    if (more := len(visit.troubles) - _TROUBLES_TOLD) > 0:
        visit.troubles[_TROUBLES_TOLD:] = [f"{more:,} more files were not fetched."]
    row = _entry(server), clock.now(), json.dumps(visit.troubles), is_refused
    ledger.execute("REPLACE INTO visits VALUES (?, ?, ?, ?)", row)
    return visit


def _place(site: Site, server: Collect) -> Path:
    """The folder of a server's copies, cleared of what a collection that was killed has left."""
    place = site.collected / f"{server.host}-{digest(server.port, server.user, server.folder)[:8]}"
    place.mkdir(parents=True, exist_ok=True)
    for draft in place.rglob(".*.draft"):
        draft.unlink()
    return place


def _last_visit(ledger: sqlite3.Connection, server: Collect) -> sqlite3.Row | None:
    row: sqlite3.Row | None = ledger.execute("SELECT * FROM visits WHERE entry = ?", (_entry(server),)).fetchone()
    return row


def _entry(server: Collect) -> str:
    return digest(server.model_dump_json())


def _ledger_path(site: Site) -> Path:
    return site.var / "collected.sqlite"
