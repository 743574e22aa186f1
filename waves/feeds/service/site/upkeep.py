"""Keeps a site's context and catalog in step with its feeds. A failure of either is told, and stops no feed."""

import logging
import math
import sqlite3
import time
from collections.abc import Iterator
from contextlib import contextmanager

from waves.database import transaction
from waves.errors import WavesError
from waves.feeds.service.registry import note_change, revision_of
from waves.feeds.service.site.alerts import AlertSource
from waves.feeds.service.site.context import Context
from waves.feeds.service.site.entries import enter_feeds, sources_revision
from waves.feeds.service.state import State
from waves.site import Site

log = logging.getLogger(__name__)

_LEAST_REST_SECONDS = 1
# A runner gives it at most this share of its time.
_BUSIEST = 0.1
_SECONDS_TO_CATALOGUE = 2


class Upkeep:
    def __init__(self, state: State, site: Site) -> None:
        self._state, self._site, self._alerts = state, site, AlertSource(site)
        self._joined: object = None
        self._entered: object = None
        self._tags: int | None = None
        self._rests_until = 0.0
        self._troubles: dict[str, str] = {}

    def follow_edit(self) -> None:
        directory = self._state.directory()
        with self._told("The alerts' context"):
            Context(self._site, directory).declare()
        with self._told("The catalog"):
            enter_feeds(self._site, directory, math.inf)

    def join(self) -> list[str]:
        """From what the sources are known to hold. Gives the publications whose sources are worth polling now."""
        state = self._state
        context = Context(self._site, state.directory())
        context.declare()
        if context.pairings:
            context.join(self._alerts.snapshot(), state.acquisition.held, state.store)
        return context.worth_polling()

    def look(self, force: bool = False) -> None:
        """For the runner, at each tick."""
        if (started := time.monotonic()) < self._rests_until and not force:
            return
        db = self._state.db
        polled = tuple(db.execute("SELECT count(succeeded_at), total(items) FROM polled_sources").fetchone())
        feeds = revision_of(db), polled
        with self._told("The alerts' context"):
            if (stamp := (feeds, self._alerts.stamp)) != self._joined:
                self.join()
                self._joined = stamp
        with self._told("The catalog"):
            if feeds != self._entered and enter_feeds(self._site, self._state.directory(), _SECONDS_TO_CATALOGUE):
                self._entered = feeds
            self._follow_tags()
        self._rests_until = time.monotonic() + max(_LEAST_REST_SECONDS, (time.monotonic() - started) / _BUSIEST)

    def _follow_tags(self) -> None:
        """Collections are resolved again."""
        db = self._state.db
        if (tags := sources_revision(self._site)) != self._tags:
            self._tags = tags
            if db.execute("SELECT 1 FROM definitions WHERE json_array_length(shape, '$.searches')").fetchall():
                with transaction(db):
                    note_change(db)

    @contextmanager
    def _told(self, subject: str) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            if str(error) != self._troubles.get(subject):
                log.warning("%s is behind the feeds: %s", subject, error, exc_info=_is_bug(error))
            self._troubles[subject] = str(error)
        else:
            self._troubles.pop(subject, None)


def _is_bug(error: Exception) -> bool:
    return not isinstance(error, WavesError | OSError | sqlite3.Error)
