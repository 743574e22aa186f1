"""The compiler's entry point, and the compiled query that an engine runs."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode

from waves.errors import InputError
from waves.query.algebra import Empty, Pattern, Project, Query, Scan, Var, Window, in_scope, leaves, variables_of
from waves.query.dialects import DUCKDB, SPARK, Dialect
from waves.query.expressions import Scope
from waves.query.generate import TICKS, Generator, panes_table
from waves.query.passes.context import Context
from waves.query.passes.facts import look_up_facts
from waves.query.passes.prune import prune_empty
from waves.query.passes.unfold import unfold_windows
from waves.query.passes.vocabulary import check_vocabulary, require_defined
from waves.query.streams import Stream
from waves.query.windows import Windows
from waves.rdf.identifiers import event_ids
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.mapping import Absent, Column, RowMapping, Template, TermMap, TripleMap
from waves.rdf.terms import Kind, Term, from_term
from waves.results import END, EVENT, START
from waves.site.model import did_you_mean
from waves.timeline import TIMESTAMP, Calendar, Instant, Span

PASSES = (check_vocabulary, unfold_windows, look_up_facts, prune_empty)


@dataclass(frozen=True)
class CompiledQuery:
    sql: Mapping[Dialect, str]
    windows: Windows
    inputs: Mapping[Window, str]
    """The table behind each window that the plan reads."""
    facts: Mapping[str, pa.Table]
    columns: Mapping[str, Kind]
    mapping: RowMapping | None
    """The graph of each result of a CONSTRUCT."""
    empty: bool
    """No window can ever have a result."""

    @property
    def schema(self) -> pa.Schema:
        variables = [(name, kind.arrow) for name, kind in self.columns.items()]
        return pa.schema([(END, TIMESTAMP), (START, TIMESTAMP), *variables, (EVENT, pa.uint64())])

    def tables(self, span: Span) -> dict[str, pa.Table]:
        """What the SQL reads beside its streams, for the evaluations in a span. Nothing if there are none."""
        ends = [] if self.empty else self.windows.ends(span)
        if not ends:
            return {}
        ticks = self.windows.ticks(ends)
        declared = enumerate(self.windows.windows)
        panes = {panes_table(n): self.windows.panes(window, ticks) for n, window in declared if window in self.inputs}
        return {TICKS: ticks, **panes, **self.facts}

    def reach(self, table: str, watermark: Instant) -> Instant:
        """The earliest instant of a table that an evaluation after the watermark can need."""
        windows = [window for window, each in self.inputs.items() if each == table]
        return min((self.windows.reach(window, watermark) for window in windows), default=watermark)

    def results(self, rows: pa.Table) -> pa.Table:
        """Give a back end's rows their names and types, one order, and their event ids."""
        schema = self.schema.remove(len(self.schema) - 1)
        table = rows.rename_columns(schema.names).cast(schema)
        # Sums differ between back ends in their last bits, so floats have the last say in the order.
        keys = sorted(schema, key=lambda field: pa.types.is_floating(field.type))
        table = table.sort_by([(pc.field(field.name), "ascending") for field in keys])
        ends = table[END].cast(pa.int64()).to_numpy()
        ranks = np.arange(len(ends)) - np.searchsorted(ends, ends)
        return table.append_column(EVENT, pa.array(event_ids(ends, ranks)))


def compile_query(
    query: Query, streams: Mapping[str, Stream], knowledge: KnowledgeBase, calendar: Calendar, output: str
) -> CompiledQuery:
    """Streams, `output` among them, go by their IRIs. Raises InputError on what cannot be done exactly."""
    windows = Windows(query.windows, calendar)
    context = Context({window.name: streams[window.stream] for window in query.windows}, knowledge)
    root = query.root
    if query.template is not None:
        _check_template(query.template, in_scope(root))
        root = Project(root, tuple(variable for variable in variables_of(query.template) if not variable.hidden))
    for rewrite in PASSES:
        root = rewrite(root, context)

    sql = {}
    for dialect in (DUCKDB, SPARK):
        generator = Generator(dialect, windows, context.streams)
        sql[dialect], scope = generator.statement(root)
    scanned = {leaf.window for leaf in leaves(root) if isinstance(leaf, Scan)}
    return CompiledQuery(
        sql,
        windows,
        inputs={window: streams[window.stream].table for window in query.windows if window.name in scanned},
        facts={name: table for name, table in context.tables.items() if name in generator.tables},
        columns={variable.name: value.kind for variable, value in scope.items() if value.kind},
        mapping=None if query.template is None else _construct(query.template, scope, output),
        empty=isinstance(root, Empty),
    )


def _check_template(template: tuple[Pattern, ...], variables: list[Var]) -> None:
    """A misspelt name is valid SPARQL, and gives a rule that never speaks."""
    for pattern in template:
        require_defined(pattern)
        for term in pattern.terms:
            if isinstance(term, Var):
                if not term.hidden and term not in variables:
                    hint = did_you_mean(term.name, [variable.name for variable in variables])
                    raise InputError(f"?{term.name} gets no value in WHERE.{hint}", line=pattern.line)
                continue
            try:
                from_term(term)
            except ValueError:
                raise InputError(f"{term} is not supported. Use a plain string or number.", line=pattern.line) from None


def _construct(template: tuple[Pattern, ...], scope: Scope, stream: str) -> RowMapping:
    """A template is a mapping of the result table. Its blank nodes become IRIs named after the event."""
    blanks = [variable for variable in variables_of(template) if variable.hidden]

    def term_map(term: Var | Term) -> TermMap:
        if not isinstance(term, Var):
            return term
        if term.hidden:
            return Template(f"{stream}/E-", EVENT, f"_{blanks.index(term)}", unique=True)
        value = scope.get(term)
        if value is None or value.kind is None:
            return Absent()
        return Column(term.name, value.kind, value.nullable)

    triples: list[TripleMap] = []
    for pattern in template:
        if not isinstance(pattern.predicate, NamedNode):
            raise InputError("a property in CONSTRUCT must be an IRI, not a variable.", line=pattern.line)
        triples.append((term_map(pattern.subject), pattern.predicate, term_map(pattern.object)))
    return RowMapping(tuple(triples))
