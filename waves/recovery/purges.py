"""Purges from a restored site, before it is in place, what later states of the site had purged."""

from dataclasses import replace
from datetime import date
from pathlib import Path

from waves import clock
from waves.care.stores import rows_of
from waves.catalog import open_catalog, purging
from waves.ingest import purge_customers
from waves.ingest.retention import purge_unread
from waves.lake import Lake, open_lake
from waves.retention import purge_nodes
from waves.site import Site
from waves.site.triplestore import Triplestore

_FIRST_KEPT = """
    SELECT before FROM purges
    UNION SELECT date(coalesce(last_day, run_day), '+1 day') FROM deliveries
    WHERE (readings OR archive IS NOT NULL) AND sha256 IN (SELECT sha256 FROM rewrites)"""
_UNREAD = "SELECT sha256 FROM deliveries GROUP BY sha256 HAVING NOT total(readings) AND NOT count(archive) AND "
_PURGED = """
    SELECT n.id, n.created_at, coalesce(e.detail, 'on request') FROM nodes n
    LEFT JOIN (SELECT node, detail FROM events WHERE action = 'purge') e ON e.node = n.id WHERE n.purged_at"""


def purge_again(site: Site, manifests: list[Path], catalogs: list[Path]) -> int:
    """Return how many versions and representations went."""
    today = site.calendar.day_of(clock.now())
    horizons = [date.fromisoformat(day) for each in manifests for (day,) in rows_of(each, _FIRST_KEPT) if day]
    # An outside triplestore, and a bucket, are the running site's until the swap.
    changes: dict[str, object] = {"triplestore": Triplestore(), "lake": None}
    if horizons:
        changes["customer_retention_days"] = max(0, (today - max(horizons)).days)
    site = replace(site, settings=site.settings.model_copy(update=changes))
    with open_lake(site) as lake, open_catalog(site) as catalog:
        if horizons:
            purge_customers(lake, today)
        _empty_unread(lake, manifests)
        rewritten = (sha256 for (sha256,) in lake.manifest.execute("SELECT sha256 FROM rewrites"))
        due = dict.fromkeys(purging.holding(catalog, rewritten), "customers' data, purged since the backup")
        kept = {tuple(row) for row in catalog.db.execute("SELECT id, created_at FROM nodes WHERE purged_at IS NULL")}
        for each in catalogs:
            due |= {number: why for number, made_at, why in rows_of(each, _PURGED) if (number, made_at) in kept}
        purge_nodes(lake, catalog, due, on_request=True)
    return len(due)


def _empty_unread(lake: Lake, manifests: list[Path]) -> None:
    purged = {sha256 for each in manifests for (sha256,) in rows_of(each, f"{_UNREAD} count(purged_at)")}
    for (sha256,) in lake.manifest.execute(f"{_UNREAD} NOT count(purged_at)").fetchall():
        if sha256 in purged:
            purge_unread(lake, sha256)
