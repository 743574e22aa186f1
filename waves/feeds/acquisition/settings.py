"""How often, how many at once, how far and within what limits sources are read."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, IPvAnyNetwork, model_validator

from waves.feeds.acquisition.guard import Reach
from waves.site.values import Duration, Positive, Switch, Table, as_list
from waves.timeline import HOUR, MINUTE, SECOND

Period = Annotated[Duration, Field(gt=0)]


class AcquisitionSettings(Table):
    refresh: Literal["adaptive", "fixed"] = "adaptive"
    period: Period = 15 * MINUTE
    shortest_period: Period = MINUTE
    longest_period: Period = 2 * HOUR
    local_period: Period = 10 * SECOND
    budget: Positive = 3_600
    """Requests an hour, for all sources together."""
    parallel: int = Field(default=16, ge=1, le=128)
    per_host: int = Field(default=4, ge=1, le=128)
    timeout: Annotated[Period, Field(le=HOUR)] = 20 * SECOND
    max_megabytes: Annotated[Positive, Field(le=1_000)] = 16
    remember: int = Field(default=5_000, ge=0, le=10**7)
    allow_private: Switch = False
    allow_files: Switch = False
    allowed_networks: Annotated[tuple[IPvAnyNetwork, ...], BeforeValidator(as_list)] = ()
    mirrors: dict[str, str] = Field(default_factory=dict)

    @model_validator(mode="after")
    def _periods_are_in_order(self) -> Self:
        if self.shortest_period > self.longest_period:
            raise ValueError("shortest_period is longer than longest_period. Lower the one or raise the other")
        return self

    @property
    def max_bytes(self) -> int:
        return int(self.max_megabytes * 1_000_000)

    def reach(self, is_trusted: bool) -> Reach:
        return Reach(is_trusted or self.allow_private, self.allowed_networks)

    def mirrored(self, address: str) -> str:
        """A key of `mirrors` is a whole address, or a prefix if it ends with a slash. The longest that fits wins."""
        fitting = (key for key in self.mirrors if key == address or (key.endswith("/") and address.startswith(key)))
        if (key := max(fitting, key=len, default=None)) is None:
            return address
        rest = address.removeprefix(key)
        return f"{self.mirrors[key].removesuffix('/')}/{rest}" if rest else self.mirrors[key]
