"""Keeps the board and the triplestore in step with the journal and the catalog, which other processes write."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from waves.catalog import Catalog
from waves.console.assessment import assessment_of
from waves.database import open_sqlite
from waves.errors import WavesError
from waves.lake import open_lake
from waves.server.state import Served
from waves.serving.alert_graph import alert_graphs
from waves.serving.catalog_graphs import advance_catalog
from waves.serving.embedded import EmbeddedStore
from waves.serving.owner import is_held, turn
from waves.serving.publish import is_whole, load_lake
from waves.serving.remote import RemoteStore, outside_store

log = logging.getLogger(__name__)

_RETRY_SECONDS = 1
# Nothing tells us that an outside store has gone down, or has come back empty.
_REVIEW_SECONDS = 15
_OBJECTS_A_LOOK = 100


class Follower:
    def __init__(self, served: Served) -> None:
        self._served = served
        self._journal = _Watch(served.site.journal_file, "journal")
        self._catalog = _Watch(served.site.catalog_file, "catalog", wait_ms=50)
        self._catalog_seen: object = None
        self._catalog_trouble: str | None = None
        self._seen: object = None
        self._review_at = 0.0
        self._customers: frozenset[str] = frozenset()
        self._alerts = alert_graphs(served.site)

    def look(self) -> None:
        """With nothing to do, this costs a few `stat` calls and a read of the journal's header."""
        served = self._served
        is_due = time.monotonic() >= self._review_at
        if served.trouble and not is_due:
            return
        try:
            # Taken before the journal is read, so that a change made meanwhile is seen next time.
            mark = served.read_settings(), self._journal.mark()
            if is_due or mark != self._seen:
                # So that no page has to wait for them.
                assessment_of(served.site, served.boards.publication)
                with self._store() as store:
                    is_complete = self._catch_up(store, mark != self._seen)
                self._seen = mark
                self._review_at = time.monotonic() + (_REVIEW_SECONDS if is_complete else _RETRY_SECONDS)
                self._report(None)
            self._follow_catalog(is_due)
        except (WavesError, OSError, sqlite3.Error) as error:
            self._seen, self._review_at = None, time.monotonic() + _RETRY_SECONDS
            self._report(str(error))

    def close(self) -> None:
        self._journal.close()
        self._catalog.close()

    def _follow_catalog(self, is_due: bool) -> None:
        """A little at each look, and never waiting for a writer, since alerts matter more."""
        if not self._catalog.path.exists() or (self._catalog_trouble and not is_due):
            return
        try:
            if (mark := self._catalog.mark()) != self._catalog_seen or is_due:
                with self._store() as store:
                    catalog = Catalog(self._served.site, self._catalog.connection())
                    is_complete = advance_catalog(catalog, store, _OBJECTS_A_LOOK)
                self._catalog_seen, self._catalog_trouble = mark if is_complete else None, None
        except (WavesError, sqlite3.Error) as error:
            self._catalog_seen = None
            if getattr(error, "sqlite_errorcode", None) != sqlite3.SQLITE_BUSY and str(error) != self._catalog_trouble:
                self._catalog_trouble = str(error)
                log.warning(
                    "The catalog cannot be published: %s. waves lake verify tells more.", str(error).rstrip(".")
                )

    def _catch_up(self, store: EmbeddedStore | RemoteStore, has_changed: bool) -> bool:
        site = self._served.site
        # The facts on a meter that has become a customer's must not stay public until the next run.
        is_complete = is_whole(site, store) and site.customers == self._customers
        # A run that has the lake will publish it, and the alerts must not wait for that.
        if not is_complete and not is_held(site.run_lock):
            with open_lake(site) as lake:
                load_lake(lake, store)
            is_complete = has_changed = True
            self._customers = site.customers
        if has_changed or not is_complete:
            if self._alerts[0].site is not site:
                self._alerts = alert_graphs(site)
            with turn(site):
                cases = self._served.board.by_id
                for graph in self._alerts:
                    graph.follow(cases, store)
        return is_complete

    @contextmanager
    def _store(self) -> Iterator[EmbeddedStore | RemoteStore]:
        if outside := outside_store(self._served.site):
            with closing(RemoteStore(outside)) as store:
                yield store
        else:
            yield self._served.store

    def _report(self, trouble: str | None) -> None:
        if trouble and trouble != self._served.trouble:
            log.warning("%s Trying again.", trouble)
        self._served.trouble = trouble


class _Watch:
    """SQLite counts other connections' commits. A file's time is too coarse for that."""

    def __init__(self, path: Path, schema: str, wait_ms: int | None = None) -> None:
        self.path, self._schema, self._wait_ms = path, schema, wait_ms
        self._connection: sqlite3.Connection | None = None
        self._inode = 0

    def connection(self) -> sqlite3.Connection:
        if self._connection is None or not self.path.exists() or self.path.stat().st_ino != self._inode:
            self.close()
            self._connection = open_sqlite(self.path, self._schema)
            self._inode = self.path.stat().st_ino
            if self._wait_ms:
                self._connection.execute(f"PRAGMA busy_timeout = {self._wait_ms}")
        return self._connection

    def mark(self) -> tuple[int, int]:
        commits = self.connection().execute("PRAGMA data_version").fetchone()[0]
        return self._inode, commits

    def close(self) -> None:
        if self._connection:
            self._connection.close()
        self._connection = None
