"""The triplestore. All that it holds can be made again from the lake and the journal."""

import logging
import re
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Protocol

from pyoxigraph import Literal, NamedNode, Quad, QueryBoolean, QuerySolutions, QueryTriples, Store, Triple

from waves.lake.store import exclusive
from waves.rdf.terms import QUOTED
from waves.rdf.vocabulary import PREFIXES, WAVES
from waves.site import Site

log = logging.getLogger(__name__)

Answer = QuerySolutions | QueryBoolean | QueryTriples

_VERSIONS = WAVES.versions
_TOKENS = re.compile("|".join([QUOTED, r"[?$@]\w+", r"[\w-]*:[\w-]*", r"([A-Za-z]+)"]))


class TripleStore(Protocol):
    """Named graphs, each under a version. A graph that a crash left half written has no version."""

    def versions(self) -> Mapping[NamedNode, str]: ...

    def put(self, graph: NamedNode, triples: Iterable[Triple], version: str) -> None: ...

    def drop(self, graph: NamedNode) -> None: ...

    def query(self, sparql: str, base: str) -> Answer:
        """Query the union of all graphs. The answer must be read before the store is closed."""


class EmbeddedStore:
    def __init__(self, folder: Path) -> None:
        try:
            self._store = Store(folder)
        except (OSError, RuntimeError) as error:
            if "lock" in str(error).lower():
                raise
            log.warning("The triplestore cannot be opened (%s), and is made anew", error)
            shutil.rmtree(folder)
            self._store = Store(folder)

    def versions(self) -> Mapping[NamedNode, str]:
        stamps = {quad.subject: quad.object for quad in self._store.quads_for_pattern(None, None, None, _VERSIONS)}
        graphs = [graph for graph in self._store.named_graphs() if isinstance(graph, NamedNode) and graph != _VERSIONS]
        return {graph: stamp.value if isinstance(stamp := stamps.get(graph), Literal) else "" for graph in graphs}

    def put(self, graph: NamedNode, triples: Iterable[Triple], version: str) -> None:
        self.drop(graph)
        self._store.add_graph(graph)
        quads = [Quad(triple.subject, triple.predicate, triple.object, graph) for triple in triples]
        self._store.extend([*quads, Quad(graph, WAVES.version, Literal(version), _VERSIONS)])

    def drop(self, graph: NamedNode) -> None:
        for stamp in list(self._store.quads_for_pattern(graph, None, None, _VERSIONS)):
            self._store.remove(stamp)
        if self._store.contains_named_graph(graph):
            self._store.remove_graph(graph)

    def query(self, sparql: str, base: str) -> Answer:
        # A query that names its own graphs with FROM keeps them.
        union = "FROM" not in keywords(sparql)
        return self._store.query(sparql, base_iri=base, prefixes=PREFIXES, use_default_graph_as_union=union)

    def close(self) -> None:
        self._store.flush()
        # Oxigraph has no close: it lets go of its folder when the last reference goes.
        del self._store


def keywords(sparql: str) -> set[str]:
    """The bare words of a query: those outside its strings, IRIs, names and comments."""
    return {word.upper() for word in _TOKENS.findall(sparql) if word}


@contextmanager
def open_store(site: Site) -> Iterator[TripleStore]:
    """Own the site's store until the block ends. Oxigraph allows no second process, not even a reader."""
    with exclusive(site.var / "triplestore.lock", "another command on this site"):
        store = EmbeddedStore(site.var / "triplestore")
        try:
            yield store
        finally:
            store.close()
