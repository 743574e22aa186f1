"""Acquisition, evaluation and diffusion in turn (RoSeS §3), for one pass or until stopped.

Polls are fetched outside any transaction. One transaction then marks their items as seen and stores the windows and
the results, and diffusion works from what is stored. So a kill at any moment loses and doubles nothing.
"""

import logging
import time
from collections.abc import Iterable, Sequence
from threading import Event

from waves import clock
from waves.database import transaction
from waves.errors import InputError
from waves.feeds.acquisition import Poll, SourceSpec, without_secrets
from waves.feeds.diffusion.subscriptions import DOCUMENTS
from waves.feeds.service.arrivals import Arrivals
from waves.feeds.service.evaluating import Evaluation
from waves.feeds.service.plan import Plan, descriptions
from waves.feeds.service.registry import Registry, revision_of
from waves.feeds.service.settings import reread_settings
from waves.feeds.service.site import upkeep_of
from waves.feeds.service.state import State
from waves.files import stamp_of
from waves.text import printable
from waves.timeline import SECOND

log = logging.getLogger(__name__)

_TICK_SECONDS = 0.25
_TIDY_SECONDS = 30
_LEAST_REST_SECONDS = 1
_MOST_REST_SECONDS = 10


class Runner:
    """Its maker holds the state's lock. After an error, make a new one: its graph may be ahead of the database."""

    def __init__(self, state: State) -> None:
        self._state, self._acquisition = state, state.acquisition
        self._evaluation = Evaluation(state.store, state.acquisition.held)
        self._arrivals = Arrivals(state.acquisition)
        self._stamp = stamp_of(state.settings_file)
        self._errors: dict[str, str | None] = {}
        self._requests: dict[int, tuple[bool, set[str]]] = {}
        self._redone: set[str] = set()
        self._post = state.new_post()
        self._upkeep = upkeep_of(state)
        self._rests_until = self._delivered_at = 0.0
        with transaction(state.db):
            self._plan = self._follow(Registry(state.db))

    def once(self, publication: str | None = None, spares_recent: bool = False) -> list[str]:
        """Poll one publication's sources, or poll all and write every output. Gives the outputs' failures."""
        specs = self._asked(publication, spares_recent)
        new = self._commit(sorted(self._acquisition.poll(specs), key=lambda poll: poll.spec.key))
        if self._upkeep:
            self._upkeep.look(force=True)
            self._commit([])
        failures = self._deliver(force=publication is None)
        self._tidy()
        self._post.drain()
        failed = sum(map(bool, self._errors.values()))
        log.info("Sources polled: %d%s. New items: %d.", len(specs), f", of which {failed} failed" * bool(failed), new)
        return failures

    def run(self, stop: Event) -> None:
        began = tidied_at = time.monotonic()
        is_untidy = False
        try:
            while not stop.is_set():
                started = time.monotonic()
                is_untidy |= self._tick()
                # Sooner at first, or the graph would be drawn with no counts.
                if is_untidy and started > tidied_at + min(tidied_at - began, _TIDY_SECONDS):
                    self._tidy()
                    tidied_at, is_untidy = time.monotonic(), False
                stop.wait(started + _TICK_SECONDS - time.monotonic())
            self._tidy()
        finally:
            self._post.stop()

    def _tick(self) -> bool:
        """Whether any source has answered."""
        self._watch_settings()
        self._commit([])
        self._arrivals.start([*self._due(), *self._take_requests()])
        polls = self._arrivals.take()
        self._commit(polls)
        for _, keys in self._requests.values():
            keys &= self._arrivals.pending
        done = {number: is_whole for number, (is_whole, keys) in self._requests.items() if not keys}
        if polls or done or time.monotonic() > self._delivered_at + _LEAST_REST_SECONDS:
            self._deliver(force=any(done.values()))
            self._delivered_at = time.monotonic()
            self._post.start()
        if self._upkeep:
            self._upkeep.look(force=bool(done))
        for number in done:
            self._state.db.execute("DELETE FROM requests WHERE id = ?", (number,))
            del self._requests[number]
        return bool(polls)

    def _due(self) -> list[SourceSpec]:
        """Sharing the budget takes every source's state, so it is not done at every tick."""
        if time.monotonic() < self._rests_until:
            return []
        specs, now = self._regular(), clock.now()
        due_at = self._acquisition.next_due(specs)
        rest = _MOST_REST_SECONDS if due_at is None else (due_at - now) / SECOND
        self._rests_until = time.monotonic() + min(max(rest, _LEAST_REST_SECONDS), _MOST_REST_SECONDS)
        return self._acquisition.due(specs, now)

    def _regular(self) -> list[SourceSpec]:
        return self._plan.regular(self._acquisition.health() if self._plan.searched else [], clock.now())

    def _asked(self, publication: str | None, spares_recent: bool) -> list[SourceSpec]:
        specs = self._plan.asked(publication) if publication else self._regular()
        return self._acquisition.rested(specs, clock.now()) if spares_recent else specs

    def _take_requests(self) -> Iterable[SourceSpec]:
        for number, publication, spares_recent in self._state.db.execute("SELECT * FROM requests").fetchall():
            if number not in self._requests:
                # What was asked for may have been defined since this tick began.
                self._commit([])
                specs = self._asked(publication, spares_recent)
                self._requests[number] = publication is None, {spec.key for spec in specs}
                yield from specs

    def _commit(self, polls: Sequence[Poll]) -> int:
        """Gives the number of new items."""
        db = self._state.db
        if not polls and revision_of(db) == self._plan.revision:
            return 0
        with transaction(db):
            if revision_of(db) != self._plan.revision:
                self._plan = self._follow(Registry(db))
            polls = [poll for poll in polls if poll.spec.key in self._plan.known]
            items = [item for poll in polls for item in self._acquisition.admit(poll)]
            self._evaluation.evaluate(items, clock.now())
            if (
                polls
                and self._plan.resolver.searchers
                and descriptions(self._acquisition.health()) != self._plan.descriptions
            ):
                self._plan = self._follow(self._plan.registry)
        for poll in polls:
            self._tell(poll)
        return len(items)

    def _follow(self, registry: Registry) -> Plan:
        state, before = self._state, self._state.settings
        state.reload_settings()
        if state.settings != before:
            self._post.stop()
            self._post = state.new_post()
        health = self._acquisition.health()
        plan = Plan(state.directory(registry, health), health)
        self._redone |= self._evaluation.follow(plan.resolver, plan.active, state.settings, clock.now())
        self._arrivals.joins = plan.joins
        for key in {each.key for each in health} - plan.known:
            self._acquisition.forget(key)
        self._rests_until = 0.0
        return plan

    def _watch_settings(self) -> None:
        state = self._state
        if (stamp := stamp_of(state.settings_file)) == self._stamp:
            return
        self._stamp = stamp
        try:
            state.written = reread_settings(state.folder, state.site)
        except InputError as error:
            log.warning("The settings stay as they were. %s", error)
            return
        with transaction(state.db):
            self._plan = self._follow(Registry(state.db))

    def _deliver(self, force: bool) -> list[str]:
        diffusion, store, subscriptions = self._state.diffusion, self._state.store, self._plan.subscriptions
        if self._redone and not force:
            stale = [each for each in subscriptions if each.statement.publication in self._redone]
            diffusion.deliver([each for each in stale if each.kind in DOCUMENTS], store, clock.now(), force=True)
        self._redone.clear()
        return diffusion.deliver(subscriptions, store, clock.now(), force)

    def _tidy(self) -> None:
        state = self._state
        with transaction(state.db):
            cursors, owed = state.diffusion.owed(), dict[str, int]()
            for number, name in state.db.execute("SELECT id, publication FROM subscriptions"):
                if number in cursors:
                    owed[name] = min(cursors[number], owed.get(name, cursors[number]))
            state.store.prune(max(state.settings.keep, state.settings.outputs.items), owed)
            state.store.set_counters(self._evaluation.nodes())

    def _tell(self, poll: Poll) -> None:
        """Once for each failure, however long it lasts."""
        if poll.error != self._errors.get(poll.spec.key):
            self._errors[poll.spec.key] = poll.error
            news = printable(poll.error or "it answers again.")
            log.log(logging.WARNING if poll.error else logging.INFO, "%s: %s", without_secrets(poll.spec.address), news)
