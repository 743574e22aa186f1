"""What the speed layer is doing, asked seldom and in the background, so that no page waits for Kafka."""

import time
from concurrent.futures import Future
from contextlib import suppress
from datetime import datetime
from threading import Lock
from typing import Literal

from pydantic import BaseModel, Field

from waves import clock
from waves.background import in_background
from waves.care.programs import up_mark
from waves.live.state import RATE_SPAN, FilterState, SpeedLayer, speed_layer
from waves.site import Site
from waves.timeline import HOUR, MINUTE, SECOND

_FRESH_SECONDS = 4
_STALE_SECONDS = 20
# Today may stay open all day, and each question opens a connection to Kafka.
SELDOM_SECONDS = 15
# Time enough to learn that the site has no servers.
_GLANCE_SECONDS = 0.02


class SpeedWatch:
    """Threads may share it. One question is under way at a time, however many people look."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._asked: Future[SpeedLayer] | None = None
        self._known: tuple[float, SpeedLayer] | None = None

    def current(self, site: Site) -> SpeedLayer:
        """It may wait a few seconds."""
        return self._ask(site, _FRESH_SECONDS).result()

    def glance(self, site: Site, fresh_seconds: float = _FRESH_SECONDS) -> SpeedLayer | None:
        """None while the first answer for some time is awaited."""
        asked = self._ask(site, fresh_seconds)
        if self._known and self._age() < _STALE_SECONDS:
            return self._known[1]
        with suppress(TimeoutError):
            return asked.result(_GLANCE_SECONDS)
        return None

    def _ask(self, site: Site, fresh_seconds: float) -> Future[SpeedLayer]:
        def ask() -> SpeedLayer:
            state = speed_layer(site)
            self._known = time.monotonic(), state
            return state

        with self._lock:
            if self._asked is None or (self._asked.done() and self._age() >= fresh_seconds):
                self._asked = in_background(ask)
            return self._asked

    def _age(self) -> float:
        return time.monotonic() - self._known[0] if self._known else float("inf")


class LiveGap(BaseModel):
    state: Literal["down", "behind"]
    reached: datetime | None = Field(description="If it is behind, the event time that every filter has reached.")


def live_gap(site: Site, layer: SpeedLayer | None) -> LiveGap | None:
    """Why a burst would raise no alert now. A site that has only ever wanted its mornings has no such gap."""
    if layer is None or (layer.is_off and not up_mark(site).exists()):
        return None
    if layer.trouble:
        return LiveGap(state="down", reached=None)
    native, *others = layer.filters
    # A rule that has failed rests, and says nothing of the others.
    marks = [each.watermark for each in (native, *(each for each in others if not each.problem)) if each.watermark]
    if native.traffic.read and marks and clock.now() - min(marks) > site.settings.live.lateness + HOUR:
        return LiveGap(state="behind", reached=site.calendar.local(min(marks)))
    return None


class FilterActivity(BaseModel):
    running: bool = Field(description="A worker has it.")
    watermark: datetime | None
    lag_seconds: float | None = Field(
        description="How far its watermark is behind the native filter's, and the native filter's behind the clock."
    )
    read_per_minute: float = Field(description=f"Over the last {RATE_SPAN // MINUTE} minutes.")
    given_per_minute: float
    problem: str | None


class Activity(BaseModel):
    state: Literal["running", "failing", "off"]
    cause: str | None = Field(description="Why it is failing. For admins only.")
    native: FilterActivity | None = Field(description="The filter that reads the sensors' messages.")
    unread: int | None = Field(description="Sensors' messages that wait in Kafka.")
    late: int | None = Field(description="Readings that came after their time had closed.")
    readings_per_minute: dict[str, float] = Field(description="By measure.")
    filters: dict[str, FilterActivity]


def activity_of(site: Site, layer: SpeedLayer, details: bool) -> Activity:
    """A trouble names servers and folders, and is given only with `details`."""
    native = layer.filters[0] if layer.filters else None

    def of(each: FilterState) -> FilterActivity:
        ahead = clock.now() if each is native else native and native.watermark
        return FilterActivity(
            running=each.worker is not None,
            watermark=site.calendar.local(each.watermark) if each.watermark else None,
            lag_seconds=max(0, ahead - each.watermark) / SECOND if ahead and each.watermark else None,
            read_per_minute=60 * each.traffic.read_per_second,
            given_per_minute=60 * each.traffic.given_per_second,
            problem=each.problem and each.problem.replace(f"{site.folder}/", ""),
        )

    return Activity(
        state="off" if layer.is_off else "failing" if layer.trouble else "running",
        cause=layer.trouble if details and not layer.is_off else None,
        native=of(native) if native else None,
        unread=native.unread if native else None,
        late=native.late if native else None,
        readings_per_minute={name: 60 * each.given_per_second for name, each in layer.measures.items()},
        filters={each.name: of(each) for each in layer.filters[1:]},
    )
