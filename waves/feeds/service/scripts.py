"""Applies statements to the registry. The whole is checked at the end, so that a script's order is free."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from waves.errors import InputError
from waves.feeds.algebra import Collection, Named, Position, Source, leaves
from waves.feeds.diffusion import stylesheet_path
from waves.feeds.formats import Stylesheet
from waves.feeds.language.statements import CreateFeed, CreateSource, Drop, Output, Statement, Subscribe, Unsubscribe
from waves.feeds.service.addresses import Addresses
from waves.feeds.service.definitions import Definition, Shape
from waves.feeds.service.directory import Directory
from waves.feeds.service.integrity import flaws, read_by, spoken
from waves.feeds.service.records import Actor, Change, Forbidden, Kind
from waves.feeds.service.registry import Registry, Subscribed, spelt
from waves.feeds.service.searches import Search
from waves.timeline import Instant

MOST_OF_A_USER = 5_000


@dataclass(frozen=True)
class Origin:
    actor: Actor
    state: Path
    base: Path
    script: str | None
    now: Instant
    is_shared: bool = False
    """Whether what it creates is."""


@contextmanager
def placed(at: Position) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        if error.file:
            raise InputError(str(error), None, at.line, at.column) from None
        raise type(error)(error.cause, None, error.line or at.line, error.column or at.column) from None


class Edit:
    def __init__(self, registry: Registry, addresses: Addresses, origin: Origin) -> None:
        self._registry, self._addresses, self._origin, self._actor = registry, addresses, origin, origin.actor
        self._definitions, self._subscriptions = registry.definitions, registry.subscriptions
        self._created: dict[str, CreateFeed | CreateSource] = {}
        self._sound_addresses: set[str] = set()
        self._dropped: dict[str, Position] = {}
        self.subscribed: dict[tuple[str, str, str], Subscribe] = {}
        self.remarks: list[Change] = []

    def apply(self, statements: list[Statement]) -> None:
        for statement in statements:
            with placed(statement.at):
                match statement:
                    case CreateFeed() | CreateSource():
                        self._create(statement)
                    case Subscribe():
                        self._subscribe(statement)
                    case Unsubscribe():
                        self._unsubscribe(statement)
                    case Drop():
                        self._drop(statement)
        # A file that is emptied by mistake, or that only drops, takes nothing else with it.
        if self._origin.script and not all(isinstance(each, Drop | Unsubscribe) for each in statements):
            self._retire()
        self._check()

    def check_files(self, directory: Directory) -> None:
        """A slip of the pen must not write an output over a source."""
        if not (written := {key[2]: each for key, each in self.subscribed.items() if each.output.kind == "file"}):
            return
        for spec in (spec for each in self._definitions.values() for spec in directory.specs_of(each)):
            if not spec.is_web and (found := written.get(f"file {os.path.realpath(spec.address)}")):
                with placed(found.at):
                    raise InputError(
                        "this file is a source, and would be overwritten. Choose another. "
                        "To read a publication from another, use its name."
                    )

    def _create(self, statement: CreateFeed | CreateSource) -> None:
        name, actor, origin = statement.name, self._actor, self._origin
        if name in self._created:
            raise InputError(f"{name} is already defined on line {self._created[name].at.line}. Rename one.")
        if (old := self._definitions.get(name)) and old.owner != actor.name:
            raise Forbidden(f"the name {name} is taken by {old.owner}. Choose another.")
        kind: Kind = "source"
        shape, stylesheet = Shape(), None
        if isinstance(statement, CreateSource):
            self._addresses.check_source(statement, origin.base, actor.is_trusted)
        else:
            kind, shape = "materialised" if statement.is_materialised else "feed", Shape.of(statement.stream)
            if statement.stylesheet:
                path = stylesheet_path(statement.stylesheet, origin.base, actor.is_trusted, origin.state)
                stylesheet = Stylesheet.load(path).source
        self._created[name] = statement
        self._definitions[name] = Definition(
            *(name, kind, statement.text, shape, stylesheet, actor.name, actor.is_trusted),
            *(origin.script, str(origin.base), old.is_shared if old else origin.is_shared, origin.now),
        )

    def _subscribe(self, statement: Subscribe) -> None:
        actor, origin = self._actor, self._origin
        key = actor.name, statement.publication, self._spelt(statement.output)
        if key in self.subscribed:
            raise InputError(f"line {self.subscribed[key].at.line} has the same subscription. Remove one.")
        self.subscribed[key] = statement
        new = Subscribed(None, *key[1:], statement.text, actor.name, actor.is_trusted, origin.script, str(origin.base))
        self._subscriptions[key] = replace(new, id=self._registry.id_of(key))

    def _unsubscribe(self, statement: Unsubscribe) -> None:
        mine = [key for key in self._subscriptions if key[:2] == (self._actor.name, statement.publication)]
        chosen = [key for key in mine if not statement.output or _covers(self._spelt(statement.output), key[2])]
        if not chosen:
            self.remarks.append(Change("absent", "subscription", statement.publication))
        self._remove(chosen)

    def _drop(self, statement: Drop) -> None:
        name, actor = statement.name, self._actor
        if name not in self._definitions and self._origin.script:
            self.remarks.append(Change("absent", statement.kind, name))
            return
        found = self._registry.own(actor, name)
        if (found.kind == "source") != (statement.kind == "source"):
            word = "SOURCE" if found.kind == "source" else "FEED"
            raise InputError(f"{name} is a {word.lower()}. Write DROP {word} {name}.")
        keys = [key for key in self._subscriptions if key[1] == name]
        if not actor.is_admin and (others := sorted({key[0] for key in keys} - {actor.name})):
            raise Forbidden(f"{name} has other subscribers: {', '.join(others)}. Ask them to leave, or ask an admin.")
        self._remove(keys)
        del self._definitions[name]
        self._created.pop(name, None)
        self._dropped[name] = statement.at

    def _remove(self, keys: list[tuple[str, str, str]]) -> None:
        for key in keys:
            del self._subscriptions[key]
            self.subscribed.pop(key, None)

    def _retire(self) -> None:
        """Drop what this script defined at its last run, and no longer does."""
        script, definitions = self._origin.script, self._definitions
        listed = self._subscriptions.items()
        self._remove([key for key, each in listed if each.script == script and key not in self.subscribed])
        left = {name for name, each in definitions.items() if each.script == script and name not in self._created}
        needed = read_by({*definitions.keys() - left, *(key[1] for key in self._subscriptions)}, definitions)
        for name in sorted(left):
            if name in needed:
                self.remarks.append(Change("kept", definitions[name].noun, name))
            else:
                del definitions[name]

    def _check(self) -> None:
        gone = self._dropped.keys() - self._definitions.keys()
        for reader in self._definitions.values():
            for name in (name for name in reader.shape.names if name in gone):
                readers = spoken((each for each in self._definitions.values() if name in each.shape.names), self._actor)
                with placed(self._dropped[name]):
                    raise InputError(f"{name} is read by {readers}. Drop or change that first.")
        for statement in self._created.values():
            if isinstance(statement, CreateFeed):
                self._check_leaves(statement)
        for subscription in self.subscribed.values():
            with placed(subscription.at):
                self._registry.find(self._actor, subscription.publication)
        for names, cause in flaws(self._definitions):
            with placed(next(self._created[name].at for name in names if name in self._created)):
                raise InputError(cause)
        owners = [each.owner for each in self._definitions.values()] + [key[0] for key in self._subscriptions]
        if not self._actor.is_trusted and owners.count(self._actor.name) > MOST_OF_A_USER:
            raise InputError(f"a user has at most {MOST_OF_A_USER:,} definitions and subscriptions. Drop some.")

    def _check_leaves(self, statement: CreateFeed) -> None:
        for leaf in leaves(statement.stream):
            with placed(leaf.at or statement.at):
                match leaf:
                    case Named():
                        self._registry.find(self._actor, leaf.name)
                    case Source() if leaf.address not in self._sound_addresses:
                        self._addresses.check(leaf.address, self._origin.base, self._actor.is_trusted)
                        self._sound_addresses.add(leaf.address)
                    case Collection():
                        Search(leaf.query)

    def _spelt(self, output: Output) -> str:
        return spelt(output, self._origin.base, self._actor.is_trusted)


def _covers(asked: str, output: str) -> bool:
    return asked in (output, output.split()[0])
