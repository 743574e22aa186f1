"""Runs one program, keeps its log short, and ends it when the process that asked for it is gone, however that went.

It is a script that needs only the standard library. Its order is one line of JSON on standard input, and anything more
there, or the end, means stop. It prints the program's process id, then `ready`, and exits with the program's code.
"""

import ctypes
import fcntl
import json
import os
import re
import select
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

LOG_BYTES = 5_000_000
_PR_SET_PDEATHSIG = 1
_CHUNK = 65_536


def main() -> int:
    # Unbuffered, or a word to stop that is already there would be swallowed with the order.
    order = json.loads(os.fdopen(0, "rb", buffering=0, closefd=False).readline())
    log = Path(order["log"])
    with log.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        try:
            program = subprocess.Popen(
                order["command"],
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                preexec_fn=_die_with_parent,
            )
        except OSError as error:
            _append(log, f"{order['command'][0]}: {error.strerror}\n".encode())
            return 127
        signal.signal(signal.SIGTERM, lambda *_: program.terminate())
        _tell(program.pid)
        _follow(program, log, re.compile(order["ready"].encode(), re.MULTILINE), order["grace_s"])
        end_session(os.getpid())
    return program.returncode if program.returncode >= 0 else 128 - program.returncode


def _follow(program: "subprocess.Popen[bytes]", log: Path, sign: re.Pattern[bytes], grace_s: float) -> None:
    assert program.stdout
    orders, output = sys.stdin.fileno(), program.stdout.fileno()
    watched, deadline = [orders, output], float("inf")
    recent: bytes | None = b""
    while program.poll() is None:
        readable = select.select(watched, [], [], 0.5 if len(watched) == 2 else 0.02)[0]
        if orders in readable:
            watched.remove(orders)
            program.terminate()
            program.send_signal(signal.SIGCONT)
            deadline = time.monotonic() + grace_s
        if output in readable:
            if not (printed := os.read(output, _CHUNK)):
                watched.remove(output)
            _append(log, printed)
            if recent is not None and sign.search(recent := recent[-1000:] + printed):
                recent = None
                _tell("ready")
        if time.monotonic() > deadline:
            program.kill()
    if select.select([output], [], [], 0)[0]:
        _append(log, os.read(output, _CHUNK))


def end_session(session: int) -> None:
    """Kill what a program has left, such as Airflow's tasks and their JVMs, which have process groups of their own."""
    frozen: set[int] = set()
    # All are frozen first, so that none starts another, or reports another's death as a failure.
    while found := set(_processes_of(session)) - frozen - {os.getpid()}:
        _send(found, signal.SIGSTOP)
        frozen |= found
    _send(frozen, signal.SIGKILL)


def _processes_of(session: int) -> Iterator[int]:
    if sys.platform == "linux":
        names = [each.name for each in Path("/proc").iterdir()]
    else:
        names = subprocess.run(["ps", "-A", "-o", "pid="], capture_output=True, text=True, check=False).stdout.split()
    for pid in map(int, filter(str.isdigit, names)):
        with suppress(OSError):
            if os.getsid(pid) == session:
                yield pid


def _send(processes: set[int], number: int) -> None:
    for pid in processes:
        with suppress(OSError):
            os.kill(pid, number)


def _append(log: Path, printed: bytes) -> None:
    # A full disk must not stop the program through its log.
    with suppress(OSError):
        if log.exists() and log.stat().st_size + len(printed) > LOG_BYTES:
            log.replace(f"{log}.1")
        with log.open("ab") as file:
            file.write(printed)


def _tell(news: object) -> None:
    with suppress(BrokenPipeError):
        os.write(sys.stdout.fileno(), f"{news}\n".encode())


def _die_with_parent() -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


if __name__ == "__main__":
    sys.exit(main())
