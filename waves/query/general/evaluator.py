"""Evaluates a query on one window after another. It holds only plain data, so Spark can send it to its executors."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from operator import itemgetter
from typing import Any
from zoneinfo import ZoneInfo

from pyoxigraph import DefaultGraph, NamedNode, QuerySolutions, RdfFormat, Store, Triple, parse

from waves.query.backend import QueryFailed
from waves.query.general.functions import functions
from waves.query.sparql import DEFAULT_WINDOW
from waves.rdf.reasoning import Entailment, close_graph
from waves.rdf.terms import Kind, to_term
from waves.rdf.vocabulary import WAVES
from waves.timeline import Instant, Span

MAX_SOLUTIONS = 1_000_000

Event = tuple[Instant, str]
"""Its time, and its graph in N-Triples."""
Solution = list[str | None]


@dataclass(frozen=True)
class Evaluator:
    sparql: str
    base: str
    zone: str
    windows: tuple[NamedNode, ...]
    """The graph that holds each window."""
    static: Mapping[Span, str]
    """The default graph by period, and below the other static graphs by name, in N-Triples."""
    graphs: Mapping[NamedNode, str]
    entailment: Sequence[Entailment]
    is_timed: bool
    """Whether the query asks for timestamps."""


class Dataset:
    """An evaluator's store. The static data stay in it from one window to the next."""

    def __init__(self, evaluator: Evaluator) -> None:
        self._evaluator = evaluator
        self._store = Store()
        self._periods: list[Span] | None = None
        self._room = 0

    def solutions(self, evaluation: Span, contents: Sequence[Sequence[Event]], at: Instant) -> list[Solution]:
        """With each window's events, and the static data that held at an instant. Terms are in N-Triples."""
        evaluator, held = self._evaluator, dict[NamedNode, list[Event]]()
        for graph, events in zip(evaluator.windows, contents, strict=True):
            held.setdefault(graph, []).extend(events)
        self._load_static(at)
        for graph, events in held.items():
            self._load(graph, (text for _, text in events))
        if DEFAULT_WINDOW in held and evaluator.static:
            # The default graph is a set, and Oxigraph would count a triple once for each of its parts.
            moving = f"GRAPH {DEFAULT_WINDOW} {{ ?s ?p ?o }}"
            self._store.update(f"DELETE {{ {moving} }} WHERE {{ {moving} FILTER EXISTS {{ ?s ?p ?o }} }}")
        times = self._load_times(held) if evaluator.is_timed else {}

        def time_of(window: NamedNode, *triple: Any) -> Any:
            found = (times.get(quad.graph_name) for quad in self._store.quads_for_pattern(*triple))
            latest = max((each[1] for each in found if each and each[0] == window), default=None)
            return None if latest is None else to_term(latest, Kind.TIME)

        found = self._store.query(
            evaluator.sparql,
            base_iri=evaluator.base,
            default_graph=[DefaultGraph(), DEFAULT_WINDOW] if DEFAULT_WINDOW in held else DefaultGraph(),
            named_graphs=[*evaluator.graphs, *(graph for graph in held if graph != DEFAULT_WINDOW)],
            custom_functions={
                **functions(ZoneInfo(evaluator.zone), evaluation if held else None),
                WAVES.timeOf: time_of,
            },
        )
        assert isinstance(found, QuerySolutions)
        rows = [[_spelt(term) for term in row] for row in islice(found, MAX_SOLUTIONS + 1)]
        if len(rows) > MAX_SOLUTIONS:
            raise QueryFailed(f"one evaluation has more than {MAX_SOLUTIONS:,} solutions. Check the query's joins.")
        if self._room > 0:
            for graph in (*held, *times):
                self._store.remove_graph(graph)
        return rows

    def _load_static(self, at: Instant) -> None:
        """Oxigraph keeps what was removed from a store in memory. So once that outweighs the rest, start anew."""
        static = self._evaluator.static
        periods = [period for period in static if period.start <= at < period.end]
        if periods == self._periods and self._room > 0:
            return
        self._store, self._periods = Store(), periods
        for period in periods:
            self._store.extend(parse(static[period], RdfFormat.N_TRIPLES, lenient=True))
        for graph, text in self._evaluator.graphs.items():
            self._load(graph, [text])
        self._room = sum(len(static[period]) for period in periods) + sum(map(len, self._evaluator.graphs.values()))

    def _load_times(self, held: Mapping[NamedNode, list[Event]]) -> dict[Any, tuple[NamedNode, Instant]]:
        """Each instant's events go in a graph of their own too, which the query cannot see."""
        times: dict[Any, tuple[NamedNode, Instant]] = {}
        for window, events in held.items():
            for time, same in groupby(events, itemgetter(0)):
                times[graph := NamedNode(f"urn:waves:instant:{len(times)}")] = window, time
                self._load(graph, (text for _, text in same))
        return times

    def _load(self, graph: NamedNode, texts: Iterable[str]) -> None:
        quads = "".join(texts).replace(" .\n", f" {graph} .\n")
        self._store.add_graph(graph)
        # Store.load would rename blank nodes, and two windows on one stream could no longer share them.
        self._store.extend(parse(quads, RdfFormat.N_QUADS, lenient=True))
        self._room -= len(quads) + 100
        close_graph(self._store, graph, self._evaluator.entailment)


def _spelt(term: object) -> str | None:
    return None if term is None else f"<<( {term} )>>" if isinstance(term, Triple) else str(term)
