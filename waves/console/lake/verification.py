"""Verifies the lake in the background, one pass at a time, and keeps the last verdict while the server runs."""

import re
import sqlite3
from collections.abc import Sequence
from concurrent.futures import Future
from contextlib import suppress
from contextvars import copy_context
from datetime import datetime
from threading import Lock
from typing import Literal

from waves import clock
from waves.background import in_background
from waves.catalog import open_catalog
from waves.catalog.verifying import Verdict, verify
from waves.console.lake.shown import Shown
from waves.errors import WavesError
from waves.lineage.entries import Reader
from waves.site import Site

_MOST_FAULTS, _MOST_NAMES = 200, 20
_IMPERSONAL = re.compile(r"var/|days/")


class LakeFault(Shown):
    names: list[str]
    unlisted: int
    """How many more objects it harms, customers' among them."""
    problem: str
    remedy: str


class Verification(Shown):
    state: Literal["none", "running", "sound", "damaged", "failed"]
    started_at: datetime | None = None
    files: int = 0
    fault_count: int = 0
    faults: Sequence[LakeFault] = ()
    """The first 200."""
    cause: str | None = None
    """Why it failed."""


class Verifier:
    def __init__(self) -> None:
        self._lock = Lock()
        self._last: tuple[datetime, Future[Verdict]] | None = None

    def start(self, site: Site) -> None:
        with self._lock:
            if not self._last or self._last[1].done():
                context = copy_context()
                self._last = site.calendar.local(clock.now()), in_background(lambda: context.run(verify, site))

    def last(self, site: Site, personal: bool) -> Verification:
        if not self._last:
            return Verification(state="none")
        started_at, work = self._last
        if not work.done():
            return Verification(state="running", started_at=started_at)
        if error := work.exception():
            return Verification(state="failed", started_at=started_at, cause=str(error))
        verdict, faults = work.result(), []
        for fault in verdict.faults[:_MOST_FAULTS]:
            names = [name for name in fault.names[:_MOST_NAMES] if personal or _is_impersonal(site, name)]
            unlisted = len(fault.names) - len(names)
            faults.append(LakeFault(names=names, unlisted=unlisted, problem=fault.problem, remedy=fault.remedy))
        return Verification(
            state="damaged" if faults else "sound",
            started_at=started_at,
            files=verdict.files,
            fault_count=len(verdict.faults),
            faults=faults,
        )


def _is_impersonal(site: Site, name: str) -> bool:
    """If the catalog cannot say, the name is kept back."""
    if _IMPERSONAL.match(name):
        return True
    with suppress(WavesError, sqlite3.DatabaseError), open_catalog(site) as catalog:
        return bool(Reader(catalog, personal=False).find(name))
    return False
