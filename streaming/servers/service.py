"""A program that runs in the background, under a keeper."""

import json
import os
import signal
import subprocess
import sys
import time
from abc import ABC, abstractmethod
from contextlib import suppress
from pathlib import Path
from typing import Self

from streaming.servers import keeper
from waves.errors import WavesError


class Service(ABC):
    """It never outlives the process that started it. A subclass says how to run it and how to tell that it works."""

    ready_sign = r"^ready\r?\n"
    """A pattern for what it prints once it works."""
    start_s = 180.0
    grace_s = 20.0
    """How long it has to end before it is killed."""
    probe_s = 2.0
    misses = 5
    """How often in a row it may fail to answer. Counted, not timed, so that waking from sleep restarts nothing."""
    meanwhile = ""
    """What its being down costs, as a sentence."""

    def __init__(self, name: str, log: Path) -> None:
        self.name = name
        self.log = log.absolute()
        self.folder: Path | None = None
        self._keeper: subprocess.Popen[bytes] | None = None
        self._news = b""
        self._launched = 0.0

    @abstractmethod
    def prepare(self) -> list[str]:
        """Do what must come before each start, and give the command."""

    def answers(self) -> bool:
        """Ask the running program for a sign of life, and wait a few seconds at most."""
        return True

    def environment(self) -> dict[str, str]:
        return dict(os.environ)

    def start(self) -> Self:
        """Launch it and wait until it is ready."""
        self.launch()
        try:
            while not self.is_ready():
                time.sleep(0.02)
        except BaseException:
            self.kill()
            raise
        return self

    def launch(self) -> None:
        self.stop()
        self.log.parent.mkdir(parents=True, exist_ok=True)
        order = {"command": self.prepare(), "log": str(self.log), "ready": self.ready_sign, "grace_s": self.grace_s}
        self._news, self._launched = b"", time.monotonic()
        # In a session of its own, it does not get the terminal's Ctrl-C, and so can be stopped in its turn.
        self._keeper = subprocess.Popen(
            [sys.executable, "-I", "-S", keeper.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            bufsize=0,
            cwd=self.folder,
            env=self.environment(),
            start_new_session=True,
        )
        assert self._keeper.stdin and self._keeper.stdout
        os.set_blocking(self._keeper.stdout.fileno(), False)
        self._keeper.stdin.write(json.dumps(order).encode() + b"\n")

    def is_ready(self) -> bool:
        """Raises WavesError if it has ended, or has taken too long."""
        if ending := self.ending():
            raise WavesError(f"{self.name} could not start: it {ending}.{self._last_words()} See {self.log}.")
        if b"ready" in self._heard():
            return True
        if time.monotonic() - self._launched > self.start_s:
            raise WavesError(f"{self.name} was not ready after {self.start_s:.0f} s. See {self.log}.")
        return False

    @property
    def pid(self) -> int | None:
        return int(heard[0]) if (heard := self._heard()) else None

    def ending(self) -> str | None:
        """How it ended, or None while it runs."""
        if self._keeper is None:
            return "was stopped"
        if (code := self._keeper.poll()) is None:
            return None
        return f"ended with code {code}" if 0 <= code <= 128 else f"was ended by signal {abs(code) % 128}"

    def ask_to_stop(self) -> None:
        if self._keeper and self._keeper.stdin and not self._keeper.stdin.closed:
            # A forked process may hold the pipe open, so closing it is not enough.
            with suppress(BrokenPipeError):
                self._keeper.stdin.write(b"\n")
            self._keeper.stdin.close()

    def stop(self) -> None:
        if self._keeper is None:
            return
        self.ask_to_stop()
        with suppress(subprocess.TimeoutExpired):
            self._keeper.wait(self.grace_s + 5)
        if self._keeper.returncode is None:
            os.killpg(self._keeper.pid, signal.SIGKILL)
            self._keeper.wait()
        if self._keeper.returncode < 0:
            keeper.end_session(self._keeper.pid)
        assert self._keeper.stdout
        self._keeper.stdout.close()
        self._keeper = None

    def kill(self) -> None:
        """End it at once, as a crash would."""
        if not self.ending() and (pid := self.pid):
            with suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        self.stop()

    def __enter__(self) -> Self:
        return self.start()

    def __exit__(self, *_: object) -> None:
        self.stop()

    def _heard(self) -> list[bytes]:
        if self._keeper is None or self._keeper.stdout is None:
            return []
        self._news += self._keeper.stdout.read(100) or b""
        return self._news.split()

    def _last_words(self) -> str:
        with suppress(OSError, StopIteration):
            lines = self.log.read_bytes()[-20_000:].decode(errors="replace").splitlines()
            last = next(line for line in reversed(lines) if line[:1].strip())
            return f' Its log ends with "{"".join(filter(str.isprintable, last))[:400]}".'
        return ""
