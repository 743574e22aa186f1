"""Runs a continuous query in Oxigraph, one window at a time, and on a back end, for their answers to be compared.

The oracle shares the query's text and the mapping with the compiler. It works out its windows on its own.
"""

import math
from collections import Counter
from datetime import datetime, timedelta
from functools import partial
from zoneinfo import ZoneInfo

import duckdb
import pyarrow as pa
from pyoxigraph import BlankNode, Literal, NamedNode, Quad, Store

from waves.engines.duckdb import run_sql
from waves.filters import State, advance
from waves.query import parse_query
from waves.query.streams import reading_streams
from waves.rdf.terms import Kind, to_term
from waves.rdf.vocabulary import WAVES, XSD
from waves.results import END, combine
from waves.timeline import DAY, MINUTE, instant, moment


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


def oracle_answers(graph, knowledge, readings, span):
    """For each rule, a Counter of (window end, result). A rule that reads another gets the oracle's own answers."""
    zone, ids = ZoneInfo(graph.calendar.zone.key), graph.ids
    events = {
        iri: [
            (row["time"], list(stream.mapping.graph(row)))
            for row in readings.to_pylist()
            if stream.measures in (None, row["measures"])
        ]
        for iri, stream in reading_streams(ids).items()
    }
    answers = {}
    for name, rule in graph.rules.items():
        query = parse_query(rule.text, ids.base)
        answers[name], events[ids.stream(name)] = Counter(), []
        for end in range(span.start + MINUTE, span.end + 1, MINUTE):
            held = [bounds(window, end, zone) for window in query.windows]
            if end not in (last for _, last in held):
                continue
            store = Store()
            valid = (facts for period, facts in knowledge.graphs.items() if period.start <= held[0][0] < period.end)
            store.extend(Quad(*triple) for facts in valid for triple in facts)
            for window, (first, last) in zip(query.windows, held, strict=True):
                store.add_graph(node := NamedNode(window.name))
                inside = (triples for time, triples in events[window.stream] if first <= time < last)
                store.extend(Quad(*triple, node) for triples in inside for triple in triples)
            found = store.query(query.sparql, base_iri=ids.base, custom_functions=functions(zone, held[0][0], end))
            if query.template is None:
                rows = ({each.value: row[each] for each in found.variables} for row in found)
                answers[name].update((end, solution(row)) for row in rows)
            else:
                events[ids.stream(name)].append((end - 1, triples := list(found)))
                answers[name].update((end, each) for each in descriptions(triples, ids.stream(name)))
    return answers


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
    for name, rule in graph.rules.items():
        by_end = {}
        for row in tables[rule.table].to_pylist():
            by_end.setdefault(instant(row[END]), []).append(row)
        answers[name] = Counter()
        for end, rows in by_end.items():
            if mapping := rule.query.mapping:
                triples = {triple for row in rows for triple in mapping.graph(row)}
                answers[name].update((end, each) for each in descriptions(triples, graph.ids.stream(name)))
            else:
                kinds = rule.query.columns.items()
                terms = ({n: to_term(row[n], kind) for n, kind in kinds if row[n] is not None} for row in rows)
                answers[name].update((end, solution(each)) for each in terms)
    return answers


def back_end(readings, spark):
    if spark is None:
        db = duckdb.connect()
        db.register("readings", readings)
        return partial(run_sql, db)
    from spark_jobs import engine

    signed = readings.set_column(
        readings.schema.get_field_index("event"), "event", readings["event"].cast(pa.decimal128(20, 0))
    )
    spark.createDataFrame(signed).createOrReplaceTempView("readings")
    return partial(engine.run_sql, spark)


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
