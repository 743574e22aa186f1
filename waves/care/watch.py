"""Keeps watch beside a server or a worker: tells of urgent alerts and of a missing report, and drains the outbox."""

import logging
import sqlite3
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from threading import Event, Thread

from waves import clock
from waves.care.airflow import health
from waves.delivery.courier import Courier
from waves.delivery.late import post_late
from waves.delivery.outbox import open_outbox
from waves.delivery.readers import channels_of
from waves.delivery.reports import post_forgotten_report
from waves.delivery.urgent import post_urgent
from waves.errors import InputError, WavesError
from waves.files import stamp_of
from waves.site import Site
from waves.site.load import edits_of, load_site
from waves.timeline import ONE_DAY

log = logging.getLogger(__name__)

_SECONDS_A_LOOK = 1
_SECONDS_A_REVIEW = 15
# A look may take at most this share of the time, however often the journal changes.
_BUSIEST = 0.05
_SECONDS_TO_STOP = 3


def post_what_is_due(site: Site) -> None:
    """One that fails holds back no other: a damaged journal is the very reason for a late notice."""
    if site.settings.recipients:
        yesterday = site.calendar.day_of(clock.now()) - ONE_DAY
        with open_outbox(site.var) as outbox, ExitStack() as afterwards:
            afterwards.callback(post_late, outbox, site, yesterday, lambda: health(site).state)
            afterwards.callback(post_forgotten_report, outbox, site)
            post_urgent(outbox, site)


@contextmanager
def keeping_watch(site: Site) -> Iterator[None]:
    """In a thread. Any number of processes may do so at once."""
    watch, stop = _Watch(site), Event()
    thread = Thread(target=watch.run, args=(stop,), name="watch", daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop.set()
        thread.join(_SECONDS_TO_STOP)
        watch.courier.stop(_SECONDS_TO_STOP)


class _Watch:
    def __init__(self, site: Site) -> None:
        self.courier, self._site = Courier(site.var), site
        self._settings: object = None
        self._journal: object = None
        self._review_at = 0.0
        self._trouble: str | None = None

    def run(self, stop: Event) -> None:
        while not stop.is_set():
            spent = time.thread_time()
            try:
                self._look()
                self._trouble = None
            except Exception as error:
                if str(error) != self._trouble:
                    is_bug = not isinstance(error, WavesError | OSError | sqlite3.Error)
                    log.warning("Messages cannot be sent: %s", error, exc_info=is_bug)
                self._trouble = str(error)
            stop.wait(min(max(_SECONDS_A_LOOK, (time.thread_time() - spent) / _BUSIEST), _SECONDS_A_REVIEW))

    def _look(self) -> None:
        settings, journal = edits_of(self._site.folder), stamp_of(self._site.journal_file)
        if settings != self._settings:
            self._settings, self._review_at = settings, 0
            # The process that we run beside tells of the mistake.
            with suppress(InputError):
                self._site = load_site(self._site.folder)
        try:
            if journal != self._journal or time.monotonic() >= self._review_at:
                self._journal, self._review_at = journal, time.monotonic() + _SECONDS_A_REVIEW
                post_what_is_due(self._site)
        finally:
            self.courier.start(channels_of(self._site))
