"""Does in other threads whatever writes to the catalog on a reader's behalf, so that no page waits for a writer."""

import logging
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from contextvars import copy_context
from dataclasses import dataclass, field
from functools import partial
from threading import Lock
from typing import Any

from waves.background import in_background
from waves.catalog import Catalog, open_catalog
from waves.catalog.index import thesaurus_of
from waves.catalog.store import NotCatalogued
from waves.lineage import catalogued
from waves.site import Site

log = logging.getLogger(__name__)

Aside = tuple[Callable[..., object], tuple[Any, ...]]

_PATIENCE_SECONDS = 2


@dataclass(frozen=True)
class Reading(Catalog):
    """A catalog that only notes what its reader would write."""

    asides: list[Aside] = field(default_factory=list)

    def aside(self, write: Callable[..., object], *values: Any) -> None:
        self.asides.append((write, values))


class Desk:
    def __init__(self) -> None:
        self._lock = Lock()
        self._catching_up: Future[None] | None = None
        self._awaited_until = 0.0
        # The process does not end before an executor's queue is empty, so stopping the server loses no read.
        self._clerk = ThreadPoolExecutor(1, "asides")

    @property
    def is_behind(self) -> bool:
        """Part of the lake has yet to be catalogued, and readers no longer wait for it."""
        return bool(self._catching_up and not self._catching_up.done() and time.monotonic() >= self._awaited_until)

    @contextmanager
    def catalog(self, site: Site) -> Iterator[Catalog]:
        """As it stands, if catching up with the lake takes long."""
        with self._lock:
            if not self._catching_up or self._catching_up.done():
                self._awaited_until = time.monotonic() + _PATIENCE_SECONDS
                self._catching_up = in_background(partial(_catch_up, site))
            work, patience = self._catching_up, self._awaited_until - time.monotonic()
        is_behind = wait([work], max(patience, 0)).not_done
        with open_catalog(site) as catalog:
            try:
                yield (reading := Reading(site, catalog.db))
            except NotCatalogued:
                if is_behind:
                    raise NotCatalogued("the lake is still being catalogued. Try again in a moment.") from None
                raise
        self.write_later(site, reading.asides)

    def write_later(self, site: Site, asides: Sequence[Aside]) -> None:
        """Under the name of whoever made the present request."""
        if asides:
            self._clerk.submit(copy_context().run, _write, site, asides)

    def settle(self) -> None:
        """Wait until the reads so far are in the log."""
        self._clerk.submit(int).result()


def _catch_up(site: Site) -> None:
    try:
        with catalogued(site) as catalog:
            thesaurus_of(catalog)
    except Exception as error:
        log.warning("The catalog could not catch up with the lake: %s", error)


def _write(site: Site, asides: Sequence[Aside]) -> None:
    try:
        with open_catalog(site) as catalog, catalog.transaction():
            for write, values in asides:
                write(catalog, *values)
    except Exception as error:
        log.error("A read is not in the catalog's log: %s", error)
