"""Prepares a query for the general path."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import pyarrow as pa
from pyoxigraph import NamedNode, RdfFormat, Triple, serialize

from waves.query.algebra import Node, Pattern, Project, Query, Var, Window
from waves.query.backend import Backend, Tables
from waves.query.declined import Declined
from waves.query.general.evaluator import Evaluator
from waves.query.general.job import Evaluation, Feed, Job, in_chunks
from waves.query.passes.context import Context
from waves.query.results import EVALUATION
from waves.query.sparql import DEFAULT_WINDOW, SparqlWriter
from waves.query.streams import Stream
from waves.query.trees import properties_of, walk
from waves.rdf.mapping import RowMapping
from waves.rdf.reasoning import EVERYTHING
from waves.rdf.terms import Kind
from waves.timeline import Span

_CHUNKS, _LONGEST_CHUNK = 8, 32


@dataclass(frozen=True)
class General:
    reason: Declined
    evaluator: Evaluator
    windows: tuple[tuple[Window, Feed], ...]
    variables: tuple[Var, ...]
    is_ordered: bool

    @property
    def columns(self) -> dict[Var, tuple[Kind, bool]]:
        return dict.fromkeys(self.variables, (Kind.TERM, True))

    @property
    def reads(self) -> frozenset[str]:
        return frozenset(feed.stream.table for _, feed in self.windows)

    def evaluate(self, evaluations: Sequence[Evaluation], tables: Tables, backend: Backend, chunk: int = 0) -> pa.Table:
        size = chunk or min(_LONGEST_CHUNK, -(-len(evaluations) // _CHUNKS))
        files = {feed.stream.table: feed.stream.file for _, feed in self.windows if feed.stream.file}
        job = Job(
            self.evaluator, self.windows, list(in_chunks(evaluations, size)), len(self.variables), {**tables, **files}
        )
        rows = backend.spread(job)
        keys = ["evaluation", *(["rank"] if self.is_ordered else job.schema.names[2:])]
        rows = rows.sort_by([(key, "ascending") for key in keys]).drop_columns("rank")
        columns = [rows["evaluation"], *(column.cast(Kind.TERM.arrow) for column in rows.columns[1:])]
        return pa.table(columns, [EVALUATION, *(variable.name for variable in self.variables)])


def prepare(query: Query, root: Node, context: Context, reason: Declined, by_position: bool = False) -> General:
    """Oxigraph is given only the triples that the query can match, and reasons only where that can add one."""
    assert isinstance(root, Project)
    environment, properties = context.environment, properties_of(root)
    knowledge, patterns = environment.knowledge, list(walk(root, Pattern))
    streams: dict[str, Stream] = {}
    is_open = is_entailed = bool(environment.graphs)
    for window in query.windows:
        stream, mapping = context.stream(window.name), context.mapping(window.name)
        if mapping is None or mapping.open:
            is_open = is_entailed = True
        else:
            entries = [entry for pattern in patterns for entry in mapping.matching(pattern)]
            is_entailed |= any(entry.triple != entry.source for entry in entries)
            if not any(each.range_in == "triples" for each in query.windows):
                stream = replace(stream, mapping=RowMapping(tuple(dict.fromkeys(entry.source for entry in entries))))
        streams[window.stream] = stream

    static = knowledge.excerpt(None if is_open and knowledge.entailment else properties)
    if is_entailed and not is_open:
        static[Span()] = static.get(Span(), "") + _spelt(knowledge.schema)
    # A site gives each thing one name, but a file may use any.
    has_files = any(stream.mapping is None for stream in streams.values())
    entailment = (EVERYTHING if has_files else knowledge.entailment) if is_entailed and knowledge.entailment else ()
    graphs = tuple(NamedNode(window.name) if window.named else DEFAULT_WINDOW for window in query.windows)
    evaluator = Evaluator(
        SparqlWriter(root, graphs).select(root),
        query.base,
        environment.calendar.zone.key,
        graphs,
        static,
        {name: _spelt(triples) for name, triples in environment.graphs.items()},
        entailment,
        is_timed=any(pattern.time for pattern in patterns),
    )
    feeds = {iri: Feed(number, stream, by_position) for number, (iri, stream) in enumerate(streams.items())}
    windows = tuple((window, feeds[window.stream]) for window in query.windows)
    return General(reason, evaluator, windows, query.variables, query.is_ordered)


def _spelt(triples: Sequence[Triple]) -> str:
    return (serialize(triples, format=RdfFormat.N_TRIPLES) or b"").decode()
