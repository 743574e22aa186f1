"""A state has one runner at a time. Whoever wants a pass becomes it, or asks the one that there is."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from threading import Event

from filelock import FileLock, Timeout

from waves.database import transaction
from waves.errors import WavesError
from waves.feeds.service.moving import follow_move
from waves.feeds.service.runner import Runner
from waves.feeds.service.state import State

_GLANCE_SECONDS = 0.2


def run_until(state: State, stop: Event, on_ready: Callable[[], None]) -> None:
    with _as_runner(state, 5 * _GLANCE_SECONDS) as runner:
        if not runner:
            raise WavesError(f"the feeds of {state.folder} already have a runner, which takes up any change.")
        on_ready()
        runner.run(stop)


def make_pass(state: State, publication: str | None, spares_recent: bool = False) -> list[str]:
    """As `Runner.once`."""
    db, request = state.db, None
    while not request or db.execute("SELECT 1 FROM requests WHERE id = ?", (request,)).fetchall():
        with _as_runner(state, _GLANCE_SECONDS) as runner:
            if runner:
                db.execute("DELETE FROM requests WHERE id = ?", (request,))
                return runner.once(publication, spares_recent)
        if not request:
            request = db.execute("INSERT INTO requests VALUES (NULL, ?, ?)", (publication, spares_recent)).lastrowid
    return state.diffusion.failures()


@contextmanager
def _as_runner(state: State, seconds: float) -> Iterator[Runner | None]:
    try:
        held = FileLock(state.lock).acquire(seconds)
    except Timeout:
        yield None
    else:
        with held:
            with transaction(state.db):
                follow_move(state)
            yield Runner(state)
