"""Parses files and feeds in a process of its own, where a bomb or a library's crash takes nothing else with it.

Starting one costs a second, so it is kept for the next file. It ends when its parent does.
"""

import atexit
import os
import pickle
import resource
import signal
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, TypeVar

from waves.errors import InputError

T = TypeVar("T")

SECONDS = 300
MEMORY_BYTES = 3 * 10**9
KEPT = 3

_TOO_MUCH = f"reading it takes more than {MEMORY_BYTES // 10**9} GB of memory, or it is damaged."
# Arrow's own allocator and each of OpenBLAS's threads reserve memory that they never use, which would count.
_FRUGAL = {"ARROW_DEFAULT_MEMORY_POOL": "system", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "2"}
_idle: list["subprocess.Popen[bytes]"] = []


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """The parent makes it, since a process that is killed cannot delete its files."""
    with tempfile.TemporaryDirectory(prefix="waves-") as folder:
        yield Path(folder)


def confined(work: Callable[[], T], cpu_seconds: float = 0) -> T:
    """`work` and its result must pickle. However it fails, the failure is an InputError that gives the reason.

    `cpu_seconds` is a closer limit than `SECONDS`, which a busy machine does not bring any nearer.
    """
    process = _take()
    assert process.stdin and process.stdout
    try:
        pickle.dump((work, SECONDS, cpu_seconds), process.stdin)
        process.stdin.flush()
        outcome: T | InputError = pickle.load(process.stdout)
    except (EOFError, BrokenPipeError, pickle.UnpicklingError):
        limit = {-signal.SIGALRM: SECONDS, -signal.SIGPROF: cpu_seconds}.get(process.wait())
        _stop(process)
        raise InputError(f"reading it takes more than {limit:g} s." if limit else _TOO_MUCH) from None
    except BaseException:
        _stop(process)
        raise
    if len(_idle) >= KEPT:
        _stop(process)
    else:
        _idle.append(process)
    if isinstance(outcome, InputError):
        raise outcome
    return outcome


def _take() -> "subprocess.Popen[bytes]":
    with suppress(IndexError):
        if (process := _idle.pop()).poll() is None:
            return process
    # Without -P, Python would look for modules in the current folder, which may be the one being added.
    command = [sys.executable, "-P", "-m", __name__]
    pipe = subprocess.PIPE
    return subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL, env=os.environ | _FRUGAL)


def _stop(process: "subprocess.Popen[bytes]") -> None:
    with suppress(BrokenPipeError), process:
        process.kill()


@atexit.register
def _stop_idle() -> None:
    while _idle:
        _stop(_idle.pop())


def _serve() -> None:
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)
    signal.signal(signal.SIGALRM, signal.SIG_DFL)
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    with suppress(OSError, ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    while requests.peek(1):
        work, seconds, cpu_seconds = pickle.load(requests)
        signal.alarm(seconds)
        signal.setitimer(signal.ITIMER_PROF, cpu_seconds)
        answers.write(pickle.dumps(_attempt(work)))
        answers.flush()
        signal.alarm(0)
        signal.setitimer(signal.ITIMER_PROF, 0)


def _attempt(work: Callable[[], Any]) -> Any:
    try:
        return work()
    except InputError as error:
        return InputError(error.cause, line=error.line)
    except MemoryError:
        return InputError(_TOO_MUCH)
    except Exception as error:
        # The parsers of PDF, images and archives raise nearly anything on a damaged file.
        detail = " ".join(str(error).split())[:200].rstrip(".") or type(error).__name__
        return InputError(f"it is damaged or cut short ({detail}).")


if __name__ == "__main__":
    _serve()
