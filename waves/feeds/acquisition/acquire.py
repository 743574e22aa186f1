"""Says which sources are due, polls them, and admits what is new."""

import sqlite3
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

from waves import clock
from waves.feeds.acquisition.dispatch import Dispatcher
from waves.feeds.acquisition.download import LONGEST_WAIT, Validators
from waves.feeds.acquisition.freshness import back_off, periods
from waves.feeds.acquisition.health import SourceHealth
from waves.feeds.acquisition.polls import Poll, Wrappers, poll_source
from waves.feeds.acquisition.seen import SeenEntries
from waves.feeds.acquisition.settings import AcquisitionSettings
from waves.feeds.acquisition.sources import SourceSpec
from waves.feeds.acquisition.state import SourceState
from waves.feeds.items import Item
from waves.timeline import MINUTE, Instant, moment

_AT_ONCE: Instant = 0


class Acquisition:
    """All that it knows is in `db`, and only `admit` and `forget` write: a poll that is lost is simply made again.

    `wrappers` read the sources that are neither files, web pages nor databases, by address. `settings` may be replaced.
    """

    def __init__(self, db: sqlite3.Connection, settings: AcquisitionSettings, wrappers: Wrappers | None = None) -> None:
        self.settings = settings
        self._db, self._wrappers = db, wrappers or {}
        self._dispatcher = Dispatcher(lambda: (self.settings.parallel, self.settings.per_host))

    def due(self, specs: Iterable[SourceSpec], now: Instant) -> list[SourceSpec]:
        """The longest overdue first. The budget is shared among `specs`, which must be all the sources in use."""
        times = self._due_times(specs, now)
        return sorted((spec for spec, at in times.items() if at <= now), key=times.__getitem__)

    def next_due(self, specs: Iterable[SourceSpec]) -> Instant | None:
        return min(self._due_times(specs, clock.now()).values(), default=None)

    def rested(self, specs: Iterable[SourceSpec], now: Instant) -> list[SourceSpec]:
        """All but those that the network was asked for within the shortest period."""
        period = self.settings.shortest_period
        states = ((spec, self._state(spec.key)) for spec in specs)
        return [spec for spec, state in states if state.is_local or not 0 <= now - state.polled_at < period]

    def poll(self, specs: Iterable[SourceSpec]) -> Iterator[Poll]:
        """Start to read them, due or not. The polls come as they end, and may be taken on another thread."""
        return self._dispatcher.run([self._job(spec) for spec in specs])

    def admit(self, poll: Poll) -> list[Item]:
        """The poll's new items, oldest first. They are marked as seen in the caller's transaction."""
        if not poll.was_asked:
            return []
        state, seen = self._state(poll.spec.key), SeenEntries(self._db, poll.spec.key)
        has_keys = poll.spec.kind == "sql" or poll.spec.address in self._wrappers
        items, known = seen.record(poll.document, poll.at, has_keys) if poll.document else ([], 0)
        state = state.after(poll, len(items), known)
        state.save(self._db)
        if items:
            # A source that is empty or cut for a while comes back whole, however long it is.
            seen.prune(self.settings.remember + state.longest)
        return items

    def held(self, key: str) -> list[Item]:
        """What the source held when it was last read, oldest first."""
        return SeenEntries(self._db, key).held()

    def health(self, specs: Iterable[SourceSpec] | None = None) -> list[SourceHealth]:
        """Of those that have been polled, among `specs` or in all."""
        states = self._states()
        chosen = states.values() if specs is None else (states[spec.key] for spec in specs if spec.key in states)
        return [SourceHealth.of(*each) for each in self._plan(list(chosen))]

    def forget(self, key: str) -> None:
        self._db.execute("DELETE FROM polled_sources WHERE key = ?", [key])
        SeenEntries(self._db, key).clear()

    def _job(self, spec: SourceSpec) -> tuple[str | None, Callable[[], Poll]]:
        state, now = self._state(spec.key), clock.now()
        if state.is_of(spec) and state.not_before and 0 < state.not_before - now <= LONGEST_WAIT:
            until = moment(state.not_before).isoformat(timespec="seconds")
            error = f"the server has asked to be left alone until {until}."
            return None, partial(Poll, spec, now, error=error, was_asked=False)
        known = state.validators if state.is_of(spec) else Validators()
        return spec.host, partial(poll_source, spec, known, self.settings, self._wrappers)

    def _due_times(self, specs: Iterable[SourceSpec], now: Instant) -> dict[SourceSpec, Instant]:
        states, times = self._states(), dict.fromkeys(specs, _AT_ONCE)
        known = {spec.key: spec for spec in times if spec.key in states and states[spec.key].is_of(spec)}
        for state, _, due_at in self._plan([states[key] for key in known]):
            # Else a clock that has been set back would stop the source until it had caught up.
            if state.polled_at <= now + MINUTE:
                times[known[state.key]] = due_at
        return times

    def _plan(self, states: Sequence[SourceState]) -> Iterator[tuple[SourceState, int, Instant]]:
        """Each with its period, and the time of its next poll."""
        shares = iter(periods([state.activity for state in states if not state.is_local], self.settings))
        for state in states:
            period = self.settings.local_period if state.is_local else next(shares)
            wait = back_off(period, state.failures, self.settings) if state.failures else period
            yield state, period, max(state.polled_at + wait, state.not_before or _AT_ONCE)

    def _state(self, key: str) -> SourceState:
        row = self._db.execute("SELECT * FROM polled_sources WHERE key = ?", [key]).fetchone()
        return SourceState.from_row(row) if row else SourceState(key)

    def _states(self) -> dict[str, SourceState]:
        rows = self._db.execute("SELECT * FROM polled_sources ORDER BY key")
        return {row["key"]: SourceState.from_row(row) for row in rows}
