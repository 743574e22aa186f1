"""Makes a summary a plan like any query's, with hand-written SQL in place of the compiler's.

Its results come at the end of each window, so whatever reads them never sees a choice that later readings decide.
"""

from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa

from waves.database import sql
from waves.errors import InputError
from waves.query import DUCKDB, SPARK, Backend, Dialect, Plan, Stream, Tables, parse_query
from waves.query.algebra import UNIT, Query, Var, Window
from waves.query.compile import Compiled
from waves.query.results import EVALUATION
from waves.query.sql.dialects import column_name
from waves.query.sql.generate import sort_order
from waves.query.sql.relations import TIME, Relation, Relations
from waves.query.sql.rows import priority, stream_rows
from waves.query.sql.values import Affixes, Codes, Scope, Value, decoded
from waves.query.streams import READINGS
from waves.query.windows import Windows, pane_length
from waves.rdf.identifiers import Identifiers
from waves.rdf.mapping import Absent, Choice, Column, observation_mapping
from waves.rdf.terms import NUMBERS, Kind
from waves.rdf.vocabulary import PREFIXES, WAVES
from waves.results import END
from waves.site.units import STORED_UNITS
from waves.summaries.clusters import DAYS, against_earlier_days
from waves.summaries.methods import Buckets, Chain, Clusters, Listing, Method, Reservoir
from waves.summaries.profiles import daily_profiles
from waves.timeline import DAY, Calendar, Instant

_READING = ("sensor", "time", "value", "measures", "unit", "quality", "duration")
_SAMPLE = """[] a waves:Sample ; sosa:madeBySensor ?sensor ; sosa:resultTime ?time ; sosa:hasSimpleResult ?value ;
    waves:quality ?quality ; waves:duration ?duration"""
_BUCKET = """[] a waves:Bucket ; waves:sensor ?sensor ; waves:count ?count ; waves:mean ?mean ; waves:minimum ?min ;
    waves:maximum ?max ; waves:standardDeviation ?stddev ; waves:sum ?sum"""
_DAY = "[] a waves:ClusteredDay ; waves:{0} ?{0} ; waves:cluster ?cluster ; waves:distance ?distance"


def plan_summary(
    method: Method, stream: Stream, ids: Identifiers, calendar: Calendar, name: str, customers: bool = True
) -> Plan:
    """`stream` is one of readings. Without `customers`, their meters are left out."""
    template = _BUCKET if isinstance(method, Buckets) else _SAMPLE + " ; waves:draw ?draw" * isinstance(method, Chain)
    query = _query(template, method.over if isinstance(method, Chain) else method.every, method.every, ids)
    windows, columns = Windows(query.windows, calendar), _columns(method, ids)
    statements, tables = {}, {READINGS}
    for dialect in (DUCKDB, SPARK):
        relations = Relations(dialect, windows)
        items = ", ".join(decoded(value, dialect).sql for value in columns.values())
        keys = ", ".join(["window_end", *(decoded(columns[each], dialect).sql for each in sort_order(columns))])
        body = _body(method, _events(stream, dialect, customers), relations)
        tail = f" ORDER BY {keys}" if dialect.sorts else ""
        statements[dialect] = f"SELECT window_end, {items} FROM (\n{body}) summary{tail}"
        tables |= relations.tables
    program = Compiled(UNIT, windows, statements, columns, {}, frozenset(tables))
    return Plan(query, windows, {query.windows[0].name: stream}, program, ids.stream(name))


def plan_clusters(
    method: Clusters, hours: Stream, per: str, figure: str, ids: Identifiers, calendar: Calendar, name: str
) -> Plan:
    """`hours` has a rule's hourly results, with the property `figure` of each sensor or sector, as `per` says."""
    assert hours.mapping and method.over
    subject, value = (hours.mapping.objects(WAVES[each])[0] for each in (per, figure))
    for source, term, allowed, what in ((subject, per, {Kind.IRI}, "an IRI"), (value, figure, NUMBERS, "a number")):
        if not (isinstance(source, Absent) or (isinstance(source, Column) and source.kind in allowed)):
            cause = f"clusters need a compiled query whose waves:{term} is a variable, and {what}."
            raise InputError(f"{cause} waves explain says how it runs.")
    names = tuple(each.name for each in (subject, value) if isinstance(each, Column))
    query = _query(_DAY.format(per), method.over + DAY, DAY, ids)
    kinds = {
        per: Kind.IRI,
        "day": Kind.DATE,
        "cluster": Kind.INTEGER,
        "clusters": Kind.INTEGER,
        "distance": Kind.DOUBLE,
    }
    windows, scope = Windows(query.windows, calendar), {Var(each): Value(each, kind) for each, kind in kinds.items()}
    program = _Clustering(UNIT, windows, {}, scope, {}, frozenset({hours.table}), method, names)
    return Plan(query, windows, {query.windows[0].name: hours}, program, ids.stream(name))


@dataclass(frozen=True)
class _Clustering(Compiled):
    """It has no SQL: hourly results are on the driver already."""

    method: Clusters
    names: tuple[str, ...]
    """The columns of the subject and the figure. A rule that can have no result lacks them."""

    def evaluate(self, ends: list[Instant], tables: Tables, backend: Backend) -> pa.Table:
        (hours,) = tables.values()
        assert isinstance(hours, pa.Table)
        names, calendar = [EVALUATION, *(each.name for each in self.scope)], self.windows.calendar
        if len(self.names) < 2:
            return pa.table([pa.array([], pa.int64()), *DAYS.empty_table().columns], names)
        subjects, figures = (hours[column_name(each)] for each in self.names)
        profiles = daily_profiles(subjects, figures, hours[END], calendar)
        days = np.array([calendar.day_of(end - 1) for end in ends], "datetime64[D]")
        found = against_earlier_days(profiles, self.method, days)
        numbers = np.searchsorted(days, found["day"].to_numpy())
        return pa.table([numbers, *found.columns], names)


def _query(template: str, length: int, step: int, ids: Identifiers) -> Query:
    """All that a plan needs of a query that is never evaluated: its window, and the graph of each result."""
    prologue = "".join(f"PREFIX {name}: <{PREFIXES[name]}> " for name in ("sosa", "waves"))
    query = parse_query(f"{prologue} CONSTRUCT {{ {template} }} WHERE {{}}", ids.base)
    return replace(query, windows=(Window("w", "", length, step),))


def _columns(method: Method, ids: Identifiers) -> Scope:
    columns = [Value("sensor", Kind.IRI, coding=Affixes(ids.prefix("sensor")))]
    if isinstance(method, Buckets):
        columns += [Value("count", Kind.INTEGER), *(Value(each, Kind.DOUBLE) for each in ("mean", "min", "max"))]
        columns += [Value(each, Kind.DOUBLE, nullable=True) for each in ("stddev", "sum")]
        columns += [Value("unit", Kind.STRING)]
    else:
        (quality,) = observation_mapping(ids).objects(WAVES.quality)
        assert isinstance(quality, Choice)
        codes = Codes(tuple((code, iri.value) for code, iri in quality.options))
        columns += [Value("draw", Kind.INTEGER)] if isinstance(method, Chain) else []
        columns += [Value("time", Kind.TIME), Value("value", Kind.DOUBLE), Value("unit", Kind.STRING)]
        columns += [Value("quality", Kind.IRI, coding=codes), Value("duration", Kind.DOUBLE, nullable=True)]
    return {Var(each.sql): each for each in columns}


def _events(stream: Stream, dialect: Dialect, customers: bool) -> str:
    source, conditions, time = stream_rows(stream, "r", dialect)
    conditions += [f"{time} >= $since0", f"{time} < $last", "r.quality <> 'filled'"]
    conditions += [] if customers else ["r.sensor NOT LIKE 'customer/%'"]
    units = " ".join(f"WHEN '{measure}' THEN {dialect.text(unit)}" for measure, unit in STORED_UNITS.items())
    items = (f"CASE r.measures {units} END AS unit" if each == "unit" else f"r.{each}" for each in _READING)
    return f"SELECT {', '.join(items)} FROM {source} WHERE {' AND '.join(conditions)}"


def _body(method: Method, events: str, relations: Relations) -> str:
    dialect, parts = relations.dialect, dict[str, object]()
    file, placed, names = "buckets", "events", list(_READING)
    match method:
        case Listing():
            file = "listing"
        case Reservoir():
            file, parts = "reservoir", {"size": method.size, "priority": priority("placed", method.seed, dialect)}
        case Chain():
            draws = dialect("series", *(f"CAST({each} AS BIGINT)" for each in (1, method.size, 1)))
            own = priority("latest" if method.last else "events", method.seed, dialect, draw="draw")
            pane = pane_length(relations.windows.windows[0])
            file, parts = "chain_of_last", {"draws": draws, "priority": own, "last": method.last, "pane": pane}
            if method.last is None:
                file, placed, names = "chain", "candidates", ["sensor", "time", "draw", "priority"]
    return sql(f"summaries/{file}").format(events=events, in_windows=_in_windows(placed, names, relations), **parts)


def _in_windows(table: str, names: list[str], relations: Relations) -> str:
    """Each row once for each window that holds its `time`, with that `window_end`."""
    columns = {Var(name): Value(f"e.{name}", Kind.TERM) for name in names}
    rows = relations.evaluated(Relation(f"{table} e", columns, {TIME: "e.time"}, relations.windows.windows[0]))
    return relations.select(Relation(rows.source, rows.columns, {"window_end": rows.when[END]}, None, rows.conditions))
