"""Satellite passes: their state, the moving window and the products."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from waves.console.passes import Pass, PassRow, folder_of, pass_named, passes_of, products_in
from waves.quickview.images.window import window
from waves.server.attachments import AS_A_FILE, attachment
from waves.server.guard import Viewer
from waves.server.protocol import Refused
from waves.server.state import Host

router = APIRouter(prefix="/passes", tags=["passes"])

_PNG = "image/png"


@router.get("")
def list_passes(served: Host, _: Viewer, limit: Annotated[int, Query(ge=1, le=10_000)] = 100) -> list[PassRow]:
    """The satellite passes, the latest first."""
    return passes_of(served.site, limit)


@router.get("/{name}")
def read_pass(served: Host, _: Viewer, name: str) -> Pass:
    """A pass as it stands: lock, counts, their history and its pictures' sizes."""
    return pass_named(served.site, name)


@router.get("/{name}/window", response_class=Response, responses={200: {"content": {_PNG: {}}}})
def read_window(
    served: Host,
    _: Viewer,
    name: str,
    channel: str,
    lines: Annotated[int, Query(ge=1, le=10**7)] = 1000,
    width: Annotated[int, Query(ge=1, le=4096, description="A wider picture is reduced in proportion.")] = 1200,
    end: Annotated[int | None, Query(ge=0, le=10**12, description="The line after the last one shown.")] = None,
    stretch: Annotated[bool, Query(description="Spread the greys over the whole range.")] = False,
) -> Response:
    """Some lines of a picture, by default the latest, during the pass or after it."""
    if channel not in (each.name for each in pass_named(served.site, name).channels):
        raise Refused(404, "this pass has no such channel.")
    return Response(window(folder_of(served.site, name), channel, lines, width, end, stretch), media_type=_PNG)


@router.get("/{name}/files/{file}", **AS_A_FILE)
def download_product(served: Host, _: Viewer, name: str, file: str) -> Response:
    """A picture, the packets, the frames, the summary or the raw stream."""
    for product in products_in(folder_of(served.site, name)):
        if product.name == file:
            return attachment(product.open("rb"), f"{name}-{file}")
    raise Refused(404, "this pass has no such file.")
