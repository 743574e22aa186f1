"""Runs a command in a process that is killed just before one of the steps by which it changes the disk."""

import multiprocessing
import os
import signal
import sqlite3
import sys
import traceback
from contextlib import suppress
from pathlib import Path

from waves.cli import main

_CHANGES = ("os.rename", "os.remove", "os.rmdir", "os.link")


def run_apart(arguments, dying_at=None, within=""):
    """Return the steps that it took, each named by the lines that led to it, and whether it was killed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["waves.morning", "waves.recovery", "waves.cli", "pandas", __name__])
    receiver, sender = context.Pipe(duplex=False)
    process = context.Process(target=_work, args=(list(map(str, arguments)), dying_at, within, sender))
    process.start()
    sender.close()
    steps = []
    with suppress(EOFError):
        while True:
            steps.append(receiver.recv())
    process.join()
    assert process.exitcode in (0, -signal.SIGKILL)
    return steps, bool(process.exitcode)


def _work(arguments, dying_at, within, sender):
    taken, connect = [], sqlite3.connect

    def step(kind):
        frames = [each for each in traceback.extract_stack() if "/waves/" in each.filename]
        if any(within in each.filename for each in frames):
            sender.send(" ".join([kind, *(f"{Path(each.filename).stem}:{each.lineno}" for each in frames[-3:])]))
            if len(taken) == dying_at:
                os.kill(os.getpid(), signal.SIGKILL)
            taken.append(kind)

    def traced(*given, **named):
        connection = connect(*given, **named)
        connection.set_trace_callback(lambda statement: statement == "COMMIT" and step(statement))
        return connection

    def audited(event, given):
        """A draft is deleted even once it has been renamed, which changes nothing."""
        if event in _CHANGES and (not os.path.isabs(given[0]) or os.path.lexists(given[0])):  # noqa: PTH117
            step(event)

    sqlite3.connect = traced
    sys.addaudithook(audited)
    main(arguments)


def firsts(steps):
    """The place of each step that comes from lines of its own, and of the step after it."""
    places = {steps.index(each) for each in steps}
    return sorted(place for place in places | {each + 1 for each in places} if place < len(steps))
