"""Does what a user's text asks in a process of its own.

Oxigraph can neither stop a query nor bound its memory, and a deeply nested one overflows its stack. A process can be
killed, and takes nothing with it. Processes are forked from one that has done the imports, in a few milliseconds.
"""

import asyncio
import multiprocessing
import os
import resource
import signal
import tempfile
import time
from collections.abc import Callable, Coroutine
from contextlib import suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from pathlib import Path
from threading import Event, Lock, Thread
from typing import Any, TypeVar

from fastapi import Request

from waves.background import in_background
from waves.errors import WavesError
from waves.server.protocol import Refused

T = TypeVar("T")

_PROCESSES = multiprocessing.get_context("forkserver")
# Each process imports the main module anew, and with it the command line.
_PROCESSES.set_forkserver_preload(["waves.server.public", "waves.console.editor", "waves.cli", "httpcore"])
_TOO_MUCH = "the query needs too much memory, or is nested too deeply. Simplify it."
_LOOK_SECONDS = 0.1
_STARTING = Lock()


def warm_up() -> None:
    # Python would look for modules in the current folder first, which may be an inbox.
    os.environ["PYTHONSAFEPATH"] = "1"
    process = _PROCESSES.Process(target=int, daemon=True)
    process.start()
    process.join()


async def while_wanted(request: Request, stopping: Event, seconds: float, work: Coroutine[Any, Any, T]) -> T:
    """Cancels the work when its time is up, its caller has left, or the server stops."""
    task, deadline = asyncio.create_task(work), time.monotonic() + seconds
    try:
        while not (await asyncio.wait([task], timeout=_LOOK_SECONDS))[0]:
            if time.monotonic() > deadline:
                raise Refused(504, f"the query was stopped after {seconds:g} s. Ask for less.")
            if stopping.is_set() or await request.is_disconnected():
                raise Refused(503, "the server is stopping.")
    finally:
        task.cancel()
    return task.result()


async def confined(work: Callable[[], T], seconds: float, memory_bytes: int) -> T:
    """`work` and its result must pickle, and the result may not be None. Cancelling kills the process."""
    ours, theirs = _PROCESSES.Pipe(duplex=False)
    # A killed process cannot delete its own files, and these may hold customers' readings.
    with tempfile.TemporaryDirectory(prefix="waves-", ignore_cleanup_errors=True) as scratch:
        process = _PROCESSES.Process(target=_work, args=(work, seconds, memory_bytes, scratch, theirs), daemon=True)
        # Starting it copies the work, which for a large site would hold up every other request.
        started = in_background(lambda: _start(process, theirs))
        try:
            await asyncio.shield(asyncio.wrap_future(started))
            outcome: T | WavesError | None = await asyncio.wrap_future(in_background(lambda: _receive(ours)))
        finally:
            started.add_done_callback(lambda _: process.kill() if process.pid else None)
    if outcome is None:
        if await asyncio.to_thread(_exit_code, process) in (-signal.SIGINT, -signal.SIGTERM):
            raise Refused(503, "the query was interrupted. Send it again.")
        raise Refused(400, _TOO_MUCH)
    if isinstance(outcome, WavesError):
        raise outcome
    return outcome


def _start(process: BaseProcess, its_pipe: Connection) -> None:
    # multiprocessing reaps the processes that have ended at each start, and two threads must not reap the same.
    with _STARTING, its_pipe:
        process.start()


def _exit_code(process: BaseProcess) -> int | None:
    with _STARTING:
        process.join()
        return process.exitcode


def _receive(pipe: Connection) -> Any:
    with pipe, suppress(EOFError, OSError):
        return pipe.recv()
    return None


def _work(work: Callable[[], object], seconds: float, memory_bytes: int, scratch: str, pipe: Connection) -> None:
    tempfile.tempdir = scratch
    _confine(seconds, memory_bytes)
    try:
        pipe.send(work())
    except WavesError as error:
        pipe.send(error)
    except MemoryError:
        pass
    except Exception as error:
        pipe.send(WavesError(f"the query failed: {error!r}."))


def _confine(seconds: float, memory_bytes: int) -> None:
    """End with the server, or else soon after the time limit, and quietly."""

    def outlive_nobody() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    Thread(target=outlive_nobody, daemon=True).start()
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    signal.alarm(int(seconds) + 5)
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    # Only Linux tells how much the imports have reserved, and enforces the limit.
    with suppress(OSError, ValueError):
        reserved = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        resource.setrlimit(resource.RLIMIT_DATA, (reserved + memory_bytes,) * 2)
