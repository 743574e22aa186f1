"""The page of the outbox."""

from typing import Annotated

from fastapi import APIRouter, Query, Response

from waves.access.rights import Right
from waves.console.outbox import outbox_view
from waves.delivery.outbox import State
from waves.server.guard import Admin
from waves.server.screen import Screen

router = APIRouter()


@router.get("/outbox")
def outbox_page(
    screen: Screen,
    person: Admin,
    state: State | None = None,
    before: Annotated[int | None, Query(ge=1, le=2**53)] = None,
) -> Response:
    view = outbox_view(screen.site, person.may(Right.CUSTOMERS), state, before=before)
    return screen.render("outbox.html", view=view, state=state)
