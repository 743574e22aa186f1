"""Answers a query on observations: in SQL if it compiles, and else in Oxigraph if its time is bounded."""

from dataclasses import dataclass, replace
from functools import partial
from itertools import islice

import pyarrow as pa
from pyoxigraph import NamedNode, QueryResultsFormat, QuerySolutions, RdfFormat, Store, parse_query_results

from waves import clock
from waves.adhoc.observations.placing import HISTORY, Placer
from waves.adhoc.observations.reach import Reach, fold_times, reach_of
from waves.engines.duckdb import DuckDBBackend
from waves.errors import InputError
from waves.lake import Lake, Readings
from waves.lake.store import read_lake
from waves.query import Environment, parse_query
from waves.query.algebra import Bgp, Graph, Node, Project, Query, Values, Window
from waves.query.backend import QueryFailed
from waves.query.compile import Compiled, compile_query
from waves.query.declined import Declined
from waves.query.general.job import Evaluation
from waves.query.general.program import General, prepare
from waves.query.passes.context import Context
from waves.query.printing import Answers, static_text
from waves.query.results import EVALUATION
from waves.query.sparql import SparqlWriter
from waves.query.streams import READINGS, reading_streams
from waves.query.trees import in_scope, rewrite
from waves.query.windows import Windows
from waves.rdf.identifiers import Identifiers
from waves.rdf.knowledge import KnowledgeBase
from waves.rdf.vocabulary import PREFIXES
from waves.serving.queries import Answer, Dataset, reading
from waves.serving.store import TripleStore
from waves.site import Site
from waves.timeline import ALWAYS, Span

_MOST_ROWS = 200_000
_ALL_TIME = Span(0, 2**62)
_EXAMPLE = 'sosa:resultTime ?t . FILTER (?t >= NOW() - "P1D"^^xsd:dayTimeDuration)'


@dataclass(frozen=True)
class _Once(Windows):
    def __post_init__(self) -> None:
        """A rule's limits on its windows do not apply."""


def ask_observations(
    site: Site, store: TripleStore, sparql: str, graphs: Dataset | None, customers: bool
) -> Answer | None:
    """None if it has no pattern on observations. `graphs` are those of the store that it may see.

    The query must have passed `check_query`.
    """
    ids = Identifiers(site.name)
    query, placer = _parsed(sparql, ids.base), Placer(ids, partial(_look_up, store, ids.base, graphs))
    if query.graphs or not placer.has_observations(query.root):
        return None
    root = placer.place(fold_times(query.root, clock.now()))
    reach = reach_of(root)
    program = _plan(site, query, root, reach)
    with read_lake(site) as lake:
        count = _load(lake, reach, customers)
        if isinstance(program, General) and count > _MOST_ROWS:
            why = f"it does not compile ({program.reason.cause.rstrip('.')}), so it can read {_MOST_ROWS:,} readings"
            raise InputError(f"{why}, and reaches {count:,}. Shorten its period, or name its sensors.")
        rows = _run(program, DuckDBBackend(lake.db))
    kinds = {variable.name: kind for variable, (kind, _) in program.columns.items()}
    text = static_text(query, Answers([_ALL_TIME], rows[EVALUATION].to_numpy(), rows, kinds))
    if query.form != "CONSTRUCT":
        return parse_query_results(text, QueryResultsFormat.JSON)
    (graph := Store()).load(text, RdfFormat.N_TRIPLES)
    return graph.query("CONSTRUCT WHERE { ?s ?p ?o }")


def _parsed(sparql: str, base: str) -> Query:
    """Oxigraph judges it first, so that a mistake reads the same whatever the query is about."""
    with reading():
        Store().query(sparql, base_iri=base, prefixes=PREFIXES)
    return parse_query("".join(f"PREFIX {name}: <{iri}> " for name, iri in PREFIXES.items()) + sparql, base)


def _look_up(store: TripleStore, base: str, graphs: Dataset | None, node: Node) -> Values:
    variables = tuple(in_scope(node))
    # A fact that held in two periods stands in two graphs, and would count each reading twice.
    select = Project(node, variables, distinct=isinstance(node, Bgp))
    found = store.query(SparqlWriter(select).select(select), base, graphs)
    assert isinstance(found, QuerySolutions)
    rows = tuple(tuple(row)[: len(variables)] for row in islice(found, _MOST_ROWS + 1))
    if len(rows) > _MOST_ROWS:
        raise InputError(f"its patterns on the triplestore have over {_MOST_ROWS:,} solutions. Narrow them.")
    return Values(variables, rows, node.patterns[0].line if isinstance(node, Bgp) else 0)


def _plan(site: Site, query: Query, root: Node, reach: Reach) -> Compiled | General:
    ids = Identifiers(site.name)
    window = Window(HISTORY, ids.stream(READINGS), _ALL_TIME.end, _ALL_TIME.end)
    # The store does no reasoning, so neither does this.
    environment = Environment(reading_streams(ids), KnowledgeBase(ids, (), entailment=()), site.calendar)
    context = Context(environment, {HISTORY: window})
    try:
        return compile_query(root, _Once((window,), site.calendar), context)
    except Declined as reason:
        if reach.span.start == ALWAYS:
            cause = f"this query on observations does not compile: {reason.cause} Nor does it bound its time."
            raise InputError(f"{cause} Add a start, as in {_EXAMPLE}.", line=reason.line or None) from None
        root = rewrite(
            root, lambda part: Graph(NamedNode(HISTORY), part) if isinstance(part, Bgp) and part.window else part
        )
        return prepare(replace(query, windows=(window,)), root, context, reason)


def _load(lake: Lake, reach: Reach, customers: bool) -> int:
    readings, sensors, prefix = Readings(lake), lake.site.sensors, Identifiers(lake.site.name).prefix("sensor")
    readings.bindings = readings.bindings.only(
        [
            row["entry"]
            for row in readings.bindings.entries.select(["entry", "sensor"]).to_pylist()
            if customers or sensors[row["entry"]].id not in lake.site.customers
            if reach.sensors is None or NamedNode(prefix + row["sensor"]) in reach.sensors
        ]
    )
    days = list(readings.sizes()) or [lake.site.calendar.day_of(clock.now())]
    held = lake.site.calendar.span(min(days), max(days))
    readings.load(reach.span & held or Span(held.start - 1, held.start))
    return int(lake.db.execute("SELECT count(*) FROM readings").fetchall()[0][0])


def _run(program: Compiled | General, backend: DuckDBBackend) -> pa.Table:
    try:
        if isinstance(program, Compiled):
            rows = program.evaluate([_ALL_TIME.end], {}, backend)
        else:
            rows = program.evaluate([Evaluation(0, Span(0, clock.now()), (_ALL_TIME,))], {}, backend)
    except QueryFailed as error:
        raise InputError(str(error)) from None
    if len(rows) > _MOST_ROWS:
        raise InputError(f"the answer has over {_MOST_ROWS:,} rows. Ask for less, or add a LIMIT.")
    return rows
