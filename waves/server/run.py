"""The life of the server, from taking the store to giving it back."""

import logging
import os
import signal
import socket
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from threading import Event, Thread

import uvicorn

from waves.errors import WavesError
from waves.server.app import create_app
from waves.server.confinement import warm_up
from waves.server.follow import Follower
from waves.server.snapshots import Snapshots
from waves.server.state import Served
from waves.serving.embedded import EmbeddedStore
from waves.serving.owner import Owner, owning, refuse_second_owner
from waves.serving.remote import outside_store
from waves.serving.store import store_folder
from waves.site import Site

log = logging.getLogger(__name__)

_HOST = "127.0.0.1"
_PORTS = range(18_000, 19_000)
_LOOK_SECONDS = 0.2
_GRACE_SECONDS = 3


class _Stopped(BaseException):
    pass


def serve(site: Site, port: int | None, on_ready: Callable[[], None]) -> None:
    """Until SIGTERM or SIGINT. Requests are answered in other threads, while this one follows the journal."""
    # A missing password is a mistake to tell at once, not an outage to wait out.
    outside_store(site)
    with _until_signal() as stopping:
        refuse_second_owner(site)
        with _listen(site, port) as listener:
            owner = Owner(f"http://{_HOST}:{listener.getsockname()[1]}")
            warm_up()
            with owning(site, owner), closing(EmbeddedStore(store_folder(site))) as store:
                served = Served(site, owner, store, Snapshots(store, site.var / "snapshots"), stopping=stopping)
                with _answering(served, listener) as thread, closing(Follower(served)) as follower:
                    follower.look()
                    log.info("Serving %s at %s", site.name, owner.url)
                    on_ready()
                    while not stopping.wait(_LOOK_SECONDS):
                        if not thread.is_alive():
                            raise WavesError("the web server has stopped. Start waves serve again.")
                        follower.look()


@contextmanager
def _until_signal() -> Iterator[Event]:
    """The first signal interrupts whatever is being waited for. Later ones leave the ending alone."""
    stopping, signals = Event(), []

    def stop(number: int, _: object) -> None:
        signals.append(number)
        if len(signals) == 1:
            # The handler may have interrupted this thread inside the event's own lock.
            Thread(target=stopping.set).start()
            raise _Stopped

    before = {number: signal.signal(number, stop) for number in (signal.SIGTERM, signal.SIGINT)}
    try:
        yield stopping
    except BaseException:
        # DuckDB, when interrupted, raises an error of its own.
        if not signals:
            raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _listen(site: Site, port: int | None) -> socket.socket:
    """A site has a port of its own, so that its address outlasts a restart. If that is taken, any will do."""
    if port is None:
        with suppress(OSError):
            return _bind(_PORTS[zlib.crc32(os.fsencode(site.folder)) % len(_PORTS)])
    try:
        return _bind(port or 0)
    except OSError as error:
        cause = os.strerror(error.errno or 0)
        raise WavesError(f"cannot listen on port {port}: {cause}. Choose another with --port.") from None


def _bind(port: int) -> socket.socket:
    listener = socket.create_server((_HOST, port))
    # Connections inherit it. Without it, each answer on a kept connection waits 40 ms for an acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


@contextmanager
def _answering(served: Served, listener: socket.socket) -> Iterator[Thread]:
    config = uvicorn.Config(
        create_app(served),
        loop="asyncio",
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    server = uvicorn.Server(config)
    thread = Thread(target=server.run, args=([listener],), daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        server.should_exit = True
        thread.join()
