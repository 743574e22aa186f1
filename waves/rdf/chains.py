"""Closes transitive properties by searching from each node. What a search has added is never searched again."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from functools import cache, lru_cache, partial
from typing import Any, TypeVar

from pyoxigraph import DefaultGraph, Literal, NamedNode, Quad, Store

from waves.rdf.vocabulary import OWL, RDF

T = TypeVar("T")


class _Chains:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._added: set[Quad] = set()
        self._searched: dict[NamedNode, int] = {}

    def _extend(
        self, declared_in: Iterable[Any], graph: NamedNode | None, search: Callable[..., Iterable[Quad]]
    ) -> None:
        find = self._store.quads_for_pattern
        declared = {
            quad.subject for place in declared_in for quad in find(None, RDF.type, OWL.TransitiveProperty, place)
        }
        for predicate in (each for each in declared if isinstance(each, NamedNode)):
            links = {quad for quad in find(None, predicate, None, graph) if quad not in self._added}
            if self._searched.get(predicate) != len(links):
                self._searched[predicate] = len(links)
                found = set(search(predicate, links)) - links
                self._added |= found
                self._store.extend(found)


class PeriodChains(_Chains):
    """In a store whose graphs stand for periods. A chain holds in the `overlap` of its links."""

    def __init__(self, store: Store, overlap: Callable[[Any, Any], NamedNode | None]) -> None:
        super().__init__(store)
        self._overlap = lru_cache(maxsize=None)(overlap)

    def extend(self) -> None:
        self._extend([None], None, self._search)

    def _search(self, predicate: NamedNode, links: set[Quad]) -> Iterator[Quad]:
        onward = defaultdict(list)
        for link in links:
            onward[link.subject].append((link.object, link.graph_name))

        def step(reached: tuple[Any, Any]) -> Iterator[tuple[Any, Any]]:
            node, period = reached
            return ((end, both) for end, during in onward.get(node, ()) if (both := self._overlap(period, during)))

        for start, firsts in onward.items():
            yield from (Quad(start, predicate, end, period) for end, period in _reachable(firsts, step))


class GraphChains(_Chains):
    """Those that have a link in one graph. Their other links may be in the default graph, which is closed already."""

    def __init__(self, store: Store, graph: NamedNode) -> None:
        super().__init__(store)
        self._graph = graph

    def extend(self) -> None:
        self._extend([self._graph, DefaultGraph()], self._graph, self._search)

    def _search(self, predicate: NamedNode, links: set[Quad]) -> Iterator[Quad]:
        static, onward = partial(self._store.quads_for_pattern, graph_name=DefaultGraph()), defaultdict(list)
        for link in links:
            onward[link.subject].append(link.object)

        @cache
        def step(node: Any) -> list[Any]:
            if isinstance(node, Literal):
                return []
            return [*onward.get(node, ()), *(quad.object for quad in static(node, predicate, None))]

        for node, firsts in onward.items():
            ends = _reachable(firsts, step)
            starts = [node, *(quad.subject for quad in static(None, predicate, node))]
            yield from (Quad(start, predicate, end, self._graph) for start in starts for end in ends)


def _reachable(firsts: Iterable[T], step: Callable[[T], Iterable[T]]) -> set[T]:
    reached = set(firsts)
    pending = list(reached)
    while pending:
        new = set(step(pending.pop())) - reached
        reached |= new
        pending += new
    return reached
