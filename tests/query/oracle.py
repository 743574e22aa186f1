"""Runs a continuous query in Oxigraph, one window at a time, and on a back end, for their answers to be compared.

The oracle gives Oxigraph the query's own text, and shares only the mapping and the stated facts with the compiler.
It works out its windows, and what follows from the ontology, on its own.
"""

import math
import re
from collections import Counter, defaultdict
from datetime import datetime, timedelta
from functools import cache
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Store

from waves.engines.duckdb import DuckDBBackend
from waves.filters import State, advance
from waves.query.streams import reading_streams
from waves.rdf.terms import Kind, to_term
from waves.rdf.vocabulary import OWL, RDF, RDFS, WAVES, XSD
from waves.results import END, FAILURES, combine
from waves.timeline import DAY, MINUTE, Span, instant, moment


def bounds(window, at, zone):
    if window.step % DAY:
        end = at // window.step * window.step
        return end - window.range, end
    midnight = moment(at).astimezone(zone).replace(hour=0, minute=0, second=0, fold=0)
    while (midnight.date() - datetime(1970, 1, 1).date()).days % (window.step // DAY):
        midnight -= timedelta(days=1)
    whole_days = window.range % DAY == 0
    start = instant(midnight - timedelta(days=window.range // DAY)) if whole_days else instant(midnight) - window.range
    return start, instant(midnight)


def plain_sparql(text):
    text = re.sub(r"REGISTER \w+ \S+ AS|FROM NAMED WINDOW .*?\]", "", text)
    return re.sub(r"\bWINDOW\b", "GRAPH", text)


def closure(triples, axioms):
    """What follows from some triples with the axioms, found the slow and obvious way."""
    known, new = set(), set(map(tuple, triples))
    while new:
        known |= new
        found = set()
        for s, p, o in new:
            found |= {(s, q, o) for q in axioms[p, RDFS.subPropertyOf]}
            found |= {(s, RDF.type, c) for c in axioms[p, RDFS.domain]}
            found |= {(o, RDF.type, c) for c in axioms[p, RDFS.range]}
            found |= {(o, q, s) for q in axioms[p, OWL.inverseOf]}
            found |= {(s, p, c) for c in axioms[o, RDFS.subClassOf] if p == RDF.type}
            if OWL.TransitiveProperty in axioms[p, RDF.type]:
                found |= {(s, p, z) for y, q, z in known if (y, q) == (o, p)}
                found |= {(x, p, o) for x, q, y in known if (q, y) == (p, s)}
        new = {triple for triple in found - known if not isinstance(triple[0], Literal)}
    return known


def oracle_answers(graph, readings, span):
    """For each rule, a Counter of (window end, place, result). One that reads another gets the oracle's answers."""
    zone, ids, knowledge = ZoneInfo(graph.calendar.zone.key), graph.ids, graph.environment.knowledge
    axioms = defaultdict(set)
    for s, p, o in [*knowledge.ontology, *knowledge.graphs.get(Span(), ())]:
        axioms[s, p].add(o)
        if p == OWL.inverseOf:
            axioms[o, p].add(s)

    @cache
    def facts(periods):
        stated = (triple for period in periods for triple in knowledge.graphs[period])
        return [Quad(*triple) for triple in closure([*stated, *knowledge.ontology], axioms)]

    mapping = reading_streams(ids)[ids.stream("readings")].mapping
    graphs = [(row, closure(mapping.graph(row), axioms)) for row in readings.to_pylist()]
    events = {
        iri: [(row["time"], triples) for row, triples in graphs if stream.measures in (None, row["measures"])]
        for iri, stream in reading_streams(ids).items()
    }

    def evaluate(query, sparql, end):
        held = [bounds(window, end, zone) for window in query.windows]
        store = Store()
        store.extend(facts(tuple(period for period in knowledge.graphs if period.start <= held[0][0] < period.end)))
        for window, (first, last) in zip(query.windows, held, strict=True):
            store.add_graph(node := NamedNode(window.name))
            inside = (triples for time, triples in events[window.stream] if first <= time < last)
            store.extend(Quad(*triple, node) for triples in inside for triple in triples)
        return store.query(sparql, base_iri=ids.base, custom_functions=functions(zone, held[0][0], end))

    answers = {}
    for name, rule in graph.rules.items():
        query, sparql = rule.plan.query, plain_sparql(rule.text)
        answers[name], events[ids.stream(name)], previous = Counter(), [], []
        minutes = range(span.start - 2 * DAY, span.end + 1, MINUTE)
        ends = [end for end in minutes if any(bounds(window, end, zone)[1] == end for window in query.windows)]
        for end in ends[sum(end <= span.start for end in ends) - 1 :]:
            found = evaluate(query, sparql, end)
            if query.form == "CONSTRUCT":
                triples = list(found) if end > span.start else []
                events[ids.stream(name)].append((end - 1, closure(triples, axioms)))
                current = descriptions(triples, ids.stream(name))
            elif query.form == "ASK":
                current = [frozenset()] if found else []
            else:
                current = [solution({each.value: row[each] for each in found.variables}) for row in found]
            new, gone = [each for each in current if each not in previous], [e for e in previous if e not in current]
            given = {"RSTREAM": current, "ISTREAM": new, "DSTREAM": gone}[query.operator] if end > span.start else []
            answers[name].update((end, place(query, n), each) for n, each in enumerate(given))
            previous = current
    return answers


def place(query, position):
    return position if query.is_ordered and query.operator == "RSTREAM" and query.form == "SELECT" else None


def functions(zone, start, end):
    def on_times(function):
        def call(term):
            is_time = isinstance(term, Literal) and term.datatype == XSD.dateTime
            return function(datetime.fromisoformat(term.value)) if is_time else None

        return call

    return {
        WAVES.localTime: on_times(lambda time: to_term(time.astimezone(zone), Kind.LOCAL_TIME)),
        WAVES.seconds: on_times(lambda time: Literal(time.timestamp())),
        WAVES.windowStart: lambda: to_term(start, Kind.TIME),
        WAVES.windowEnd: lambda: to_term(end, Kind.TIME),
    }


def compiled_answers(graph, readings, watermarks, spark=None):
    """The same from the compiled queries, in steps. A step is shown only the readings that the graph asks for."""
    state, steps = State(watermarks[0]), []
    for watermark in watermarks[1:]:
        time = pa.compute.field("time")
        visible = readings.filter((time >= graph.reach("readings", state.watermark)) & (time < watermark))
        step = advance(graph, state, watermark, back_end(visible, spark))
        state = step.state
        steps.append(step.results)

    answers, tables = {}, combine(steps)
    assert not len(tables[FAILURES]), tables[FAILURES].to_pylist()
    for name, rule in graph.rules.items():
        by_end = {}
        for row in tables[rule.table].to_pylist():
            by_end.setdefault(instant(row[END]), []).append(row)
        answers[name] = Counter()
        for end, rows in by_end.items():
            if mapping := rule.plan.mapping:
                triples = {triple for row in rows for triple in mapping.graph(row)}
                answers[name].update((end, None, each) for each in descriptions(triples, graph.ids.stream(name)))
            else:
                kinds = rule.plan.columns.items()
                terms = ({n: to_term(row[n], kind) for n, kind in kinds if row[n] is not None} for row in rows)
                answers[name].update((end, place(rule.plan.query, n), solution(each)) for n, each in enumerate(terms))
    return answers


def back_end(readings, spark):
    if spark is None:
        db = duckdb.connect()
        db.register("readings", readings)
        return DuckDBBackend(db)
    from spark_jobs.backend import SparkBackend

    signed = readings.set_column(
        readings.schema.get_field_index("event"), "event", readings["event"].cast(pa.decimal128(20, 0))
    )
    spark.createDataFrame(signed).createOrReplaceTempView("readings")
    return SparkBackend(spark)


def solution(row):
    return frozenset((name, plain(term)) for name, term in row.items() if term is not None)


def descriptions(triples, stream):
    """Each subject with what is said of it. Oxigraph's blank nodes are our event IRIs."""

    def node(term):
        made_up = isinstance(term, BlankNode) or term.value.startswith(stream + "/E-")
        return "blank" if made_up else plain(term)

    said = {}
    for subject, predicate, value in triples:
        said.setdefault(subject, set()).add((predicate.value, node(value)))
    return [(node(subject), frozenset(pairs)) for subject, pairs in said.items()]


def plain(term):
    """A term's datatype and value, with numbers to nine digits."""
    if not isinstance(term, Literal):
        return term.value
    datatype = term.datatype.value.removeprefix(XSD.iri)
    if datatype == "dateTime":
        return datatype, datetime.fromisoformat(term.value).timestamp()
    if datatype not in ("integer", "decimal", "double"):
        return datatype, term.value
    number = float(term.value)
    # The sum or mean of nothing is the integer 0 in SPARQL, and a zero of its column's type in a table.
    if math.isfinite(number) and abs(number) < 1e-9:
        return "zero"
    return datatype, term.value if datatype == "integer" else f"{number * (1 + 1e-11 * math.pi):.9g}"
