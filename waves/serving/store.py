"""The triplestore. All that it holds can be made again from the lake and the journal."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Protocol, TypeVar

from pyoxigraph import NamedNode, Triple

from waves.errors import WavesError
from waves.serving.embedded import EmbeddedStore, failure
from waves.serving.owner import Owner, find_owner, turn
from waves.serving.queries import Answer, Dataset, is_damage
from waves.serving.remote import Remote, RemoteStore, Unavailable, outside_store
from waves.site import Site

T = TypeVar("T")
OWNER_SECONDS = 600
"""How long the owner may take over one request of a command."""
# An owner that has stopped listening lets go of the store well within this.
_HANDOVER_SECONDS = 20


class TripleStore(Protocol):
    """A site's named graphs, each under a version."""

    def versions(self, within: str = "") -> Mapping[NamedNode, str]:
        """Of all the site's graphs, which are one a day and more, or of those whose names begin with `within`."""

    def put(self, graph: NamedNode, triples: Iterable[Triple], version: str) -> None:
        """A reader, or a crash, finds the old graph with the old version, or the new with the new."""

    def amend(self, graph: NamedNode, nodes: Iterable[object], triples: Iterable[Triple], version: str) -> None:
        """At once, remove all that a graph says of some nodes, and add these triples."""

    def drop(self, graph: NamedNode) -> None: ...

    def query(self, sparql: str, base: str, dataset: Dataset | None = None) -> Answer:
        """Query `dataset`, else the graphs named with FROM, else the union of all. Raises InputError on a bad query.

        The answer must be read before the store is closed.
        """


class LocalStore:
    """The embedded store, wherever it is open. If its owner dies, the work goes on here, or with the next owner."""

    def __init__(self, site: Site) -> None:
        self._site = site
        self._held = ExitStack()
        self._find()

    def versions(self, within: str = "") -> Mapping[NamedNode, str]:
        return self._call(lambda store: store.versions(within))

    def put(self, graph: NamedNode, triples: Iterable[Triple], version: str) -> None:
        listed = list(triples)
        self._call(lambda store: store.put(graph, listed, version))

    def amend(self, graph: NamedNode, nodes: Iterable[object], triples: Iterable[Triple], version: str) -> None:
        removed, added = list(nodes), list(triples)
        self._call(lambda store: store.amend(graph, removed, added, version))

    def drop(self, graph: NamedNode) -> None:
        self._call(lambda store: store.drop(graph))

    def query(self, sparql: str, base: str, dataset: Dataset | None = None) -> Answer:
        return self._call(lambda store: store.query(sparql, base, dataset))

    def take_draft(self) -> None:
        def take(store: EmbeddedStore | RemoteStore) -> None:
            if isinstance(store, EmbeddedStore):
                store.take_draft()
            elif self._owner:
                store.send("POST", f"{self._owner.url}/store/draft")

        self._call(take)

    def close(self) -> None:
        self._held.close()

    def _find(self) -> None:
        self._held.close()
        self._store: EmbeddedStore | RemoteStore
        with turn(self._site):
            self._owner = find_owner(self._site)
            if self._owner:
                self._store = RemoteStore(_remote(self._owner))
            else:
                self._held.enter_context(turn(self._site))
                self._store = EmbeddedStore(store_folder(self._site))
            self._held.callback(self._store.close)

    def _call(self, work: Callable[[EmbeddedStore | RemoteStore], T]) -> T:
        """Each of these calls can be made twice, so it does not matter how far a dying owner got."""
        deadline = None
        while True:
            try:
                return work(self._store)
            except Unavailable:
                deadline = deadline or time.monotonic() + _HANDOVER_SECONDS
                if self._owner and time.monotonic() > deadline:
                    owner = f"waves serve (process {self._owner.pid}, at {self._owner.url})"
                    raise WavesError(f"{owner} has the triplestore, and does not answer. Restart it.") from None
            time.sleep(0.1)
            self._find()


def _remote(owner: Owner) -> Remote:
    query, update, graphs = (f"{owner.url}/store/{name}" for name in ("query", "update", "data"))
    return Remote(query, update, graphs, OWNER_SECONDS, secret=owner.token)


def store_folder(site: Site) -> Path:
    return site.var / "triplestore"


@contextmanager
def open_store(site: Site) -> Iterator[TripleStore]:
    """The outside store that the site names, else that of a running `waves serve`, else ours until the block ends."""
    outside = outside_store(site)
    store: RemoteStore | LocalStore = RemoteStore(outside) if outside else LocalStore(site)
    with closing(store):
        try:
            yield store
        except (OSError, RuntimeError) as error:
            # An answer is read lazily, so a damaged file may show only in the caller's hands.
            if is_damage(error):
                raise failure(error) from None
            raise
