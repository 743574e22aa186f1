"""How a source is doing, as the command and the console show it."""

from dataclasses import dataclass
from typing import Literal, Self

from waves.feeds.acquisition.sources import without_secrets
from waves.feeds.acquisition.state import SourceState
from waves.timeline import Instant


@dataclass(frozen=True)
class SourceHealth:
    key: str
    address: str
    """Fit to show: it has no password."""
    moved_to: str | None
    title: str
    description: str
    link: str | None
    language: str | None
    categories: tuple[str, ...]
    length: int
    """The entries that it held when it was last read."""
    error: str | None
    """That of the last poll."""
    failures: int
    """Since the last success."""
    errors: int
    polls: int
    items: int
    overflows: int
    """The polls that found every entry new, and so may have missed some."""
    items_a_day: float
    period: int
    polled_at: Instant
    succeeded_at: Instant | None
    new_item_at: Instant | None
    due_at: Instant

    @property
    def status(self) -> Literal["ok", "failing"]:
        return "failing" if self.failures else "ok"

    @classmethod
    def of(cls, state: SourceState, period: int, due_at: Instant) -> Self:
        moved_to = state.validators.moved_to
        return cls(
            **{name: value for name, value in vars(state).items() if name in cls.__dataclass_fields__},
            **vars(state.about),
            moved_to=moved_to and without_secrets(moved_to),
            items_a_day=24 * state.activity.rate,
            period=period,
            due_at=due_at,
        )
