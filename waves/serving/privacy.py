"""Customers' data have graphs of their own in the triplestore, so that a query can be given a dataset without them."""

from collections.abc import Iterable

from pyoxigraph import NamedNode, Triple

from waves.rdf.identifiers import Identifiers
from waves.serving.queries import Dataset
from waves.serving.store import TripleStore


def customers_twin(ids: Identifiers, graph: NamedNode) -> NamedNode:
    return NamedNode(_prefix(ids) + graph.value.removeprefix(ids.prefix("graph")))


def set_apart(ids: Identifiers, graph: NamedNode, triples: Iterable[Triple]) -> dict[NamedNode, list[Triple]]:
    """The facts that name a customer's meter go to the graph's twin."""
    graphs: dict[NamedNode, list[Triple]] = {}
    twin = customers_twin(ids, graph)
    for triple in triples:
        graphs.setdefault(twin if "/sensor/customer/" in str(triple) else graph, []).append(triple)
    return graphs


def without_customers(store: TripleStore, ids: Identifiers, asked: Dataset | None) -> Dataset | None:
    """The graphs asked for, or else all, less the customers'. None stands for all, which a store reads faster."""
    if asked is None:
        graphs = tuple(graph.value for graph in store.versions())
        if not any(graph.startswith(_prefix(ids)) for graph in graphs):
            return None
        asked = Dataset(graphs, graphs)
    default, named = (
        tuple(graph for graph in graphs if not graph.startswith(_prefix(ids)))
        for graphs in (asked.default, asked.named)
    )
    return Dataset(default, named)


def _prefix(ids: Identifiers) -> str:
    return ids.prefix("graph") + "customers/"
