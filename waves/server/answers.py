"""Answers a query over HTTP, for as long as its time lasts and someone waits for it."""

import asyncio
from contextlib import AbstractAsyncContextManager, nullcontext

from fastapi import Request, Response

from waves.server.confinement import while_wanted
from waves.server.evaluation import Answered, Ask, Job, Limits, evaluate
from waves.server.protocol import Question
from waves.server.state import Served
from waves.serving.remote import Remote


async def answer(
    request: Request,
    served: Served,
    question: Question,
    ask: Ask,
    limits: Limits,
    outside: Remote | None = None,
    place: AbstractAsyncContextManager[object] | None = None,
) -> Response:
    """From `outside`, or else from the embedded store. The wait for a `place` counts in the time."""

    async def work() -> Answered:
        async with place or nullcontext():
            if outside:
                return await evaluate(Job(outside, question, ask, limits))
            snapshot = await asyncio.to_thread(served.snapshots.latest)
            return await evaluate(Job(snapshot.folder, question, ask, limits))

    media_type, body = await while_wanted(request, served.stopping, limits.seconds, work())
    return Response(body, media_type=media_type, headers={"Vary": "Accept"})
