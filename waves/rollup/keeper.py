"""Fills the rollup in the server's background, so that neither a run nor a page pays for it."""

import logging
import sqlite3
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from threading import Event, Lock, Thread

import duckdb
import pyarrow as pa

from waves.errors import WavesError
from waves.files import stamp_of
from waves.rollup.filling import fill
from waves.rollup.store import Damaged, Rollup, open_rollup, rollup_path
from waves.site import Site

log = logging.getLogger(__name__)

# A morning's day is copied well within this, and a page then shows it.
_PATIENCE_SECONDS = 2
_RETRY_SECONDS = 30


class Keeper:
    """Threads may share it. `then` is called in the background after each filling."""

    def __init__(self, then: Callable[[Site], None] = lambda _: None) -> None:
        self.days_left = 0
        """How many days have yet to be copied."""
        self.edition = 0
        """Rises whenever the rollup has changed."""
        self._then, self._lock, self._closing, self._filled = then, Lock(), Event(), Event()
        self._thread: Thread | None = None
        self._seen: object = None
        self._wait_until = self._retry_at = 0.0

    def follow(self, site: Site) -> None:
        """Begin to fill it if the lake has changed. Otherwise this costs two `stat` calls."""
        mark = site, stamp_of(site.manifest_file)
        with self._lock:
            is_busy = self._thread is not None and self._thread.is_alive()
            if mark[1] is None or is_busy or self._closing.is_set() or time.monotonic() < self._retry_at:
                return
            seen, self._seen = self._seen, mark
            if mark != seen or not rollup_path(site).exists():
                self._wait_until = time.monotonic() + _PATIENCE_SECONDS
                self._filled.clear()
                self._thread = Thread(target=self._fill, args=(site,), name="rollup")
                self._thread.start()

    @contextmanager
    def reading(self, site: Site) -> Iterator[Rollup]:
        """With the lake's latest days, unless they take more than a moment to copy."""
        self.follow(site)
        self._filled.wait(max(0, self._wait_until - time.monotonic()))
        try:
            with self._opened(site) as rollup:
                yield rollup
        except Damaged as error:
            self._discard(site, error)
            raise WavesError(f"{rollup_path(site)} was damaged, and is being made again. Try once more.") from None

    def close(self) -> None:
        """Waits for the batch that is under way."""
        with self._lock:
            self._closing.set()
        if self._thread:
            self._thread.join()

    @contextmanager
    def _opened(self, site: Site) -> Iterator[Rollup]:
        with ExitStack() as stack:
            try:
                rollup = stack.enter_context(open_rollup(site))
            except WavesError as error:
                self._discard(site, error)
                rollup = stack.enter_context(open_rollup(site))
            yield rollup

    def _fill(self, site: Site) -> None:
        try:
            with self._opened(site) as rollup:
                for self.days_left in fill(site, rollup):
                    self.edition += 1
                    if self._closing.is_set():
                        return
        except (WavesError, OSError, sqlite3.Error, duckdb.Error, pa.ArrowException) as error:
            log.warning("The history of sectors and sensors is behind: %s. Trying again.", str(error).rstrip("."))
            self._seen, self._retry_at = None, time.monotonic() + _RETRY_SECONDS
        finally:
            self._filled.set()
        self._then(site)

    def _discard(self, site: Site, error: Exception) -> None:
        """It holds nothing that the lake lacks, so one that is damaged or too new is not worth a message to act on."""
        log.info("Making the rollup again: %s", error)
        for suffix in ("", "-wal", "-shm"):
            Path(f"{rollup_path(site)}{suffix}").unlink(missing_ok=True)
        self._seen = None
