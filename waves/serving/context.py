"""The items of web feeds that are joined to alerts, as `waves.feeds` has stored them. Reading them never fails."""

import json
import logging
import sqlite3
from collections.abc import Iterable
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path

from waves.site import Site
from waves.timeline import Instant

log = logging.getLogger(__name__)

MOST_MENTIONS = 10
_FORMAT = 1
_BUSY_SECONDS = 2
_MENTIONS = """
    SELECT alert, title, link, source, at, min(turn) AS first FROM (
        SELECT *, row_number() OVER (PARTITION BY alert, publication ORDER BY distance, uid) AS turn FROM mentions
        WHERE alert IN (SELECT value FROM json_each(?)))
    GROUP BY alert, uid ORDER BY first, distance, uid"""


@dataclass(frozen=True)
class Mention:
    """An item of a feed. Its texts are plain, and a stranger's."""

    title: str
    link: str | None
    """Only ever http or https."""
    source: str
    at: Instant


def context_path(site: Site) -> Path:
    return site.var / "context.sqlite"


def has_context(site: Site) -> bool:
    """Whether any publication joins the site's alerts."""
    return bool(_rows(site, "SELECT 1 FROM publications LIMIT 1"))


def context_of(site: Site, alert_ids: Iterable[str]) -> dict[str, list[Mention]]:
    """For those that have any, the nearest to the onset first. Publications take turns, so none crowds out another."""
    found: dict[str, list[Mention]] = {}
    for alert, title, link, source, at, _ in _rows(site, _MENTIONS, json.dumps(list(alert_ids))):
        found.setdefault(alert, []).append(Mention(title, link, source, at))
    return {alert: mentions[:MOST_MENTIONS] for alert, mentions in found.items()}


def _rows(site: Site, query: str, *values: object) -> list[sqlite3.Row]:
    if not (path := context_path(site)).exists():
        return []
    try:
        with closing(sqlite3.connect(path, timeout=_BUSY_SECONDS)) as db:
            if (version := db.execute("PRAGMA user_version").fetchone()[0]) > _FORMAT:
                raise sqlite3.DatabaseError("it was written by a newer WAVES")
            return db.execute(query, values).fetchall() if version else []
    except sqlite3.Error as error:
        log.warning("Alerts are shown without the feeds' items, since %s cannot be read: %s.", path, error)
        return []
