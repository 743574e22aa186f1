"""Today, and the stream that tells an open page when to fetch itself again."""

import asyncio
from collections.abc import AsyncIterator
from itertools import count

from fastapi import APIRouter, Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import HTMLResponse, StreamingResponse
from starlette.types import Receive, Scope, Send

from waves import clock
from waves.console.activity import SELDOM_SECONDS, LiveGap, live_gap
from waves.console.alerts import board_for
from waves.console.today import today_of
from waves.digests import digest
from waves.report.titles import title_of
from waves.server.guard import Viewer, is_still_allowed
from waves.server.protocol import Refused
from waves.server.screen import Screen
from waves.server.state import Served, State
from waves.serving.boards import Boards
from waves.serving.cost import cost_of_water
from waves.timeline import MINUTE

router = APIRouter()

_EVENTS = "text/event-stream"
_LOOK_SECONDS = 1
# Proxies close a connection that stays silent.
_LOOKS_BETWEEN_PINGS = 15
_MOST_ANNOUNCED = 5


@router.get("/")
def today(served: State, person: Viewer, screen: Screen) -> HTMLResponse:
    boards, say, live = served.boards, screen.say, _live(served)
    last_raised = board_for(boards, person).shelf("recorded")[:_MOST_ANNOUNCED]
    return screen.render(
        "today.html",
        today=today_of(served.site, boards, person, say, live),
        cost=cost_of_water(served.site),
        stamp=_stamp(boards, live),
        last_raised={case.id: title_of(case.alert, say) for case in last_raised if case.needs_action},
    )


@router.get("/events")
async def events(request: Request, served: State, _: Viewer) -> StreamingResponse:
    if _EVENTS not in request.headers.get("accept", ""):
        raise Refused(406, f"this is a stream without an end. Ask for it with Accept: {_EVENTS}.")
    if not served.streams.acquire(blocking=False):
        raise Refused(429, "too many pages are following the alerts. Close one, or try again later.")
    return _Stream(request, served)


class _Stream(StreamingResponse):
    """It holds one of `served.streams` until it ends, however that comes about."""

    def __init__(self, request: Request, served: Served) -> None:
        super().__init__(_stamps(request, served), media_type=_EVENTS, headers={"X-Accel-Buffering": "no"})
        self._served = served

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            await super().__call__(scope, receive, send)
        finally:
            self._served.streams.release()


async def _stamps(request: Request, served: Served) -> AsyncIterator[str]:
    told = None
    for look in count(1):
        if served.stopping.is_set() or not await is_still_allowed(request):
            return
        if (stamp := await run_in_threadpool(lambda: _stamp(served.boards, _live(served)))) != told:
            told = stamp
            yield f"data: {stamp}\n\n"
        elif look % _LOOKS_BETWEEN_PINGS == 0:
            yield ":\n\n"
        await asyncio.sleep(_LOOK_SECONDS)


def _live(served: Served) -> LiveGap | None:
    """It does not wait for the answer, which changes the stamp when it comes."""
    return live_gap(served.site, served.speed.glance(served.site, SELDOM_SECONDS))


def _stamp(boards: Boards, live: LiveGap | None) -> str:
    """It also changes each minute, since time alone makes a report late."""
    return digest(boards.revision, boards.publication, live and live.state, clock.now() // MINUTE)
