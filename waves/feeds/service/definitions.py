"""A publication or a named source, as it is stored: its statement, its owner, and the shape of what it reads."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import lru_cache
from typing import Literal, Self

from waves.digests import digest
from waves.feeds.acquisition import without_secrets
from waves.feeds.algebra import Collection, Filter, Join, Named, Source, Stream, Union
from waves.feeds.language import parse_script
from waves.feeds.language.statements import CreateFeed, CreateSource, Statement
from waves.feeds.service.records import Actor, Kind
from waves.timeline import Instant

# Comments are matched too, so that a quote in one opens no text.
_TEXT = re.compile(
    r"""(?:--|#)[^\n]*|(\bheader(?:\s|=|(?:--|#)[^\n]*+)++)?("{3}(?s:.*?)"{3}|"(?:\\.|[^"\\])*"|'(?:\\.|[^'\\])*'|“[^”]*”)""",
    re.I,
)


@lru_cache(maxsize=50_000)
def parsed(text: str) -> Statement:
    return parse_script(text)[0]


@dataclass(frozen=True)
class Shape:
    """What one statement reads, each as often as it is written, and how large it is."""

    names: list[str] = field(default_factory=list)
    addresses: list[str] = field(default_factory=list)
    searches: list[str] = field(default_factory=list)
    depth: int = 1
    size: int = 1
    digest: str = ""
    """Spacing, comments and the names of aliases leave it as it is."""

    @classmethod
    def of(cls, stream: Stream) -> Self:
        nodes = list(_walk(stream, 1))
        return cls(
            [node.name for node, _ in nodes if isinstance(node, Named)],
            [node.address for node, _ in nodes if isinstance(node, Source)],
            [node.query for node, _ in nodes if isinstance(node, Collection)],
            max(depth for _, depth in nodes),
            len(nodes),
            digest(*(_own_part(node) for node, _ in nodes)),
        )


def _walk(stream: Stream, depth: int) -> Iterator[tuple[Stream, int]]:
    yield stream, depth
    match stream:
        case Union():
            for each in stream.inputs:
                yield from _walk(each, depth + 1)
        case Filter():
            yield from _walk(stream.input, depth + 1)
        case Join():
            yield from _walk(stream.input, depth + 1)
            yield from _walk(stream.window.input, depth + 1)


def _own_part(node: Stream) -> object:
    match node:
        case Union():
            return len(node.inputs)
        case Filter():
            return node.predicate
        case Join():
            return node.predicate, node.window.duration, node.window.count
    return replace(node, at=None)


@dataclass(frozen=True)
class Definition:
    name: str
    kind: Kind
    text: str
    shape: Shape
    stylesheet: bytes | None
    owner: str
    is_trusted: bool
    script: str | None
    base: str
    """The folder that its relative paths start from."""
    is_shared: bool
    changed_at: Instant = field(compare=False)

    @property
    def statement(self) -> CreateFeed | CreateSource:
        statement = parsed(self.text)
        assert isinstance(statement, CreateFeed | CreateSource)
        return statement

    @property
    def noun(self) -> Literal["feed", "source"]:
        return "source" if self.kind == "source" else "feed"

    def is_managed_by(self, actor: Actor) -> bool:
        return actor.is_admin or self.owner == actor.name

    def is_visible_to(self, actor: Actor) -> bool:
        return bool(self.is_shared) or self.is_managed_by(actor)

    def confides_in(self, actor: Actor) -> bool:
        """Its passwords, keys and headers, which sharing does not give away."""
        return actor.is_trusted or self.owner == actor.name

    def text_for(self, actor: Actor) -> str:
        return self.text if self.confides_in(actor) else _TEXT.sub(_masked, self.text)


def _masked(found: re.Match[str]) -> str:
    header, text = found.groups()
    if header:
        return 'header = "***"'
    return without_secrets(text[:-1]) + text[-1] if text else without_secrets(found[0])
