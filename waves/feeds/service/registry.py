"""The paper's catalog (§3): definitions and subscriptions, read whole, changed in memory, and saved as a difference."""

import json
import sqlite3
from collections.abc import Iterator, Mapping
from dataclasses import asdict, astuple, dataclass
from pathlib import Path
from typing import Literal, TypeVar

from waves.feeds.diffusion import Subscription
from waves.feeds.language.statements import Output, Statement, Subscribe
from waves.feeds.service.definitions import Definition, Shape, parsed
from waves.feeds.service.records import COMMAND, Actor, Change, Forbidden, Unknown
from waves.text import did_you_mean

Key = TypeVar("Key")
Value = TypeVar("Value")


@dataclass(frozen=True)
class Subscribed:
    id: int | None
    """None until it is saved."""
    publication: str
    output: str
    text: str
    owner: str
    is_trusted: bool
    script: str | None
    base: str

    @property
    def key(self) -> tuple[str, str, str]:
        return self.owner, self.publication, self.output

    def for_diffusion(self, statement: Statement | None = None) -> Subscription:
        """Given the statement as its script has it, errors have their place in that script."""
        statement = statement or parsed(self.text)
        assert self.id
        assert isinstance(statement, Subscribe)
        return Subscription(self.id, statement, self.owner, bool(self.is_trusted), Path(self.base))


def spelt(output: Output, base: Path, is_trusted: bool) -> str:
    """Scripts in two folders that name the same relative file mean two files."""
    if output.kind == "file" and output.target and is_trusted:
        return f"file {(base / output.target).resolve()}"
    return f"{output.kind} {output.target or ''}".rstrip()


class Registry:
    def __init__(self, db: sqlite3.Connection) -> None:
        self._db = db
        # First, so that a change made while the rest is read leaves this copy known to be stale.
        self.revision = revision_of(db)
        self.definitions = {
            name: Definition(name, kind, text, Shape(**json.loads(shape)), *rest)
            for name, kind, text, shape, *rest in db.execute("SELECT * FROM definitions ORDER BY name")
        }
        rows = db.execute("SELECT * FROM subscriptions ORDER BY id")
        self.subscriptions = {each.key: each for each in (Subscribed(**row) for row in rows)}
        self._stored = dict(self.definitions), dict(self.subscriptions)

    def visible(self, actor: Actor) -> list[Definition]:
        return [each for each in self.definitions.values() if each.is_visible_to(actor)]

    def find(self, actor: Actor, name: str) -> Definition:
        if (found := self.definitions.get(name)) and found.is_visible_to(actor):
            return found
        known = [each.name for each in self.visible(actor)]
        hint = did_you_mean(name, known) or " Define it with CREATE FEED, or ask its owner to share it."
        raise Unknown(f"no publication or source is called {name}.{hint}")

    def own(self, actor: Actor, name: str) -> Definition:
        if not (found := self.find(actor, name)).is_managed_by(actor):
            raise Forbidden(f"{name} belongs to {found.owner}. Only its owner or an admin can change it.")
        return found

    def other_users(self, definition: Definition) -> list[str]:
        """Those who could not read it or subscribe to it, were it private."""
        readers = [each for each in self.definitions.values() if definition.name in each.shape.names]
        subscribers = [each for each in self.subscriptions.values() if each.publication == definition.name]
        return sorted(
            {*(each.owner for each in readers), *(each.owner for each in subscribers)}
            - {definition.owner, COMMAND.name}
        )

    def id_of(self, key: tuple[str, str, str]) -> int | None:
        """As saved, so that a subscription which a script cancels and makes again is still the same."""
        return found.id if (found := self._stored[1].get(key)) else None

    def changes(self) -> list[Change]:
        """Since it was read. What has only moved to another script has not changed."""
        definitions, subscriptions = self._stored
        found = []
        for name, definition in (definitions | self.definitions).items():
            old, new = (
                (each.text, each.stylesheet) if each else None for each in _both(definitions, self.definitions, name)
            )
            found += [Change(action, definition.noun, name) for action in _action(old, new)]
        for key, subscription in (subscriptions | self.subscriptions).items():
            was, now = (each.text if each else None for each in _both(subscriptions, self.subscriptions, key))
            found += [Change(action, "subscription", subscription.publication) for action in _action(was, now)]
        return found

    def ended(self) -> list[int]:
        """The subscriptions that have gone since it was read."""
        return [each.id for key, each in self._stored[1].items() if each.id and key not in self.subscriptions]

    def active(self) -> list[str]:
        """What the graph evaluates. All else costs nothing."""
        materialised = (each.name for each in self.definitions.values() if each.kind == "materialised")
        return sorted({*materialised, *(each.publication for each in self.subscriptions.values())})

    def save(self) -> None:
        """Within the transaction that read it. New subscriptions get their ids."""
        definitions, subscriptions = self._stored
        if self._stored == (self.definitions, self.subscriptions):
            return
        for name in definitions.keys() - self.definitions.keys():
            self._db.execute("DELETE FROM definitions WHERE name = ?", (name,))
        for definition in (each for name, each in self.definitions.items() if each != definitions.get(name)):
            row = vars(definition) | {"shape": json.dumps(asdict(definition.shape))}
            self._db.execute(f"INSERT OR REPLACE INTO definitions VALUES ({', '.join(f':{key}' for key in row)})", row)
        for key in subscriptions.keys() - self.subscriptions.keys():
            self._db.execute("DELETE FROM subscriptions WHERE id = ?", (subscriptions[key].id,))
        for key, each in self.subscriptions.items():
            if each != subscriptions.get(key):
                insert = "INSERT OR REPLACE INTO subscriptions VALUES (?, ?, ?, ?, ?, ?, ?, ?) RETURNING *"
                self.subscriptions[key] = Subscribed(**self._db.execute(insert, astuple(each)).fetchall()[0])
        note_change(self._db)


def _both(old: Mapping[Key, Value], new: Mapping[Key, Value], key: Key) -> tuple[Value | None, Value | None]:
    return old.get(key), new.get(key)


def _action(old: object, new: object) -> Iterator[Literal["created", "replaced", "dropped"]]:
    if old != new:
        yield "created" if old is None else "dropped" if new is None else "replaced"


def revision_of(db: sqlite3.Connection) -> int:
    return int(db.execute("SELECT number FROM revision").fetchone()[0])


def note_change(db: sqlite3.Connection) -> None:
    db.execute("UPDATE revision SET number = number + 1")
