"""The feeds' sources, one by one or as OPML."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from waves.console.feeds import sources
from waves.console.feeds.desk import Listing, Searched
from waves.console.feeds.sources import NewSource, SourceView
from waves.errors import InputError
from waves.feeds.service import Change, Imported
from waves.server.feeds import desk_of
from waves.server.guard import Operator, Viewer
from waves.server.state import Host

router = APIRouter(prefix="/feeds", tags=["feeds"])

_OPML = "text/x-opml"
_ANY_BYTES = {"requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}}


@router.get("/sources")
def list_sources(served: Host, person: Viewer, asked: Annotated[Searched, Query()]) -> Listing[SourceView]:
    """Those of the publications that you can see, with their health. `search` is as in `collection("…")`."""
    with desk_of(served.site, person) as desk:
        return sources.list_sources(desk, asked)


@router.post("/sources")
def add_source(served: Host, person: Operator, source: NewSource) -> list[Change]:
    """Name a feed, so that publications and collections can use it."""
    with desk_of(served.site, person) as desk:
        return sources.add_source(desk, source)


@router.get("/opml", response_class=Response, responses={200: {"content": {_OPML: {}}}})
def export_opml(served: Host, person: Viewer) -> Response:
    """The sources, for another feed reader."""
    with desk_of(served.site, person) as desk:
        content = desk.feeds.export_opml(desk.actor)
    return Response(content, media_type=_OPML, headers={"Content-Disposition": 'attachment; filename="feeds.opml"'})


@router.post("/opml", openapi_extra=_ANY_BYTES)
async def import_opml(request: Request, served: Host, person: Operator) -> Imported:
    """Add the feeds of the OPML file that is the body. One that is refused holds back no other."""

    def take(content: bytes) -> Imported:
        with desk_of(served.site, person) as desk:
            try:
                return desk.feeds.import_opml(desk.actor, content, "this file")
            except InputError as error:
                raise InputError(str(error)) from None

    return await run_in_threadpool(take, await request.body())
