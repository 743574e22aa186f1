"""Who acts on the feeds, and what they are told."""

from dataclasses import dataclass
from typing import Literal

from waves.errors import InputError
from waves.feeds.acquisition import SourceHealth
from waves.feeds.diffusion import Standing
from waves.feeds.items import Result
from waves.feeds.language.statements import Subscribe
from waves.timeline import Instant

Kind = Literal["feed", "materialised", "source"]


class Unknown(InputError):
    """There is no such thing, or it is private to someone else."""


class Forbidden(InputError):
    """It is someone else's."""


@dataclass(frozen=True)
class Actor:
    name: str
    is_trusted: bool = False
    """May name this machine's files, databases and private addresses."""
    is_admin: bool = False
    """Sees, shares and drops what is anyone's."""


# One owner whatever the login, so that cron can run what a person has tried. No account can have this name.
COMMAND = Actor("(command)", is_trusted=True, is_admin=True)


@dataclass(frozen=True)
class Change:
    action: Literal["created", "replaced", "dropped", "kept", "absent"]
    """`kept` has left its script but is still needed, and `absent` was to be dropped but is not there."""
    kind: Literal["feed", "source", "subscription"]
    name: str


@dataclass(frozen=True)
class Publication:
    """Or a named source, which is shared, read and subscribed to in the same way."""

    name: str
    kind: Kind
    text: str
    owner: str
    is_shared: bool
    changed_at: Instant
    reads: tuple[str, ...]
    subscribers: int
    items: int


@dataclass(frozen=True)
class SubscriptionRow:
    id: int
    owner: str
    statement: Subscribe
    standing: Standing


@dataclass(frozen=True)
class SourceRow:
    address: str
    """With no password."""
    kind: str
    title: str
    names: tuple[str, ...]
    """Those that CREATE SOURCE gave it."""
    publications: tuple[str, ...]
    """Those that spell out its address."""
    tags: tuple[str, ...]
    categories: tuple[str, ...]
    languages: tuple[str, ...]
    health: SourceHealth | None
    """None until its first poll."""


@dataclass(frozen=True)
class Page:
    results: list[Result]
    """The latest first."""
    before: int | None
    """What to ask with for the next page, if there is one."""
    is_preview: bool
    """Worked out from its sources' recent items, since the publication is not in the graph."""


@dataclass(frozen=True)
class Imported:
    created: tuple[str, ...]
    present: int
    """How many the user already had."""
    refused: tuple[str, ...]
    """Each with its cause."""
