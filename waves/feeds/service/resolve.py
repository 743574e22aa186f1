"""Replaces names, addresses and collections by sources' keys, which is the form that the graph takes."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

from waves.digests import digest
from waves.feeds.acquisition import SourceSpec
from waves.feeds.algebra import Collection, Filter, Join, Named, Source, Stream, Union, Window
from waves.feeds.language.statements import CreateSource
from waves.feeds.service.definitions import Definition
from waves.feeds.service.directory import Directory

Keys = frozenset[str]


@dataclass(frozen=True)
class Resolved:
    stream: Stream
    meaning: str = ""
    """Changes when it, or anything that it reads, is edited."""
    reach: str = ""
    """Changes when the same text comes to other sources, as a collection does."""
    polled: Keys = frozenset()
    """The sources that it depends on, however indirectly."""
    transformed: Keys = frozenset()
    """The publications with a stylesheet that it reads, as if they were sources."""
    level: int = 0
    """How many stylesheets an item may go through before it gets here."""
    joins: frozenset[tuple[Keys, Keys]] = frozenset()
    """The sources of each join's stream, and those of its window."""


class Resolver:
    def __init__(self, directory: Directory) -> None:
        self._directory = directory
        self.definitions = directory.definitions
        self.resolved: dict[str, Resolved] = {}
        self.specs: dict[str, SourceSpec] = {}
        self.searchers: set[str] = set()
        """The owners of the collections that were met."""

    def resolve(self, name: str) -> Resolved:
        if name not in self.resolved:
            definition = self.definitions[name]
            if isinstance(statement := definition.statement, CreateSource):
                whole = self._source(self._directory.specs_of(definition)[0])
                said: object = statement.kind, statement.address, statement.options
            else:
                whole, said = self._stream(statement.stream, definition), definition.shape.digest
            meaning = digest(said, definition.stylesheet, whole.meaning)
            self.resolved[name] = replace(whole, meaning=meaning)
        return self.resolved[name]

    def transformed_key(self, name: str) -> str:
        """The source as which others read a publication that has a stylesheet."""
        return f"feed:{name}:{self.resolve(name).meaning}"

    def _stream(self, stream: Stream, definition: Definition) -> Resolved:
        match stream:
            case Source():
                return self._source(self._directory.spec_at(stream.address, definition))
            case Named():
                read = self.resolve(stream.name)
                if not self.definitions[stream.name].stylesheet:
                    return read
                source = Source(self.transformed_key(stream.name))
                return replace(read, stream=source, transformed=frozenset([stream.name]), level=read.level + 1)
            case Collection():
                self.searchers.add(definition.owner)
                members = [self._source(spec) for spec in self._directory.collection(definition.owner, stream.query)]
                return _over(Union(tuple(each.stream for each in members)), members)
            case Union():
                parts = [self._stream(each, definition) for each in stream.inputs]
                return _over(Union(tuple(each.stream for each in parts)), parts)
            case Filter():
                inner = self._stream(stream.input, definition)
                return _over(Filter(inner.stream, stream.predicate), [inner])
        probe, held = self._stream(stream.input, definition), self._stream(stream.window.input, definition)
        window = Window(held.stream, stream.window.duration, stream.window.count)
        return _over(Join(probe.stream, window, stream.predicate), [probe, held], joins=[(probe.polled, held.polled)])

    def _source(self, spec: SourceSpec) -> Resolved:
        if spec.is_trusted or spec.key not in self.specs:
            self.specs[spec.key] = spec
        return Resolved(Source(spec.key), reach=spec.key, polled=frozenset([spec.key]))


def _over(stream: Stream, parts: Sequence[Resolved], joins: Iterable[tuple[Keys, Keys]] = ()) -> Resolved:
    return Resolved(
        stream,
        digest(*(each.meaning for each in parts if each.meaning)),
        digest(*(each.reach for each in parts)),
        frozenset().union(*(each.polled for each in parts)),
        frozenset().union(*(each.transformed for each in parts)),
        max((each.level for each in parts), default=0),
        frozenset(joins).union(*(each.joins for each in parts)),
    )
