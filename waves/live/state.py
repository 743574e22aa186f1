"""How the speed layer is doing, for those that may not import it. It plugs in by the entry point `waves.probes`."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache
from importlib.metadata import entry_points

from waves.site import Site
from waves.timeline import MINUTE, Instant

RATE_SPAN = 15 * MINUTE
"""What a rate is the mean over. Many sensors send only so often."""


@dataclass(frozen=True)
class Traffic:
    """Events: readings, a rule's results, or a detector's alerts. The totals last as long as Redis keeps its keys."""

    read: int = 0
    given: int = 0
    read_per_second: float = 0
    given_per_second: float = 0


@dataclass(frozen=True)
class FilterState:
    name: str
    worker: str | None
    watermark: Instant | None
    problem: str | None
    unread: int | None
    late: int | None
    traffic: Traffic = Traffic()


@dataclass(frozen=True)
class SpeedLayer:
    filters: tuple[FilterState, ...] = ()
    """The native filter comes first."""
    trouble: str | None = None
    """Why it cannot be asked, or is not running."""
    is_off: bool = False
    """The site names no servers, and `waves up` does not run. That is no fault where only mornings are wanted."""
    measures: Mapping[str, Traffic] = field(default_factory=dict)
    """What the native filter gives to each stream of readings."""


def speed_layer(site: Site) -> SpeedLayer:
    """It never raises, and gives up within a few seconds."""
    return _probe()(site)


@cache
def _probe() -> Callable[[Site], SpeedLayer]:
    probe: Callable[[Site], SpeedLayer] = entry_points(group="waves.probes")["speed_layer"].load()
    return probe
