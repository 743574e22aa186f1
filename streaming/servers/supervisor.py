"""Starts services, starts again any that ends or stops answering, and stops them in the opposite order."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Self

from streaming.servers.service import Service
from waves.care.programs import record_failure
from waves.errors import WavesError

log = logging.getLogger(__name__)

_LONGEST_PAUSE_S = 60.0
_STEADY_S = 60.0
"""A service that has run for this long has its earlier failures forgotten."""


@dataclass
class _Watch:
    service: Service
    state: Literal["starting", "running", "resting"] = "running"
    due: float = 0.0
    ready_at: float = 0.0
    misses: int = 0
    pause_s: float = 0.0
    is_new: bool = False
    after: "_Watch | None" = None
    """It is not launched unless that one runs."""

    def step(self) -> None:
        if self.state == "resting" and self.after and self.after.state != "running":
            return
        try:
            if self.state == "running":
                self._examine()
            elif self.state == "resting" and time.monotonic() >= self.due:
                self.service.launch()
                self.state = "starting"
            elif self.state == "starting" and self.service.is_ready():
                self.state, self.ready_at, self.misses = "running", time.monotonic(), 0
                log.info("%s is running%s.", self.service.name, " again" * (not self.is_new))
                self.is_new = False
        except (WavesError, OSError) as error:
            self.service.kill()
            cause = f"{self.service.name} could not start: {error}" if self.state == "resting" else str(error)
            record_failure(self.service.log, cause)
            when = f" in {self.pause_s:.0f} s" if self.pause_s else ""
            log.warning("%s Starting it again%s.", f"{cause} {self.service.meanwhile}".rstrip(), when)
            self.state, self.due = "resting", time.monotonic() + self.pause_s
            self.pause_s = min(max(1, 2 * self.pause_s), _LONGEST_PAUSE_S)

    def _examine(self) -> None:
        service = self.service
        if ending := service.ending():
            raise WavesError(f"{service.name} {ending}. See {service.log}.")
        if time.monotonic() >= self.due:
            self.misses = 0 if service.answers() else self.misses + 1
            self.due = time.monotonic() + service.probe_s
        if self.misses >= service.misses:
            raise WavesError(f"{service.name} has stopped answering. See {service.log}.")
        if time.monotonic() - self.ready_at > _STEADY_S:
            self.pause_s = 0


class Supervisor:
    def __init__(self) -> None:
        self._stages: list[Sequence[Service]] = []
        self._watches: list[_Watch] = []

    def start(self, services: Sequence[Service]) -> None:
        """Start them together and wait for all. Raises WavesError if one cannot start."""
        self._stages.append(services)
        for service in services:
            service.launch()
        waiting = list(services)
        while waiting:
            self.tend()
            for service in [each for each in waiting if each.is_ready()]:
                waiting.remove(service)
                self._watches.append(_Watch(service, ready_at=time.monotonic()))

    def take_on(self, services: Sequence[Service]) -> None:
        """Start, one after the other and without waiting, what another process has run until now."""
        watch = None
        for service in services:
            self._stages.append([service])
            self._watches.append(watch := _Watch(service, "resting", after=watch))

    def add(self, service: Service) -> None:
        """Start one that the others can do without. Nothing waits for it, and it is tried until it runs."""
        self._stages.append([service])
        self._watches.append(_Watch(service, "resting", is_new=True))

    def tend(self) -> None:
        """One round, with a short sleep. From now on a service that cannot start is tried again, for ever."""
        time.sleep(0.1)
        for watch in self._watches:
            watch.step()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        try:
            for stage in reversed(self._stages):
                for service in stage:
                    service.ask_to_stop()
                for service in stage:
                    service.stop()
        finally:
            for stage in self._stages:
                for service in stage:
                    service.kill()
