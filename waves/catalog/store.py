"""Opens the catalog, and looks things up in it."""

import json
import re
import sqlite3
import unicodedata
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import dataclass, fields, replace
from typing import Any

from waves import clock
from waves.author import author
from waves.catalog.model import RAW, Node, Object, Profile
from waves.database import open_sqlite, transaction
from waves.errors import NotFound
from waves.site import Site

CACHE_KIB = 32_000
_NODE = ", ".join(field.name for field in fields(Node))
_REFERENCE = re.compile(r"(.+?)(?:@(\d{1,9}))?(?::([\w-]+))?", re.S)


class NotCatalogued(NotFound):
    pass


@dataclass(frozen=True)
class Catalog:
    site: Site
    db: sqlite3.Connection

    def transaction(self) -> AbstractContextManager[None]:
        """Inside another, it is part of that one."""
        return nullcontext() if self.db.in_transaction else transaction(self.db)

    def aside(self, write: Callable[..., object], *values: Any) -> None:
        """`write(catalog, *values)` logs a read or keeps its result. The console does it later. It must pickle."""
        with self.transaction():
            write(self, *values)

    def objects(self, clause: str, *values: Any) -> list[Object]:
        rows = self.db.execute(f"SELECT objects.* FROM objects {clause}", values)
        return [replace(Object(*row), personal=bool(row["personal"])) for row in rows]

    def object(self, number: int) -> Object:
        return self.objects("WHERE id = ?", number)[0]

    def named(self, name: str) -> Object | None:
        return next(iter(self.objects("WHERE name = ?", name)), None)

    def nodes(self, clause: str, *values: Any) -> list[Node]:
        rows = self.db.execute(f"SELECT {_NODE} FROM nodes {clause}", values)
        return [Node(**dict(row) | {"properties": json.loads(row["properties"])}) for row in rows]

    def node(self, number: int) -> Node:
        return self.nodes("WHERE id = ?", number)[0]

    def in_form(self, node: Node, form: str) -> Node | None:
        """The node's version in that form, if it has been entered."""
        found = self.nodes("WHERE object = ? AND version = ? AND form = ?", node.object, node.version, form)
        return found[0] if found else None

    def tree(self, owner: int) -> list[Node]:
        """Each version, followed by its representations."""
        return self.nodes("WHERE object = ? ORDER BY version, id", owner)

    def latest(self, owner: int) -> Node:
        return self.nodes("WHERE object = ? AND form = ? ORDER BY version DESC LIMIT 1", owner, RAW)[0]

    def resolve(self, reference: str) -> tuple[Object, Node, str]:
        """`NAME[@VERSION][:FORM]` gives an object, one of its versions, by default the last, and the form asked for."""
        parts = _REFERENCE.fullmatch(reference := reference.encode(errors="replace").decode())
        name, number, form = (reference, None, None) if self.named(reference) or not parts else parts.groups()
        if (found := self.named(name)) is None:
            raise self.unknown(name)
        last = self.latest(found.id)
        versions = self.nodes("WHERE object = ? AND version = ? AND form = ?", found.id, number or last.version, RAW)
        if not versions:
            raise NotCatalogued(f"{name} has no version {number}. Its last is {last.version}.")
        return found, versions[0], form or RAW

    def unknown(self, name: str) -> NotCatalogued:
        """It suggests no personal name, so that a hidden object is refused just as an absent one is."""
        part = unicodedata.normalize("NFC", name[:400]).rstrip("/").rpartition("/")[2]
        alike = (
            "WHERE NOT personal AND instr(lower('/' || name), lower('/' || ?)) ORDER BY length(name), id DESC LIMIT 3"
        )
        names = ", ".join(f'"{each.name}"' for each in self.objects(alike, part)) if len(part) > 3 else ""
        remedy = f"Did you mean {names}?" if names else "waves lake search finds names."
        return NotCatalogued(f'the catalog has no "{name[:200]}". {remedy}')

    def reference(self, node: Node) -> str:
        return f"{self.object(node.object).name}@{node.version}" + ("" if node.form == RAW else f":{node.form}")

    def profile(self, version: Node) -> Profile:
        row = self.db.execute("SELECT * FROM profiles WHERE node = ?", (version.id,)).fetchone()
        if row is None:
            return Profile(version.media_type)
        columns, preview = json.loads(row["columns"]), json.loads(row["preview"])
        return Profile(version.media_type, row["text"], columns, preview, problem=row["problem"])

    def attributes(self, owner: int) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for key, value in self.db.execute("SELECT key, value FROM attributes WHERE object = ?", (owner,)):
            found.setdefault(key, []).append(value)
        return found

    def touch(self, owner: int) -> None:
        """Call it in the transaction that changes what is said of an object, so that it is published again."""
        self.db.execute("UPDATE objects SET revision = (SELECT max(revision) + 1 FROM objects) WHERE id = ?", (owner,))

    def record(self, action: str, node: Node | None = None, detail: str | None = None) -> None:
        row = clock.now(), author(), action, node and node.object, node and node.id, detail
        self.db.execute("INSERT INTO events (at, author, action, object, node, detail) VALUES (?, ?, ?, ?, ?, ?)", row)


@contextmanager
def open_catalog(site: Site) -> Iterator[Catalog]:
    """It waits for no run."""
    with closing(open_sqlite(site.catalog_file, "catalog")) as db:
        # What a purge deletes must not linger in the file's free pages.
        db.executescript("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON")
        # A long transaction that spilled to the file would shut readers out until its end.
        db.execute("PRAGMA cache_spill = OFF")
        # A search reads its hits' pages twice, to count and to rank, and SQLite's own 2 MB would not hold them.
        db.execute(f"PRAGMA cache_size = -{CACHE_KIB}")
        yield Catalog(site, db)


@contextmanager
def still_copy(catalog: Catalog) -> Iterator[Catalog]:
    """For a long read, which would keep writers waiting. SQLite keeps it in a temporary file that has no name."""
    with closing(sqlite3.connect("", isolation_level=None)) as copy:
        copy.row_factory = sqlite3.Row
        catalog.db.backup(copy)
        yield Catalog(catalog.site, copy)
