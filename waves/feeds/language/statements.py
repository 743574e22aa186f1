"""What a script can say. Each statement keeps its place and its own text, which parses to the same statement."""

from dataclasses import dataclass, field
from typing import Literal

from waves.feeds.algebra import Position, Stream

SourceKind = Literal["feed", "json", "sql"]
OutputKind = Literal["file", "url", "email", "webhook", "sms", "reader"]
Format = Literal["rss", "atom", "json"]
Options = tuple[tuple[str, str], ...]


@dataclass(frozen=True, kw_only=True)
class Written:
    at: Position = field(default=Position(1, 1), compare=False)
    text: str = field(default="", compare=False)


@dataclass(frozen=True)
class CreateFeed(Written):
    name: str
    stream: Stream
    is_materialised: bool = False
    stylesheet: str | None = None
    """Only a materialised publication may transform its items."""


@dataclass(frozen=True)
class CreateSource(Written):
    name: str
    kind: SourceKind
    address: str
    options: Options = ()
    """Keys are in lower case, and may repeat. The source's wrapper checks them."""


@dataclass(frozen=True)
class Output:
    kind: OutputKind
    target: str | None = None


@dataclass(frozen=True)
class Subscribe(Written):
    publication: str
    output: Output
    format: Format | None = None
    stylesheet: str | None = None
    every: int | None = None
    """In microseconds."""


@dataclass(frozen=True)
class Unsubscribe(Written):
    publication: str
    output: Output | None = None


@dataclass(frozen=True)
class Drop(Written):
    kind: Literal["feed", "source"]
    name: str


Statement = CreateFeed | CreateSource | Subscribe | Unsubscribe | Drop
