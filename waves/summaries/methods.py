"""The summaries that can be asked for, and their limits. docs/reference/summaries.md is their reference."""

from dataclasses import dataclass
from math import gcd

from waves.errors import InputError
from waves.query.syntax.limits import MAX_RATIO
from waves.query.windows import MAX_PANES, MAX_RANGE
from waves.timeline import DAY, MINUTE

# Every time zone's midnight falls on a quarter of an hour.
_ZONE_GRAIN = 15 * MINUTE

LEAST_DAYS = 7
"""With fewer to learn from, a first Saturday would look like an event."""


@dataclass(frozen=True)
class Listing:
    """Every reading of a stream."""

    every: int = _ZONE_GRAIN


@dataclass(frozen=True)
class Reservoir:
    """`size` of each sensor's readings in each period, without replacement."""

    size: int
    every: int
    seed: int = 0

    def __post_init__(self) -> None:
        _require(1 <= self.size <= 100_000, "a reservoir holds from 1 to 100,000 readings.")


@dataclass(frozen=True)
class Chain:
    """`size` independent draws from each sensor's readings in a sliding window, or from the `last` of those."""

    size: int
    every: int
    over: int
    last: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _require(1 <= self.size <= 1_000, "a chain sample has from 1 to 1,000 draws.")
        _require(self.last != 0, "a window holds at least 1 reading.")
        too_long = f"the window is more than {MAX_RATIO:,} times its step. Lengthen the step."
        _require(self.over <= MAX_RATIO * self.every, too_long)
        has_few_panes = self.every % DAY > 0 or self.over <= MAX_PANES * gcd(self.over, _ZONE_GRAIN)
        _require(has_few_panes, "with a step of days, make a window this long a multiple of 15 min.")


@dataclass(frozen=True)
class Buckets:
    every: int


Method = Listing | Reservoir | Chain | Buckets


@dataclass(frozen=True)
class Clusters:
    """Without a `count`, it is chosen for each sensor. With `over`, a day is compared with those before it."""

    count: int | None = None
    over: int | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        _require(self.count is None or 1 <= self.count <= 12, "days fall into 1 to 12 clusters.")
        if self.over is not None:
            fits = LEAST_DAYS * DAY <= self.over < MAX_RANGE and not self.over % DAY
            _require(fits, f"clusters are learnt over {LEAST_DAYS} to {MAX_RANGE // DAY - 1} whole days, such as 28 d.")


def _require(holds: bool, cause: str) -> None:
    if not holds:
        raise InputError(cause)
