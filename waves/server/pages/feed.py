"""The Atom feed."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from waves.delivery.feed import atom_feed
from waves.server.guard import Viewer, require_customers
from waves.server.protocol import Refused
from waves.server.screen import Say
from waves.server.state import State
from waves.site.delivery import Kind

router = APIRouter()


@router.get("/feed.atom")
def feed(
    served: State,
    person: Viewer,
    say: Say,
    sector: Annotated[tuple[str, ...], Query(max_length=100)] = (),
    kind: Annotated[tuple[Kind, ...], Query(max_length=20)] = (),
) -> Response:
    require_customers(person, "customer_leak" in kind)
    if unknown := [name for name in sector if name not in served.site.settings.sectors]:
        raise Refused(404, f'there is no sector "{unknown[0][:200]}".')
    atom = atom_feed(served.site, served.board_for(person), say, set(sector), set(kind))
    return Response(atom, media_type="application/atom+xml")
