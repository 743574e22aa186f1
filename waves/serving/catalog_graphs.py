"""Keeps the catalog's graphs, by writing again only the objects whose revision has risen.

The head graph's version says how far that has gone. It is written last, and all before it can be done twice.
"""

import json
import logging
import sqlite3
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from urllib.parse import unquote

from pyoxigraph import NamedNode, QuerySolutions, Triple

from waves.catalog import Catalog, Object, open_catalog
from waves.catalog.global_graph import catalog_graph, collection_graph, similarity_graph, thesaurus_graph
from waves.catalog.graph import Describer
from waves.digests import digest
from waves.errors import WavesError
from waves.rdf.identifiers import Identifiers
from waves.serving.owner import turn
from waves.serving.privacy import customers_twin
from waves.serving.store import TripleStore
from waves.site import Site

log = logging.getLogger(__name__)

# Raising it has the catalog's graphs written anew.
_FORMAT = 1
_SHARD = 1000
# Several shards, since a new one that is written whole is loaded in bulk.
_AT_ONCE = 5000
_LINKS = """
    SELECT similarities.*, (SELECT max(personal) FROM objects WHERE id IN (one, other)) AS personal FROM similarities
    WHERE one IN (SELECT value FROM json_each(?1)) OR other IN (SELECT value FROM json_each(?1))"""
_MEMBER = "SELECT 1 FROM attributes JOIN objects ON id = object WHERE key = ? AND value = ? AND personal <= ? LIMIT 1"


def is_catalog_graph(ids: Identifiers, graph: NamedNode) -> bool:
    return graph.value.removeprefix(ids.prefix("graph")).removeprefix("customers/").startswith("catalog/")


def load_catalog(site: Site, store: TripleStore) -> None:
    with open_catalog(site) as catalog:
        while not advance_catalog(catalog, store, _AT_ONCE):
            pass


@contextmanager
def or_without_catalog() -> Iterator[None]:
    """A damaged catalog must not keep anyone from the alerts and the readings."""
    try:
        yield
    except (WavesError, sqlite3.DatabaseError) as error:
        log.warning("%s\nThe triplestore goes without the catalog's last changes.", error)


def advance_catalog(catalog: Catalog, store: TripleStore, most: int) -> bool:
    """Publish the `most` objects that changed first, and return whether that was all."""
    describer = Describer.of(catalog)
    with turn(catalog.site):
        return _Publication(catalog, store, describer).advance(most)


@dataclass
class _Change:
    subjects: set[object] = field(default_factory=set)
    """All that is said of them goes."""
    triples: list[Triple] = field(default_factory=list)


class _Publication:
    def __init__(self, catalog: Catalog, store: TripleStore, describer: Describer) -> None:
        self._catalog, self._store, self._describer, self._names = catalog, store, describer, describer.names
        self._ids = describer.names.ids
        self._held = {graph: each for graph, each in store.versions().items() if is_catalog_graph(self._ids, graph)}
        self._changes: dict[NamedNode, _Change] = defaultdict(_Change)
        self._edition = digest(_FORMAT, describer.console, catalog.site.settings.language)

    def advance(self, most: int) -> bool:
        catalog, store, head = self._catalog, self._store, self._graph("head")
        if (reached := self._reached()) is None:
            for graph in sorted(self._held, key=lambda graph: graph != head):
                store.drop(graph)
            self._held.clear()
        thesaurus = self._describer.thesaurus
        version = digest(*thesaurus.concepts.values())
        if self._held.get(self._graph("thesaurus")) != version:
            store.put(self._graph("thesaurus"), thesaurus_graph(thesaurus, self._names), version)
        with self._reading():
            changed = catalog.objects("WHERE revision > ? ORDER BY revision LIMIT ?", reached or 0, most)
            if reached is not None and not changed:
                return True
            turned = self._describe(changed)
            event = catalog.db.execute("SELECT id, at FROM events ORDER BY id DESC LIMIT 1").fetchone() or (0, 0)
            described = list(catalog_graph(catalog, self._names, self._describer.console))
        # Until an object's shard is written, it still tells which collections the object has left.
        for graph, change in sorted(self._changes.items(), key=lambda each: each[0].value[-1].isdigit()):
            if graph in turned or (change.triples and graph not in self._held):
                store.put(graph, change.triples, self._edition)
            elif graph in self._held:
                store.amend(graph, change.subjects, change.triples, self._edition)
        store.put(head, described, f"{self._edition} {changed[-1].revision if changed else 0} {event[0]} {event[1]}")
        return len(changed) < most

    def _reached(self) -> int | None:
        """None unless the graphs are of this very catalog. One from a backup lacks the event that they name."""
        match self._held.get(self._graph("head"), "").split():
            case [self._edition, revision, event, at]:
                query = "SELECT 1 FROM events WHERE id = ? AND at = ?"
                if event == "0" or self._catalog.db.execute(query, (int(event), int(at))).fetchall():
                    return int(revision)
        return None

    def _describe(self, changed: Sequence[Object]) -> set[NamedNode]:
        """Return the shards to replace whole, since one of their objects has become personal."""
        catalog, names = self._catalog, self._names
        known = [
            each for each in changed if {self._shard(each.id, False), self._shard(each.id, True)} & self._held.keys()
        ]
        known_ids = {each.id for each in known}
        hidden = {names.object(each.id): each for each in known if each.personal}
        turned = {
            hidden[iri].id // _SHARD
            for iri, graph in self._ask(hidden, "?o ?n", "GRAPH ?n { ?o a dcat:Dataset }")
            if graph == self._shard(hidden[iri].id, False)
        }
        rewritten = [
            each
            for shard in turned
            for each in catalog.objects(
                "WHERE id >= ? AND id < ? AND NOT personal", shard * _SHARD, (shard + 1) * _SHARD
            )
        ]
        for found in dict.fromkeys([*changed, *rewritten]):
            change, triples = self._changes[self._shard(found.id, found.personal)], list(self._describer.object(found))
            change.triples += triples
            if found.id in known_ids:
                change.subjects |= {each.subject for each in triples} - {names.catalog}
                change.subjects |= set(self._describer.erased(found))
        for shard in turned:
            self._changes.setdefault(self._shard(shard * _SHARD, False), _Change())
        self._changes[self._graph("terms")].triples += self._describer.shared
        before = [names.object(each.id) for each in known]
        self._link(changed, before)
        self._collect(changed, before)
        return {self._shard(shard * _SHARD, False) for shard in turned}

    def _link(self, changed: Sequence[Object], before: Sequence[NamedNode]) -> None:
        old = {link for (link,) in self._ask(before, "?n", "?n waves:between ?o")}
        for personal in (False, True):
            self._changes[self._graph("links", personal)].subjects |= old
        for link in self._catalog.db.execute(_LINKS, (json.dumps([each.id for each in changed]),)):
            self._changes[self._graph("links", link["personal"])].triples += similarity_graph(self._names, link)

    def _collect(self, changed: Sequence[Object], before: Sequence[NamedNode]) -> None:
        """A collection is public while one of its members is, and goes with the last."""
        db, prefix = self._catalog.db, self._ids.prefix("collection")
        query = "SELECT key, value FROM attributes WHERE object IN (SELECT value FROM json_each(?))"
        concerned = {tuple(row) for row in db.execute(query, (json.dumps([each.id for each in changed]),))}
        for (iri,) in self._ask(before, "?n", "?o waves:inCollection ?n"):
            concerned.add(tuple(map(unquote, iri.value.removeprefix(prefix).split("/"))))
        for key, value in concerned:
            for personal in (False, True):
                self._changes[self._graph("terms", personal)].subjects.add(self._names.collection(key, value))
            for personal in (False, True):
                if db.execute(_MEMBER, (key, value, personal)).fetchall():
                    self._changes[self._graph("terms", personal)].triples += collection_graph(self._names, key, value)
                    break

    def _ask(self, objects: Iterable[NamedNode], variables: str, pattern: str) -> list[tuple[NamedNode, ...]]:
        if not (listed := " ".join(map(str, objects))):
            return []
        found = self._store.query(
            f"SELECT DISTINCT {variables} {{ VALUES ?o {{ {listed} }} {pattern} }}", self._ids.base
        )
        assert isinstance(found, QuerySolutions)
        return [tuple(row) for row in found]

    def _graph(self, name: str, personal: bool = False) -> NamedNode:
        graph = self._ids.node("graph", "catalog", name)
        return customers_twin(self._ids, graph) if personal else graph

    def _shard(self, number: int, personal: bool) -> NamedNode:
        return self._graph(str(number // _SHARD), personal)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        """An object must not become personal between the choice of its graph and its description."""
        self._catalog.db.execute("BEGIN")
        with self._catalog.db:
            yield
