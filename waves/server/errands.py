"""Runs what reads the lake's files, a few at a time and off the event loop.

The catalog parses documents and tables in a process of its own. It does not confine exports, so this does.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TypeVar

from fastapi import Request
from fastapi.concurrency import run_in_threadpool

from waves.catalog import Catalog, open_catalog
from waves.catalog.retrieval import Unavailable
from waves.catalog.store import NotCatalogued
from waves.console.lake.desk import Aside, Reading
from waves.errors import InputError
from waves.server.confinement import confined, while_wanted
from waves.server.protocol import Refused
from waves.server.state import Served
from waves.site import Site

T = TypeVar("T")

_SECONDS = 300
_MEMORY_BYTES = 3_000_000_000


async def at_once(served: Served, work: Callable[[Catalog], T]) -> T:
    """For work that parses nothing new."""

    def do() -> T:
        with _as_refusals(), served.desk.catalog(served.site) as catalog:
            return work(catalog)

    return await run_in_threadpool(do)


async def in_turn(request: Request, served: Served, work: Callable[[Catalog], T], has_exports: bool) -> T:
    """With exports, the work and its result must pickle."""
    async with served.errands:
        if not has_exports:
            return await at_once(served, work)
        apart = confined(partial(_apart, served.site, work), _SECONDS, _MEMORY_BYTES)
        try:
            result, asides = await while_wanted(request, served.stopping, _SECONDS, apart)
        except Refused as refusal:
            if refusal.status not in (400, 504):
                raise
            raise Refused(422, "this takes too much time or memory for the console. Use waves lake.") from None
    served.desk.write_later(served.site, asides)
    return result


def _apart(site: Site, work: Callable[[Catalog], T]) -> tuple[T, list[Aside]]:
    with open_catalog(site) as catalog, _as_refusals():
        return work(reading := Reading(site, catalog.db)), reading.asides


@contextmanager
def _as_refusals() -> Iterator[None]:
    """Elsewhere, a mistake in a file is one in the server's own settings."""
    try:
        yield
    except InputError as error:
        status = 404 if isinstance(error, NotCatalogued) else 410 if isinstance(error, Unavailable) else 422
        raise Refused(status, str(error)) from None
