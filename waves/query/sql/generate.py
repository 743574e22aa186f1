"""Writes a plan as one SQL statement."""

from collections.abc import Callable
from dataclasses import replace

from waves.query.algebra import (
    Empty,
    Expression,
    Extend,
    Filter,
    Group,
    Join,
    LeftJoin,
    Mark,
    Minus,
    Node,
    Project,
    Scan,
    Table,
    Union,
    Var,
)
from waves.query.declined import Declined
from waves.query.passes.facts import VALID_FROM, VALID_UNTIL
from waves.query.sql.aggregates import Aggregates, PaneAggregates, when_empty
from waves.query.sql.dialects import Dialect
from waves.query.sql.joins import Joins, needs_bounds
from waves.query.sql.relations import TIME, Relation
from waves.query.sql.rows import stream_rows
from waves.query.sql.values import Affixes, Codes, Scope, Value, decoded, same_term
from waves.query.streams import Stream
from waves.query.trees import variables_of
from waves.query.windows import Windows, pane_length
from waves.rdf.mapping import Choice, Column, Template, TermMap
from waves.rdf.terms import Kind, Term
from waves.results import END, EVENT

RANK = Var("@rank")


class Generator(Joins):
    def __init__(self, dialect: Dialect, windows: Windows, stream_of: Callable[[str], Stream]) -> None:
        super().__init__(dialect, windows)
        self._stream_of = stream_of

    def statement(self, root: Node) -> tuple[str, Scope]:
        """Its columns are the evaluation's end, then RANK if the query has an order, then the variables."""
        is_ordered = isinstance(root, Project) and bool(root.order)
        result = self.evaluated(
            self._project(root, ranked=True) if isinstance(root, Project) and is_ordered else self._relation(root)
        )
        result = self.sealed(result) if result.computed else result
        columns = {name: decoded(value, self.dialect) for name, value in result.columns.items()}
        keys = [result.when[END], *(self._sort_key(result.columns[name]) for name in sort_order(columns))]
        tail = f"ORDER BY {', '.join(keys)}" if self.dialect.sorts else ""
        return self.select(replace(result, columns=columns, when={END: result.when[END]}), tail=tail), columns

    def _relation(self, node: Node) -> Relation:
        match node:
            case Scan():
                return self._scan(node)
            case Table():
                return self._table(node)
            case Join():
                return self.join(self._relation(node.left), self._relation(node.right))
            case LeftJoin():
                return self.left_join(self._relation(node.left), self._relation(node.right), node.condition)
            case Minus():
                return self.minus(self._relation(node.left), self._relation(node.right))
            case Mark():
                return self.mark(self._relation(node.left), self._relation(node.right), node.condition, node.variable)
            case Union():
                return self.union([self._relation(branch) for branch in node.branches])
            case Filter():
                child = self._ready_for(node.condition, node.child)
                return child.where(self.expressions(child).condition(node.condition))
            case Extend():
                child = self._ready_for(node.expression, node.child)
                if (value := self.expressions(child).value(node.expression)).kind is None:
                    return child
                columns = {**child.columns, node.variable: value}
                return replace(child, columns=columns, computed=child.computed | {node.variable})
            case Group():
                return self._group(node)
            case Project():
                return self._project(node)
        return self.ticks().where("FALSE") if isinstance(node, Empty) else self.ticks()

    def _ready_for(self, expression: Expression, node: Node) -> Relation:
        relation = self._relation(node)
        relation = self.evaluated(relation) if needs_bounds(expression) else relation
        return relation if relation.computed.isdisjoint(variables_of(expression)) else self.sealed(relation)

    def _table(self, node: Table) -> Relation:
        placing = {"always": (), "for a period": (VALID_FROM, VALID_UNTIL), "at one evaluation": self.bounds}
        alias, relation = self.table(node.name, placing[node.holds])
        columns = {
            each.variable: Value(
                f"{alias}.{self.dialect.column(each.column)}",
                each.kind,
                each.nullable,
                Affixes(each.prefix) if each.prefix else None,
            )
            for each in node.fields
        }
        return replace(relation, columns=columns)

    def _scan(self, node: Scan) -> Relation:
        stream, alias = self._stream_of(node.window), self.alias()
        position, window = next(each for each in enumerate(self.windows.windows) if each[1].name == node.window)
        self.tables.add(stream.table)
        source, conditions, time = stream_rows(stream, alias, self.dialect)
        since, last = (self.dialect("bound", each, time) for each in (f"$since{position}", "$last"))
        conditions += [f"{time} >= {since}", f"{time} < {last}"]
        columns: dict[Var, Value] = {}
        events = Relation(source, columns, {TIME: time}, window)
        for term, term_map in node.matches:
            if term == term_map:
                continue
            value = self._mapped(term_map, alias, events)
            if value.nullable:
                conditions.append(f"{value.sql} IS NOT NULL")
            if isinstance(term, Var) and term not in columns:
                columns[term] = replace(value, nullable=False)
            elif term is not None:
                conditions.append(same_term(self.expressions(events).value(term), value, self.dialect))
        constants = frozenset(term for term, each in node.matches if isinstance(term, Var) and isinstance(each, Term))
        events = replace(events.where(*conditions), computed=constants)
        timed = replace(events, columns=columns | dict.fromkeys(node.times, Value(time, Kind.TIME)))
        if not node.distinct:
            return timed
        # A window is a set of triples, however many of its events repeat one.
        rows = self.sealed(self.evaluated(timed))
        latest = {name: Value(f"MAX({rows.columns[name].sql})", Kind.TIME) for name in node.times}
        keys = [*rows.when.values(), *(rows.columns[name].sql for name in columns)]
        return self.sealed(replace(rows, columns={**rows.columns, **latest}), grouping=keys)

    def _mapped(self, term_map: TermMap, alias: str, events: Relation) -> Value:
        if isinstance(term_map, Term):
            return self.expressions(events).constant(term_map)
        assert isinstance(term_map, Column | Template | Choice)
        sql = f"{alias}.{self.dialect.column(term_map.name)}"
        match term_map:
            case Column(_, Kind.TERM):
                raise Declined("it reads a rule that takes the general path, and so gives terms of any type.")
            case Column():
                return Value(sql, term_map.kind, term_map.nullable)
            case Template(prefix, name, suffix):
                return Value(sql, Kind.IRI, term_map.nullable, Affixes(prefix, suffix, name not in _NUMBERED))
        return Value(sql, Kind.IRI, coding=Codes(tuple((code, iri.value) for code, iri in term_map.options)))

    def _group(self, node: Group) -> Relation:
        child = self._relation(node.child)
        child = self.sealed(child) if child.computed else child
        keys = [name for name in node.keys if name in child.columns]
        by_pane = PaneAggregates(child.columns, self.dialect)
        window = child.window
        overlaps = window is not None and (window.range > window.step or not self.windows.is_regular)
        if window and overlaps and all(by_pane.can_merge(each) for _, each in node.aggregates):
            values = {name: by_pane.value(each) for name, each in node.aggregates}
            pane = f"({child.when[TIME]} - {child.when[TIME]} % {pane_length(window)})"
            columns = {name: child.columns[name] for name in keys}
            partials = {Var(name): Value(sql, Kind.TERM) for sql, name in by_pane.partials.items()}
            panes = replace(child, columns=columns | partials, when={TIME: pane})
            child = self.evaluated(self.sealed(panes, grouping=[pane, *(each.sql for each in columns.values())]))
        else:
            child = self.settled(child) if keys else self.evaluated(child)
            aggregates = Aggregates(child.columns, self.dialect)
            values = {name: aggregates.value(each) for name, each in node.aggregates}
        columns = {name: child.columns[name] for name in keys}
        grouping = [*child.when.values(), *(each.sql for each in columns.values())]
        bound = {name: value for name, value in values.items() if value.kind}
        groups = self.sealed(replace(child, columns=columns | bound), grouping=grouping)
        return groups if node.keys else self._at_every_evaluation(node, groups)

    def _at_every_evaluation(self, node: Group, groups: Relation) -> Relation:
        """Without keys there is one solution, even on an empty window."""
        ticks, columns = self.ticks(), {}
        for name, aggregate in node.aggregates:
            value, empty = groups.columns.get(name), when_empty(aggregate)
            if empty is not None:
                value = value or Value("NULL", Kind.INTEGER if empty == "0" else Kind.STRING, nullable=True)
                kind = Kind.TOTAL if value.kind is Kind.DOUBLE else value.kind
                assert kind
                chosen = f"CASE WHEN {groups.when[END]} IS NULL THEN {empty} ELSE {value.sql} END"
                columns[name] = Value(f"CAST({chosen} AS {self.dialect.type_of(kind)})", kind, value.nullable)
            elif value:
                columns[name] = replace(value, nullable=True)
        joined = self.joined(ticks, "LEFT JOIN", groups, self.together(ticks, groups))
        return replace(joined, columns=columns, computed=frozenset(columns))

    def _project(self, node: Project, ranked: bool = False) -> Relation:
        child = self._relation(node.child)
        names = [name for name in node.variables if name in child.columns]
        if not (ranked or node.is_sliced):
            child = _keep(self.settled(child) if node.distinct else child, names)
            return self.sealed(child, distinct=True) if node.distinct else child

        child = self.sealed(self.settled(child))
        # Among equals, the selected variables decide, so that a slice is the same on every engine.
        order = {name: descends for name, descends in reversed(node.order) if name in child.columns}
        keys = [(name, order[name]) for name in reversed(order)] + [
            (name, False) for name in names if name not in order
        ]
        if node.distinct and not set(order) <= set(names):
            # Each solution keeps the first place that it has.
            child = self._ranked(child, keys)
            child, keys = self._first_places(_keep(child, [*names, RANK])), [(RANK, False)]
        elif node.distinct:
            child = self.sealed(_keep(child, names), distinct=True)
        child = self._ranked(child, keys)
        rank = child.columns[RANK].sql
        child = child.where(f"{rank} > {node.offset}") if node.offset else child
        child = child if node.limit is None else child.where(f"{rank} <= {node.offset + node.limit}")
        return _keep(child, [RANK, *names] if ranked else names)

    def _ranked(self, relation: Relation, keys: list[tuple[Var, bool]]) -> Relation:
        """Unbound comes first (§15.1)."""
        order = (
            f"{self._sort_key(relation.columns[name])} {'DESC NULLS LAST' if descends else 'ASC NULLS FIRST'}"
            for name, descends in keys
        )
        partition = f"PARTITION BY {relation.when[END]} " if relation.when else ""
        rank = f"CAST(row_number() OVER ({partition}ORDER BY {', '.join(order) or 'NULL'}) AS BIGINT)"
        return self.sealed(replace(relation, columns={**relation.columns, RANK: Value(rank, Kind.INTEGER)}))

    def _first_places(self, relation: Relation) -> Relation:
        keys = [*relation.when.values(), *(value.sql for name, value in relation.columns.items() if name != RANK)]
        first = Value(f"MIN({relation.columns[RANK].sql})", Kind.INTEGER)
        return self.sealed(replace(relation, columns={**relation.columns, RANK: first}), grouping=keys)

    def _sort_key(self, value: Value) -> str:
        keeps_order = isinstance(value.coding, Affixes) and value.coding.is_text and not value.coding.suffix
        return value.sql if keeps_order else decoded(value, self.dialect).sql


_NUMBERED = ("event", "delivery", EVENT)


def sort_order(columns: Scope) -> list[Var]:
    """Sums differ between back ends in their last bits, so floats have the last say in the order of results."""
    if RANK in columns:
        return [RANK]
    return sorted(columns, key=lambda name: columns[name].kind in (Kind.DOUBLE, Kind.DECIMAL, Kind.TOTAL))


def _keep(relation: Relation, names: list[Var]) -> Relation:
    columns = {name: relation.columns[name] for name in names}
    return replace(relation, columns=columns, computed=relation.computed.intersection(names))
