"""The life of the server, from taking the store to giving it back."""

import asyncio
import logging
import signal
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, nullcontext
from threading import Event, Thread

import uvicorn
from fastapi import FastAPI

from waves.access.address import announced
from waves.care.feeds import feeds_database
from waves.care.watch import keeping_watch
from waves.errors import WavesError
from waves.server.app import create_app
from waves.server.confinement import warm_up
from waves.server.follow import Follower
from waves.server.listening import Door, open_doors
from waves.server.snapshots import Snapshots
from waves.server.state import Hosted, Served
from waves.serving.embedded import EmbeddedStore
from waves.serving.owner import Owner, owning, refuse_second_owner
from waves.serving.remote import outside_store
from waves.serving.store import store_folder
from waves.site import Site
from waves.site.console import Console

log = logging.getLogger(__name__)

_LOOK_SECONDS = 0.2
_GRACE_SECONDS = 3


class _Stopped(BaseException):
    pass


def serve(site: Site, console: Console, on_ready: Callable[[], None]) -> None:
    """Until SIGTERM or SIGINT. Requests are answered in other threads, while this one follows the journal."""
    # A missing password is a mistake to tell at once, not an outage to wait out.
    outside_store(site)
    with _until_signal() as stopping:
        refuse_second_owner(site)
        with open_doors(site, console) as doors:
            owner = Owner(doors[-1].url)
            warm_up()
            with (
                owning(site, owner),
                announced(site, doors[0].url),
                closing(EmbeddedStore(store_folder(site))) as store,
            ):
                snapshots = Snapshots(store, site.var / "snapshots")
                served = Served(
                    site=site, owner=owner, store=store, snapshots=snapshots, stopping=stopping, console=console
                )
                with (
                    closing(served.rollup),
                    _answering(served, doors) as thread,
                    closing(Follower(served)) as follower,
                    keeping_watch(site),
                ):
                    follower.look()
                    for _ in _while_serving(served, doors, thread, on_ready):
                        follower.look()
                        served.rollup.follow(served.site)


def serve_alone(site: Site, console: Console, on_ready: Callable[[], None]) -> None:
    """A folder of feeds or passes, which has no triplestore and no journal to follow."""
    with _until_signal() as stopping, open_doors(site, console) as doors:
        hosted = Hosted(site=site, stopping=stopping, console=console)
        # Subscriptions' URLs are made from its address. A folder of passes may be read-only, and needs none.
        address = announced(site, doors[0].url) if feeds_database(site).exists() else nullcontext()
        with address, _answering(hosted, doors) as thread:
            for _ in _while_serving(hosted, doors, thread, on_ready):
                pass


def _while_serving(hosted: Hosted, doors: list[Door], thread: Thread, on_ready: Callable[[], None]) -> Iterator[None]:
    log.info("Serving %s at %s", hosted.site.name, doors[0].url)
    on_ready()
    while not hosted.stopping.wait(_LOOK_SECONDS):
        if not thread.is_alive():
            raise WavesError("the web server has stopped. Start waves serve again.")
        yield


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


@contextmanager
def _answering(served: Hosted, doors: list[Door]) -> Iterator[Thread]:
    app = create_app(served)
    servers = {door: uvicorn.Server(_config(app, door)) for door in doors}

    async def answer() -> None:
        await asyncio.gather(*(server.serve([door.listener]) for door, server in servers.items()))

    thread = Thread(target=asyncio.run, args=(answer(),), daemon=True)
    thread.start()
    try:
        yield thread
    finally:
        for server in servers.values():
            server.should_exit = True
        thread.join()


def _config(app: FastAPI, door: Door) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        http="h11",
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE_SECONDS,
    )
    config.load()
    config.ssl = door.tls
    return config
