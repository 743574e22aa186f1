"""Oxigraph, in a folder that one process has open at a time."""

import logging
import shutil
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from threading import RLock

from pyoxigraph import DefaultGraph, NamedNode, Quad, RdfFormat, Store, Triple, serialize

from waves.errors import WavesError
from waves.rdf.vocabulary import PREFIXES, WAVES
from waves.serving.queries import (
    Answer,
    Dataset,
    amendment,
    as_stored,
    check_query,
    check_update,
    dataset_of,
    read_versions,
    reading,
    stamped,
)

log = logging.getLogger(__name__)

Graph = NamedNode | DefaultGraph

# Below this, a transaction takes a second at most, and leaves no files of its own for each query to open.
_IN_BULK_FROM = 20_000
_OLD_LOGS_KEPT = 3


class EmbeddedStore:
    """It is opened on first use. Threads may share it, and find each change whole or not at all."""

    def __init__(self, folder: Path, read_only: bool = False) -> None:
        self.folder = folder
        self.changes = 0
        self._read_only = read_only
        self._store: Store | None = None
        self._closed = False
        self._lock = RLock()

    def versions(self, within: str = "") -> Mapping[NamedNode, str]:
        with self._opened() as store:
            return read_versions(store.query, within)

    def put(self, graph: NamedNode, triples: Iterable[Triple], version: str) -> None:
        self.replace(graph, stamped(graph, triples, version))

    def amend(self, graph: NamedNode, nodes: Iterable[object], triples: Iterable[Triple], version: str) -> None:
        update = amendment(graph, nodes, triples, version)
        with self._changing() as store:
            store.update(update)

    def drop(self, graph: Graph) -> None:
        with self._changing() as store:
            store.remove_graph(graph)

    def query(self, sparql: str, base: str, dataset: Dataset | None = None) -> Answer:
        check_query(sparql, base)
        with self._opened() as store, reading():
            if not (dataset := dataset or dataset_of(sparql, base)):
                return store.query(sparql, base_iri=base, prefixes=PREFIXES, use_default_graph_as_union=True)
            return store.query(
                sparql,
                base_iri=base,
                prefixes=PREFIXES,
                default_graph=[*map(NamedNode, dataset.default)],
                named_graphs=[*map(NamedNode, dataset.named)],
            )

    def update(self, sparql: str, base: str) -> None:
        check_update(sparql, base)
        with self._changing() as store, reading():
            store.update(sparql, base_iri=base, prefixes=PREFIXES)

    def has(self, graph: Graph) -> bool:
        with self._opened() as store:
            return store.contains_named_graph(graph)

    def dump(self, graph: Graph, syntax: RdfFormat) -> bytes:
        with self._opened() as store:
            return store.dump(format=syntax, from_graph=graph, prefixes=PREFIXES) or b""

    def replace(self, graph: Graph, triples: Iterable[Triple]) -> None:
        """An update is the only way that Oxigraph's Python gives to delete and insert in one transaction."""
        listed = list(triples)
        with self._changing() as store:
            if len(listed) >= _IN_BULK_FROM and next(store.quads_for_pattern(None, None, None, graph), None) is None:
                _load_in_bulk(store, graph, listed)
            else:
                store.update(_amendment(store, graph, listed) or _replacement(graph, listed))

    def add(self, graph: Graph, triples: Iterable[Triple]) -> None:
        with self._changing() as store:
            store.extend(Quad(triple.subject, triple.predicate, triple.object, graph) for triple in triples)
            store.add_graph(graph)

    def copy_to(self, folder: Path) -> None:
        """Its files are linked and not copied, so this is quick at any size."""
        with self._opened() as store:
            store.backup(folder)

    def take_draft(self) -> None:
        """Give way to the store that a rebuild has made beside this one, whatever state this one is in."""
        with self._lock:
            if (draft := draft_of(self.folder)).exists():
                self._store = None
                remove(self.folder)
                draft.rename(self.folder)
                self.changes += 1

    def close(self) -> None:
        with self._lock:
            if self._store is not None and self.changes:
                # Its log has every change already. Flushing only makes the next opening quicker.
                with suppress(OSError, RuntimeError):
                    self._store.flush()
            # Oxigraph has no close: it lets go of its folder when the last reference goes.
            self._store, self._closed = None, True

    @contextmanager
    def _opened(self) -> Iterator[Store]:
        with self._lock, watching_for_damage():
            if self._closed:
                raise WavesError("the triplestore has been closed.")
            if self._store is not None and not self.folder.exists():
                self._store = None
                self.changes += 1
            if self._store is None:
                self._store = Store.read_only(str(self.folder)) if self._read_only else _open(self.folder)
            yield self._store

    @contextmanager
    def _changing(self) -> Iterator[Store]:
        with self._opened() as store:
            yield store
            self.changes += 1


def _load_in_bulk(store: Store, graph: Graph, triples: list[Triple]) -> None:
    """Seven times as fast, and no transaction. The version comes last, so that a graph cut short is written again."""
    versions = [triple for triple in triples if triple.subject == graph and triple.predicate == WAVES.version]
    rest = (triple for triple in triples if triple not in versions)
    store.bulk_load(serialize(rest, format=RdfFormat.N_TRIPLES), RdfFormat.N_TRIPLES, to_graph=graph)
    store.extend(Quad(triple.subject, triple.predicate, triple.object, graph) for triple in versions)


def _amendment(store: Store, graph: Graph, triples: list[Triple]) -> str | None:
    """Writes only what differs, since one alert changes among thousands. An update cannot name a blank node."""
    if not (old := {quad.triple for quad in store.quads_for_pattern(None, None, None, graph)}):
        return None
    new = {quad.triple for quad in as_stored(triples)}
    update = f"DELETE DATA {_data(graph, old - new)}; INSERT DATA {_data(graph, new - old)}"
    return None if "_:" in update else update


def _replacement(graph: Graph, triples: list[Triple]) -> str:
    emptying = f"DROP SILENT GRAPH {graph}; CREATE GRAPH {graph}" if isinstance(graph, NamedNode) else "CLEAR DEFAULT"
    return f"{emptying}; INSERT DATA {_data(graph, triples)}"


def _data(graph: Graph, triples: Iterable[Triple]) -> str:
    block = f"{{ {(serialize(triples, format=RdfFormat.N_TRIPLES) or b'').decode()} }}"
    return f"{{ GRAPH {graph} {block} }}" if isinstance(graph, NamedNode) else block


@contextmanager
def watching_for_damage() -> Iterator[None]:
    try:
        yield
    except (OSError, RuntimeError) as error:
        raise failure(error) from None


def failure(error: Exception) -> WavesError:
    return WavesError(f"the triplestore cannot be used. If it is damaged, waves rebuild makes it anew. {error}")


def draft_of(folder: Path) -> Path:
    return folder.with_name(f"{folder.name}.draft")


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink(missing_ok=True)


def _open(folder: Path) -> Store:
    try:
        store = Store(folder)
    except (OSError, RuntimeError) as error:
        if f"{folder / 'LOCK'}:" in str(error):
            raise WavesError(f"another program has {folder} open. Stop it, and try again.") from None
        log.warning("The triplestore cannot be opened (%s), and is made anew", error)
        remove(folder)
        return Store(folder)
    # Each opening leaves over 100 kB of RocksDB's diagnostics, of which it would keep a thousand.
    for diagnostics in sorted(folder.glob("LOG.old.*"))[:-_OLD_LOGS_KEPT]:
        diagnostics.unlink(missing_ok=True)
    return store
