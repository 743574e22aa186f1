"""The doctor's rounds for a server: made in the background, and only while someone looks, so that no page waits."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Lock
from typing import Generic, TypeVar

from waves import clock
from waves.background import in_background
from waves.care.checks import COSTLY
from waves.care.doctor import examine, in_order, quick_checks, settings_finding
from waves.care.findings import Finding
from waves.care.status import Status, status_of
from waves.errors import WavesError
from waves.site import Site, load_site
from waves.timeline import Instant

T = TypeVar("T")

_QUICK_HOLD_S = 30
# Servers lock an account after a few refused logins in a row.
_COSTLY_HOLD_S = 600


@dataclass(frozen=True)
class Round:
    is_checking: bool
    at: Instant | None
    status: Status | None
    findings: list[Finding]


class _Kept(Generic[T]):
    """The last result of some work, which is started again once it is old, or the settings have changed."""

    def __init__(self, work: Callable[[Site], T], hold_s: float) -> None:
        self._work, self._hold_s = work, hold_s
        self._site: Site | None = None
        self._expires = -math.inf
        self._running: Future[None] | None = None
        self.result: T | None = None

    def refresh(self, site: Site) -> bool:
        """Return whether the work is under way."""
        if self._running and not self._running.done():
            return True
        if site is self._site and time.monotonic() < self._expires:
            return False
        self._site, self._running = site, in_background(lambda: self._renew(site))
        return True

    def _renew(self, site: Site) -> None:
        try:
            self.result = self._work(site)
        finally:
            self._expires = time.monotonic() + self._hold_s


class Rounds:
    def __init__(self) -> None:
        self._lock = Lock()
        self._quick = _Kept(_quick_round, _QUICK_HOLD_S)
        self._costly = _Kept(_costly_round, _COSTLY_HOLD_S)

    def latest(self, site: Site) -> Round:
        """At once. It starts another round if the last is old."""
        with self._lock:
            is_checking = self._quick.refresh(site) | self._costly.refresh(site)
            at, status, findings = self._quick.result or (None, None, [])
            return Round(is_checking, at, status, in_order([*findings, *(self._costly.result or [])]))


def _quick_round(site: Site) -> tuple[Instant, Status, list[Finding]]:
    status = in_background(lambda: status_of(site))
    findings = examine(site, [_settings, *quick_checks()])
    return clock.now(), status.result(), findings


def _costly_round(site: Site) -> list[Finding]:
    return examine(site, COSTLY)


def _settings(site: Site) -> list[Finding]:
    """site.toml"""
    # A server goes on with the last settings that had no mistake.
    try:
        load_site(site.folder)
    except WavesError as error:
        return [settings_finding(str(error))]
    return []
