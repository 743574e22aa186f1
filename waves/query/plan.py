"""The planner's entry point, and the plan that an engine advances over a site's streams."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa

from waves.errors import InputError
from waves.query.algebra import Empty, Node, Query, Var, Window
from waves.query.backend import Backend, QueryFailed, for_sql
from waves.query.compile import Compiled, compile_query
from waves.query.declined import Declined
from waves.query.general.job import Evaluation
from waves.query.general.program import General, prepare
from waves.query.passes.aliases import rename_aliases
from waves.query.passes.context import Context, Environment
from waves.query.passes.graphs import spell_out_graphs
from waves.query.passes.paths import match_empty_paths
from waves.query.passes.services import call_services
from waves.query.passes.vocabulary import check_names
from waves.query.printing import Answers
from waves.query.results import EVALUATION, changes
from waves.query.streams import Stream
from waves.query.trees import variables_of
from waves.query.windows import Windows
from waves.rdf.identifiers import EVENT_NUMBERS, event_ids
from waves.rdf.mapping import Absent, Column, RowMapping, Template, TermMap
from waves.rdf.terms import Kind
from waves.results import END, EVENT, START
from waves.text import did_you_mean
from waves.timeline import TIMESTAMP, Instant, Span

# Both paths need these.
PASSES = (check_names, call_services, rename_aliases, match_empty_paths, spell_out_graphs)


@dataclass(frozen=True)
class Plan:
    query: Query
    windows: Windows
    streams: Mapping[str, Stream]
    """By the name of the window."""
    program: Compiled | General
    output: str
    """The IRI of the stream that it gives."""

    @cached_property
    def columns(self) -> dict[str, Kind]:
        return {variable.name: kind for variable, (kind, _) in self.program.columns.items()}

    @cached_property
    def schema(self) -> pa.Schema:
        variables = [(name, kind.arrow) for name, kind in self.columns.items()]
        return pa.schema([(END, TIMESTAMP), (START, TIMESTAMP), *variables, (EVENT, pa.uint64())])

    @cached_property
    def inputs(self) -> dict[Window, Stream]:
        return {window: self.streams[window.name] for window in self.windows.windows}

    @property
    def tables(self) -> set[str]:
        return {stream.table for stream in self.streams.values()}

    @property
    def empty(self) -> bool:
        """No window can ever have a result."""
        return isinstance(self.program, Compiled) and isinstance(self.program.root, Empty)

    @property
    def is_general(self) -> bool:
        return isinstance(self.program, General)

    @cached_property
    def mapping(self) -> RowMapping | None:
        """A CONSTRUCT's template is a mapping of its results. Its blank nodes become IRIs named after the event."""
        if self.query.form != "CONSTRUCT":
            return None
        columns = self.program.columns
        maps: dict[Var, TermMap] = {name: Column(name.name, *columns[name]) for name in columns}
        blanks = (variable for variable in variables_of(self.query.template) if variable.hidden)
        maps |= {each: Template(f"{self.output}/E-", EVENT, f"_{n}", unique=True) for n, each in enumerate(blanks)}
        triples = (
            tuple(maps.get(term, Absent()) if isinstance(term, Var) else term for term in pattern.terms)
            for pattern in self.query.template
        )
        return RowMapping(tuple(triples))  # type: ignore[arg-type]

    def reach(self, table: str, watermark: Instant) -> Instant:
        """The earliest instant of a table that an evaluation after the watermark can need."""
        compares = self.query.operator != "RSTREAM"
        first = self.windows.latest(watermark) if compares else self.windows.following(watermark)
        windows = ((window, stream) for window, stream in self.inputs.items() if stream.table == table)
        return min(
            [watermark, *(self.windows.bounds(each, first).start - stream.look_back for each, stream in windows)]
        )

    def evaluate(self, span: Span, tables: Mapping[str, pa.Table], backend: Backend) -> pa.Table:
        """The results of the evaluations in a span, in one order, with their event ids.

        ISTREAM and DSTREAM keep no state: they evaluate the step before the span once more.
        """
        ends = [] if self.empty else self.windows.ends(span)
        if not ends:
            return self.schema.empty_table()
        if self.query.operator != "RSTREAM":
            ends.insert(0, self.windows.latest(span.start))
        starts = self.windows.starts(ends)
        needed = {name: for_sql(table) for name, table in tables.items() if name in self.program.reads}
        if isinstance(self.program, Compiled):
            rows = self.program.evaluate(ends, needed, backend)
        else:
            held = (tuple(self.windows.bounds(window, end) for window in self.windows.windows) for end in ends)
            evaluations = [Evaluation(n, Span(starts[n], ends[n]), each) for n, each in enumerate(held)]
            rows = self.program.evaluate(evaluations, needed, backend)
        if self.query.operator != "RSTREAM":
            rows = changes(rows, self.query.operator, len(ends))

        numbers = rows[EVALUATION].to_numpy()
        ranks = np.arange(len(numbers)) - np.searchsorted(numbers, np.arange(len(ends)))[numbers]
        if len(ranks) and ranks.max() >= EVENT_NUMBERS:
            raise QueryFailed(f"one evaluation has more than {EVENT_NUMBERS:,} solutions. Check the query's joins.")
        times = np.array(ends)[numbers]
        columns = [times, np.array(starts)[numbers], *rows.columns[1:], event_ids(times, ranks)]
        return pa.table(columns, self.schema.names).cast(self.schema)


def plan_query(query: Query, environment: Environment, output: str, compiles: bool = True) -> Plan:
    """Raises InputError on a mistake. What the compiler declines takes the general path."""
    windows = Windows(query.windows, environment.calendar)
    root, context = resolve(query, environment)
    try:
        if not compiles:
            raise Declined("the engine asked for is Oxigraph.")
        program: Compiled | General = compile_query(root, windows, context)
    except Declined as reason:
        program = prepare(query, root, context, reason)
    return Plan(query, windows, {name: context.stream(name) for name in context.windows}, program, output)


def resolve(query: Query, environment: Environment) -> tuple[Node, Context]:
    """Check all that the query names, and bring in what it asks of endpoints."""
    for window in query.windows:
        if window.stream not in environment.streams:
            missing = window.stream.removeprefix(query.base)
            hint = did_you_mean(missing, [each.removeprefix(query.base) for each in environment.streams])
            raise InputError(f"no readings and no CONSTRUCT rule feed <{missing}>.{hint}", line=window.line)
    root, context = query.root, Context(environment, {window.name: window for window in query.windows})
    for rewrite in PASSES:
        root = rewrite(root, context)
    return root, context


def answers_of(plan: Plan, span: Span, results: pa.Table) -> Answers:
    """What `Plan.evaluate` gave for a span, with the evaluations that had no solution."""
    ends = plan.windows.ends(span)
    windows = [Span(*bounds) for bounds in zip(plan.windows.starts(ends), ends, strict=True)]
    return Answers(windows, np.searchsorted(ends, results[END].cast(pa.int64()).to_numpy()), results, plan.columns)
