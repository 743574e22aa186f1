"""Writes a plan as one SQL statement, which evaluates all the windows of a step at once.

Every relation has the bounds of its evaluation as two more columns, and joins and groups stay within one evaluation.
"""

from collections.abc import Mapping
from dataclasses import dataclass

from waves.query.aggregates import aggregate_value, is_zero_when_empty
from waves.query.algebra import Bgp, Empty, Extend, Facts, Filter, Group, Join, LeftJoin, Node, Project, Scan, Var
from waves.query.dialects import Dialect
from waves.query.expressions import UNBOUND, Expressions, Scope, Value, common_kind
from waves.query.passes.facts import VALID_FROM, VALID_UNTIL
from waves.query.streams import READINGS, Stream
from waves.query.windows import PANE, Windows, pane_length
from waves.rdf.mapping import Absent, Choice, Column, Template, TermMap
from waves.rdf.terms import Kind
from waves.results import END, START

TICKS = "ticks"


def panes_table(position: int) -> str:
    return f"panes_{position}"


@dataclass(frozen=True)
class Relation:
    """A named table of solutions. Facts have a period in place of bounds, until they meet a relation that has them."""

    name: str
    columns: Scope
    facts: Facts | None = None

    def seen_as(self, alias: str) -> dict[Var, Value]:
        return {name: Value(f"{alias}.{each.sql}", each.kind, each.nullable) for name, each in self.columns.items()}


class Generator:
    def __init__(self, dialect: Dialect, windows: Windows, streams: Mapping[str, Stream]) -> None:
        self._dialect = dialect
        self._windows = windows
        self._streams = streams
        self._definitions: list[str] = []
        self._end, self._start = dialect.column(END), dialect.column(START)
        self.tables: set[str] = set()

    def statement(self, root: Node) -> tuple[str, Scope]:
        result = self._evaluated(root)
        return "WITH " + ",\n".join(self._definitions) + f"\nSELECT * FROM {result.name}", result.columns

    def _relation(self, node: Node) -> Relation:
        match node:
            case Bgp() | Empty():
                return self._select({}, f"{self._table(TICKS)} l" + (" WHERE FALSE" if isinstance(node, Empty) else ""))
            case Facts():
                columns = {name: Value(self._dialect.column(name.name), kind) for name, kind in node.columns}
                return Relation(self._table(node.table), columns, node)
            case Scan():
                return self._scan(node)
            case Join() | LeftJoin():
                return self._join(node)
            case Group():
                return self._group(node)
        child = self._evaluated(node.child)
        expressions = self._expressions(child.columns)
        match node:
            case Filter():
                return self._select(child.columns, f"{child.name} l WHERE {expressions.condition(node.condition)}")
            case Extend():
                return self._select(
                    {**child.columns, node.variable: expressions.value(node.expression)}, f"{child.name} l"
                )
            case Project():
                columns = {name: child.columns[name] for name in node.variables if name in child.columns}
                return self._select(columns, f"{child.name} l", node.distinct)

    def _evaluated(self, node: Node) -> Relation:
        """The node's solutions at each evaluation. Facts hold there even if no stream has an event."""
        relation = self._relation(node)
        if relation.facts is None:
            return relation
        source = f"{self._table(TICKS)} l JOIN {relation.name} r ON {self._same_evaluation(relation)}"
        return self._select(relation.seen_as("r"), source)

    def _same_evaluation(self, right: Relation) -> str:
        if right.facts is None:
            return f"l.{self._end} = r.{self._end}"
        since, until = self._dialect.column(VALID_FROM), self._dialect.column(VALID_UNTIL)
        return f"r.{since} <= l.{self._start} AND l.{self._start} < r.{until}" if right.facts.dated else "TRUE"

    def _join(self, node: Join | LeftJoin) -> Relation:
        optional = isinstance(node, LeftJoin)
        facts_first = not optional and isinstance(node.left, Facts)
        left = self._evaluated(node.right if facts_first else node.left)
        right = self._relation(node.left if facts_first else node.right)

        conditions = [self._same_evaluation(right)]
        matched, columns = left.seen_as("l"), left.seen_as("l")
        for name, new in right.seen_as("r").items():
            old = matched.get(name)
            if old is None:
                matched[name], columns[name] = new, Value(new.sql, new.kind, new.nullable or optional)
                continue
            # Solutions are compatible where they agree, and where one of them leaves the variable unbound (§18.3).
            unbound = [f"{value.sql} IS NULL" for value in (old, new) if value.nullable]
            conditions.append("(" + " OR ".join([self._same_term(old, new), *unbound]) + ")")
            if old.nullable:
                either = f"COALESCE({old.sql}, {new.sql})"
                matched[name] = columns[name] = Value(either, common_kind(old, new), new.nullable or optional)
        if isinstance(node, LeftJoin) and node.condition is not None:
            conditions.append(self._expressions(matched).condition(node.condition))
        join = "LEFT JOIN" if optional else "JOIN"
        return self._select(columns, f"{left.name} l {join} {right.name} r ON {' AND '.join(conditions)}")

    def _group(self, node: Group) -> Relation:
        child = self._evaluated(node.child)
        expressions = self._expressions(child.columns)
        keys = {name: child.columns[name] for name in node.keys if name in child.columns}
        values = {name: aggregate_value(each, expressions, self._dialect) for name, each in node.aggregates}
        grouping = ", ".join([f"l.{self._end}", f"l.{self._start}", *(f"l.{key.sql}" for key in keys.values())])
        groups = self._select(keys | values, f"{child.name} l GROUP BY {grouping}")
        if node.keys:
            return groups

        # Without keys there is one solution at every evaluation, even on an empty window.
        found, columns = groups.seen_as("r"), {}
        for name, aggregate in node.aggregates:
            value = found.get(name, Value("CAST(NULL AS BIGINT)", Kind.INTEGER, nullable=True))
            if is_zero_when_empty(aggregate):
                sql = f"CASE WHEN r.{self._end} IS NULL THEN 0 ELSE {value.sql} END"
                columns[name] = Value(sql, Kind.TOTAL if value.kind is Kind.DOUBLE else value.kind, value.nullable)
            elif name in found:
                columns[name] = Value(value.sql, value.kind, nullable=True)
        return self._select(
            columns, f"{self._table(TICKS)} l LEFT JOIN {groups.name} r ON l.{self._end} = r.{self._end}"
        )

    def _scan(self, node: Scan) -> Relation:
        stream = self._streams[node.window]
        position, window = next(each for each in enumerate(self._windows.windows) if each[1].name == node.window)
        time = "r.time" if stream.table == READINGS else f"(r.{self._end} - 1)"
        conditions = [f"l.{self._dialect.column(PANE)} = {time} - {time} % {pane_length(window)}"]
        if stream.measures:
            conditions.append(f"r.measures = {self._dialect.text(stream.measures)}")
        columns: dict[Var, Value] = {}
        for term, term_map in node.matches:
            if term == term_map:
                continue
            value = self._mapped(term_map)
            if value.nullable:
                conditions.append(f"{value.sql} IS NOT NULL")
            if isinstance(term, Var) and term not in columns:
                columns[term] = Value(value.sql, value.kind)
            else:
                conditions.append(self._same_term(self._expressions(columns).value(term), value))
        source = f"{self._table(stream.table)} r JOIN {self._table(panes_table(position))} l"
        return self._select(columns, f"{source} ON {' AND '.join(conditions)}", node.distinct)

    def _mapped(self, term_map: TermMap) -> Value:
        text = self._dialect.text
        match term_map:
            case Column(name, kind, nullable):
                return Value(f"r.{self._dialect.column(name)}", kind, nullable)
            case Template(prefix, name, suffix, nullable=nullable):
                middle = f"CAST(r.{self._dialect.column(name)} AS {self._dialect('text type')})"
                parts = [text(prefix), middle, *([text(suffix)] if suffix else [])]
                return Value(f"({' || '.join(parts)})", Kind.IRI, nullable)
            case Choice(name, options):
                cases = " ".join(f"WHEN {text(value)} THEN {text(iri.value)}" for value, iri in options)
                return Value(f"CASE r.{self._dialect.column(name)} {cases} END", Kind.IRI)
            case Absent():
                return UNBOUND
        return self._expressions({}).constant(term_map)

    def _same_term(self, left: Value, right: Value) -> str:
        if left.kind is right.kind:
            return f"{left.sql} = {right.sql}"
        if {left.kind, right.kind} == {Kind.TIME, Kind.LOCAL_TIME}:
            common_kind(left, right)
        return "FALSE"

    def _select(self, columns: Scope, source: str, distinct: bool = False) -> Relation:
        """Define a relation. `source` calls the table that has the bounds `l`."""
        name = f"t{len(self._definitions)}"
        bound = {variable: value for variable, value in columns.items() if value.kind}
        names = {variable: self._dialect.column(variable.name) for variable in bound}
        items = [
            value.sql if value.sql == names[each] else f"{value.sql} AS {names[each]}" for each, value in bound.items()
        ]
        selected = ", ".join([f"l.{self._end}", f"l.{self._start}", *items])
        self._definitions.append(f"{name} AS (SELECT {'DISTINCT ' if distinct else ''}{selected} FROM {source})")
        return Relation(name, {each: Value(names[each], value.kind, value.nullable) for each, value in bound.items()})

    def _expressions(self, scope: Scope) -> Expressions:
        return Expressions(self._dialect, self._windows.calendar.zone.key, scope, qualifier="l.")

    def _table(self, name: str) -> str:
        self.tables.add(name)
        return name
