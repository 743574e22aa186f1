"""`/sparql`, which only reads, and `/healthz`, which anyone may ask."""

import asyncio
from dataclasses import replace
from functools import partial

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from waves.access.rights import Right
from waves.adhoc.observations import may_name_observations
from waves.adhoc.sparql import query_site
from waves.server.answers import answer
from waves.server.evaluation import Limits
from waves.server.guard import Viewer, visitor_of
from waves.server.protocol import read_question
from waves.server.state import State
from waves.serving.remote import outside_store
from waves.site import Site
from waves.site.settings import Settings
from waves.timeline import SECOND

_QUERY_BYTES = 300_000
_ANSWER_BYTES = 20_000_000
_MEMORY_BYTES = 1_000_000_000
_AT_ONCE = 4


def public_routes() -> APIRouter:
    router, places = APIRouter(), asyncio.Semaphore(_AT_ONCE)

    @router.api_route("/sparql", methods=["GET", "POST"], include_in_schema=False)
    async def sparql(request: Request, served: State, person: Viewer) -> Response:
        question = await read_question(request, _QUERY_BYTES)
        limits = Limits(served.site.settings.triplestore.public_timeout / SECOND, _ANSWER_BYTES, _MEMORY_BYTES)
        if outside := outside_store(served.site):
            outside = replace(outside, seconds=limits.seconds + 1)
        ask = partial(query_site, _enough_of(served.site, question.sparql), customers=person.may(Right.CUSTOMERS))
        return await answer(request, served, question, ask, limits, outside, places)

    @router.get("/healthz")
    async def healthz(request: Request, served: State) -> Response:
        """Whether the server is in step with the site's data. Only a viewer is told why not."""
        if trouble := served.trouble:
            trouble = trouble if await visitor_of(request) else "sign in to see it, or run waves status."
            return JSONResponse({"status": "failing", "site": served.site.name, "cause": trouble}, 503)
        return JSONResponse({"status": "ok", "site": served.site.name})

    return router


def _enough_of(site: Site, sparql: str) -> Site:
    """It is copied to another process, and only observations need the whole network."""
    if may_name_observations(sparql):
        return replace(site)
    return Site(site.folder, Settings(name=site.name, timezone=site.settings.timezone))
