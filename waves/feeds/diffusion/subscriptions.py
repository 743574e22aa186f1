"""What diffusion is given, and what it tells of a subscription."""

from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from waves.feeds.items import Result
from waves.feeds.language.statements import OutputKind, Subscribe
from waves.timeline import Instant

DOCUMENTS: tuple[OutputKind, ...] = ("file", "url")
MESSAGES: tuple[OutputKind, ...] = ("email", "webhook", "sms")


@dataclass(frozen=True)
class Subscription:
    id: int
    """Never given to another, and kept while the owner, the publication and the output stay the same."""
    statement: Subscribe
    owner: str
    is_trusted: bool
    base: Path
    """Where relative paths start, if it is trusted."""

    @property
    def kind(self) -> OutputKind:
        return self.statement.output.kind

    @property
    def target(self) -> str:
        return self.statement.output.target or ""


class Results(Protocol):
    """The stored results of publications. Each has a number, and a later one has a higher."""

    def after(self, publication: str, number: int, limit: int) -> list[tuple[int, Result]]:
        """The first ones above `number`, the lowest first."""

    def latest(self, publication: str, limit: int) -> list[tuple[int, Result]]:
        """The last ones, the highest first."""


@dataclass(frozen=True)
class Standing:
    where: str
    """The file's full path, the URL to read, or the recipient, with no password."""
    every: int
    """The shortest time between two deliveries."""
    delivered_at: Instant | None
    items: int
    """Those in its document, or all that its messages have carried."""
    error: str | None
    secret: str | None
    """A webhook's. Like `where`, it is for the owner alone."""
