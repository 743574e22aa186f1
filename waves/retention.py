"""Applies the retention periods, and purges on request: in the lake, in the catalog and in the triplestore."""

import logging
from datetime import date

from waves.catalog import Catalog, purging
from waves.catalog.contents import sweep_drafts
from waves.catalog.model import RAW
from waves.catalog.purging import TRACES, Purged
from waves.ingest import purge_customers
from waves.ingest.retention import expired_deliveries, purge_unread
from waves.lake import Days, Lake, open_lake
from waves.lineage import catalogued
from waves.lineage.catching_up import for_a_run, told
from waves.report.editions import delete_editions, withdraw_full_editions
from waves.serving.publish import publish_catalog
from waves.serving.rebuild import erase_traces
from waves.site import Site

log = logging.getLogger(__name__)


def apply_retention(lake: Lake, day: date) -> list[str]:
    """For the run of `day`. Return the inbox files that hold expired readings, which only their owner may delete."""
    names = purge_customers(lake, day)
    with told("The catalog's purge is left for the next run, or for waves lake purge"), for_a_run(lake.site) as catalog:
        purge_nodes(lake, catalog, purging.expired(catalog, lake.manifest))
    return names


def purge_expired(site: Site, dry_run: bool = False) -> list[Purged]:
    with catalogued(site) as catalog, open_lake(site) as lake:
        for kind in site.settings.retention.days:
            if not catalog.objects("WHERE kind = ? LIMIT 1", kind):
                log.warning('[retention] names the kind "%s", which no object has. Check its spelling.', kind)
        # As in a run, readings expire by the last day that was run, so that an old history can still be studied.
        day, rewritten = Days(lake).last(), []
        if day and dry_run:
            hashes = purging.holding(catalog, (each["sha256"] for each in expired_deliveries(lake, day)))
            rewritten = [each for each in hashes if catalog.object(catalog.node(each).object).personal]
        elif day:
            purge_customers(lake, day)
        due = purging.expired(catalog, lake.manifest) | dict.fromkeys(rewritten, purging.customers_reason(catalog))
        purged = purging.foreseen(catalog, lake.manifest, due)
        if not dry_run:
            purge_nodes(lake, catalog, due)
        return purged


def purge_on_request(site: Site, reference: str, reason: str | None = None, dry_run: bool = False) -> list[Purged]:
    with catalogued(site) as catalog, open_lake(site) as lake:
        if not dry_run:
            # A request that was killed may have taken its object's name away already.
            _finish(lake, catalog)
        nodes = purging.asked_for(catalog, lake.manifest, reference)
        exports = {each.sha256 for each in nodes if each.form == RAW and catalog.object(each.object).kind == "export"}
        numbers = [*(node.id for node in nodes), *purging.holding(catalog, exports)]
        due = dict.fromkeys(numbers, f"on request: {reason}" if reason else "on request")
        for sha256 in () if dry_run else filter(None, exports):
            purge_unread(lake, sha256)
            log.warning("If the inbox still holds this export, delete it there.")
        purged = purging.foreseen(catalog, lake.manifest, due)
        if not dry_run:
            purge_nodes(lake, catalog, due, on_request=True)
        return purged


def purge_nodes(lake: Lake, catalog: Catalog, due: dict[int, str], on_request: bool = False) -> None:
    for node in map(catalog.node, due):
        found = catalog.object(node.object)
        if found.kind == "report" and "day" in node.properties and node == catalog.latest(found.id):
            day = date.fromisoformat(node.properties["day"])
            if found.personal:
                withdraw_full_editions(lake.site, day)
            elif not on_request:
                delete_editions(lake.site, day)
    if due:
        purging.purge(catalog, due, on_request)
    _finish(lake, catalog)
    if due:
        publish_catalog(lake.site)


def _finish(lake: Lake, catalog: Catalog) -> None:
    purging.delete_files(catalog, lake.manifest)
    sweep_drafts(lake.site)
    if purging.has_traces(catalog):
        # SQLite leaves copies behind when it moves rows between pages, even with secure_delete.
        catalog.db.execute("VACUUM")
        erase_traces(lake)
        catalog.db.execute("DELETE FROM leftovers WHERE place = ?", (TRACES,))
