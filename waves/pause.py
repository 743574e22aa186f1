"""Keeps commands and a restore apart. Each command shares a lock on the site's folder, and a restore has it alone.

A restore asks for it by holding `var/pause.lock`. New commands then wait, and services stop and start again.
"""

import fcntl
import logging
import os
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import Event, Thread, current_thread, main_thread

from waves.files import is_locked

log = logging.getLogger(__name__)

_SECONDS_A_LOOK = 0.2


class _Paused(BaseException):
    pass


@contextmanager
def using(folder: Path) -> Iterator[None]:
    """No restore changes the site during the block. It makes no file."""
    folder = _site_of(folder)
    if not folder.is_dir() or not os.access(folder, os.R_OK):
        yield
        return
    if is_locked(_request(folder)):
        log.info("Waiting for the restore of this site to end")
        while is_locked(_request(folder)):
            time.sleep(_SECONDS_A_LOOK)
    with _opened(folder) as descriptor:
        # A file system that cannot lock a folder must not stop every command. A restore fails there instead.
        with suppress(OSError):
            fcntl.flock(descriptor, fcntl.LOCK_SH)
        yield


@contextmanager
def serving(folder: Path) -> Iterator[None]:
    """For a command that runs until SIGTERM. A restore ends it so, and it starts again in the same process.

    Nothing that it had read survives, and whoever supervises it sees no exit.
    """
    is_over, is_asked = Event(), Event()

    def watch() -> None:
        while not is_over.wait(_SECONDS_A_LOOK):
            if is_locked(_request(folder)):
                log.info("Stopping for a restore, after which this starts again")
                is_asked.set()
                os.kill(os.getpid(), signal.SIGTERM)
                return

    def stop(number: int, _: object) -> None:
        """Until the command has its own handler, and after."""
        if not is_asked.is_set():
            signal.signal(number, signal.SIG_DFL)
            signal.raise_signal(number)
        elif not is_over.is_set():
            raise _Paused

    if current_thread() is not main_thread():
        with using(folder):
            yield
        return
    watcher, before = Thread(target=watch, name="pause", daemon=True), signal.getsignal(signal.SIGTERM)
    with using(folder):
        signal.signal(signal.SIGTERM, stop)
        try:
            watcher.start()
            yield
        finally:
            is_over.set()
            watcher.join()
            if is_asked.is_set():
                sys.stdout.flush()
                # This ends its threads before it lets go of the folder.
                os.execv(sys.executable, sys.orig_argv)
            signal.signal(signal.SIGTERM, before)


@contextmanager
def pausing(folder: Path, is_hopeless: Callable[[], bool]) -> Iterator[bool]:
    """Yield whether every command has let go of the site in time. None has it again until the block ends."""
    with _request(folder).open("a") as request, _opened(folder) as descriptor:
        fcntl.flock(request, fcntl.LOCK_EX)
        while not (is_alone := _take(descriptor)) and not is_hopeless():
            time.sleep(_SECONDS_A_LOOK / 4)
        yield is_alone


def _take(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _opened(folder: Path) -> Iterator[int]:
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _site_of(path: Path) -> Path:
    return path.parent if path.name == "site.toml" else path


def _request(folder: Path) -> Path:
    return _site_of(folder) / "var" / "pause.lock"
