"""Brings the catalog in line with the pipeline's own records. Doing it twice changes nothing.

Those records keep only the latest of each thing. So whatever overwrites them catches up first, in case the last run
was killed, and again when it has done.
"""

import logging
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from datetime import date

from filelock import FileLock, Timeout

from waves.catalog import Catalog, open_catalog
from waves.catalog.parquet_hashes import hash_new_parquet
from waves.errors import WavesError
from waves.files import stamp_of
from waves.filters import FilterGraph
from waves.lake import Lake
from waves.lake.store import read_lake
from waves.lineage.alerts import enter_alerts
from waves.lineage.days import enter_days
from waves.lineage.exports import enter_exports
from waves.lineage.marks import Marks
from waves.lineage.privacy import hide_files
from waves.lineage.recipes import enter_recipe
from waves.lineage.reports import enter_reports, expect_reports
from waves.lineage.runs import enter_runs
from waves.lineage.settings import enter_settings
from waves.serving.publish import publish_catalog
from waves.site import Site

log = logging.getLogger(__name__)

_RECORDS = ("lake/manifest.sqlite", "journal.sqlite", "runs.sqlite", "reports")
# A run has a deadline, and what it cannot catalogue now is caught up later.
_PATIENCE_MS = 10_000


@contextmanager
def catalogued(site: Site) -> Iterator[Catalog]:
    """The catalog, with all that the lake has. It never waits for a run, which catalogues its own work."""
    with open_catalog(site) as catalog:
        if _is_behind(catalog):
            with told(), suppress(Timeout), FileLock(site.run_lock, timeout=0), ExitStack() as held:
                has_lake = site.manifest_file.exists()
                _catch_up(catalog, held.enter_context(read_lake(site)) if has_lake else None)
        hide_files(catalog)
        yield catalog


@contextmanager
def cataloguing(lake: Lake) -> Iterator[None]:
    """Catalogue what the block makes, even if it fails. An interruption is not kept waiting."""
    _keep_up(lake)
    try:
        yield
    except Exception:
        _keep_up(lake)
        raise
    _keep_up(lake)
    with told():
        publish_catalog(lake.site)


def keep_recipe(lake: Lake, graph: FilterGraph) -> None:
    """Before a replay: keep the rules and settings that it is about to use."""
    with told(), for_a_run(lake.site) as catalog, catalog.transaction():
        _catch_up(catalog, lake)
        enter_recipe(catalog, lake, graph)


def keep_settings(lake: Lake, report: date | None = None) -> None:
    """Before a publication apart from a replay: keep the model that it locates with, and note the report to come."""
    with told(), for_a_run(lake.site) as catalog, catalog.transaction():
        enter_settings(catalog)
        expect_reports(catalog, [report] if report else [])


def _keep_up(lake: Lake) -> None:
    with told(), for_a_run(lake.site) as catalog:
        if _is_behind(catalog):
            _catch_up(catalog, lake)
        hide_files(catalog)


def _catch_up(catalog: Catalog, lake: Lake | None) -> None:
    """One transaction, in which parents come before their children. The caller holds the lake."""
    stamps = _stamps(catalog.site)
    with catalog.transaction():
        runs = enter_runs(catalog)
        if lake:
            has_live = enter_exports(catalog, lake)
            replaced = enter_days(catalog, lake, runs)
            enter_alerts(catalog, lake, replaced, has_live)
            enter_reports(catalog, lake, runs)
            hash_new_parquet(catalog, lake.manifest)
        Marks(catalog).set("stamps", stamps)


def _is_behind(catalog: Catalog) -> bool:
    """A run that was killed changes no file, and neither does a report that is written again."""
    marks, stamps = Marks(catalog), _stamps(catalog.site)
    is_awaited = marks.get("unfinished") or marks.get("reports")
    return any(stamps[: len(_RECORDS)]) and bool(is_awaited or marks.get("stamps") != stamps)


def _stamps(site: Site) -> list[object]:
    """The last is there for a meter that has just been declared a customer's."""
    return [*(list(stamp_of(site.var / name) or ()) for name in _RECORDS), site.customers_version]


@contextmanager
def for_a_run(site: Site) -> Iterator[Catalog]:
    with open_catalog(site) as catalog:
        catalog.db.execute(f"PRAGMA busy_timeout = {_PATIENCE_MS}")
        yield catalog


@contextmanager
def told(outcome: str = "The catalog is not up to date, and will catch up once it can") -> Iterator[None]:
    """Operators need the morning's report more than its lineage, whatever has gone wrong."""
    try:
        yield
    except Exception as error:
        cause = error if isinstance(error, WavesError) else f"{type(error).__name__}: {error}"
        log.warning("%s: %s", outcome, cause)
        log.debug("The catalog's failure", exc_info=True)
