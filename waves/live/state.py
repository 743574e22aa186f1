"""How the speed layer is doing, for those that may not import it. It plugs in by the entry point `waves.probes`."""

from dataclasses import dataclass
from importlib.metadata import entry_points

from waves.site import Site
from waves.timeline import Instant


@dataclass(frozen=True)
class FilterState:
    name: str
    worker: str | None
    watermark: Instant | None
    problem: str | None
    unread: int | None
    late: int | None


@dataclass(frozen=True)
class SpeedLayer:
    filters: tuple[FilterState, ...] = ()
    trouble: str | None = None
    """Why it cannot be asked, or is not running."""


def speed_layer(site: Site) -> SpeedLayer:
    """It never raises, and gives up within a few seconds."""
    state: SpeedLayer = entry_points(group="waves.probes")["speed_layer"].load()(site)
    return state
