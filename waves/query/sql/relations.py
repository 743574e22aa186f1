"""A SELECT in the making, and how its rows find the evaluations that they belong to.

One statement evaluates all the windows of a step. An event is copied into its windows as late as possible: filters,
joins with standing facts and the aggregation of panes all come first. `$first` and `$last` stand for the step's first
and last evaluation, and `$since0`, `$since1`… for the earliest instant that each window then holds.
"""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from itertools import count
from textwrap import indent

from waves.query.algebra import Var, Window
from waves.query.passes.facts import VALID_FROM, VALID_UNTIL
from waves.query.sql.dialects import Dialect
from waves.query.sql.expressions import WINDOW_END, WINDOW_START
from waves.query.sql.values import Scope, Value
from waves.query.windows import PANE, Windows, pane_length
from waves.rdf.terms import Kind
from waves.results import END, START

TICKS = "ticks"
TIME = "@time"


def panes_table(position: int) -> str:
    return f"panes_{position}"


@dataclass(frozen=True)
class Relation:
    source: str
    columns: Scope
    when: Mapping[str, str]
    """SQL for the columns that place a row: END in one evaluation, TIME as an event of `window`, VALID_FROM and
    VALID_UNTIL as a fact of a period, and none as a standing fact."""
    window: Window | None = None
    conditions: tuple[str, ...] = ()
    computed: frozenset[Var] = field(default_factory=frozenset)
    """The columns whose SQL is too long to repeat."""
    is_join: bool = False

    @property
    def is_standing(self) -> bool:
        return not self.when

    @property
    def is_dated(self) -> bool:
        return VALID_FROM in self.when

    def where(self, *conditions: str) -> "Relation":
        return replace(self, conditions=(*self.conditions, *conditions))


class Relations:
    def __init__(self, dialect: Dialect, windows: Windows) -> None:
        self.dialect = dialect
        self.windows = windows
        self.tables: set[str] = set()
        self._aliases = count(1)

    def alias(self) -> str:
        return f"t{next(self._aliases)}"

    def table(self, name: str, placing: Iterable[str]) -> tuple[str, Relation]:
        """A table's alias, and the relation without its columns."""
        self.tables.add(name)
        alias = self.alias()
        return alias, Relation(
            f"{name} {alias}", {}, {each: f"{alias}.{self.dialect.column(each)}" for each in placing}
        )

    @property
    def bounds(self) -> tuple[str, ...]:
        """The columns that name an evaluation."""
        return (END,) if self.windows.is_regular else (END, START)

    def ticks(self) -> Relation:
        """One empty solution an evaluation."""
        if not self.windows.is_regular:
            return self.table(TICKS, self.bounds)[1]
        ends = self.dialect("series", "$first", "$last", self._long(self.windows.shortest_step))
        return self.sealed(Relation("", {}, {END: ends}))

    def scope(self, relation: Relation) -> Scope:
        if END not in relation.when:
            return relation.columns
        bounds = {
            WINDOW_START: Value(self.start(relation), Kind.TIME),
            WINDOW_END: Value(relation.when[END], Kind.TIME),
        }
        return {**relation.columns, **bounds}

    def start(self, relation: Relation) -> str:
        return relation.when.get(START) or f"({relation.when[END]} - {self.windows.windows[0].range})"

    def select(self, relation: Relation, distinct: bool = False, tail: str = "") -> str:
        named = [*relation.when.items(), *((each.name, value.sql) for each, value in relation.columns.items())]
        items = ", ".join(f"{sql} AS {self.dialect.column(name)}" for name, sql in named) or "1 AS one"
        lines = (
            f"SELECT {'DISTINCT ' if distinct else ''}{items}",
            relation.source and f"FROM {relation.source}",
            relation.conditions and f"WHERE {' AND '.join(relation.conditions)}",
            tail,
        )
        return "\n".join(line for line in lines if line)

    def sealed(self, relation: Relation, distinct: bool = False, grouping: Iterable[str] | None = None) -> Relation:
        """Make it a subquery, whose columns are plain names."""
        keys = ", ".join(dict.fromkeys(grouping or ()))
        return self.named(self.select(relation, distinct, keys and f"GROUP BY {keys}"), relation)

    def named(self, statement: str, like: Relation) -> Relation:
        alias, column = self.alias(), self.dialect.column
        columns = {
            each: replace(value, sql=f"{alias}.{column(each.name)}", iri=None, holds=None)
            for each, value in like.columns.items()
        }
        when = {name: f"{alias}.{column(name)}" for name in like.when}
        return Relation(f"(\n{indent(statement, '  ')}\n) {alias}", columns, when, like.window)

    def plain(self, relation: Relation) -> Relation:
        """Fit to stand on the right of a join."""
        return self.sealed(relation) if relation.conditions or relation.computed or relation.is_join else relation

    def settled(self, relation: Relation) -> Relation:
        """Rows that can be compared with each other: those of one evaluation, or standing facts."""
        return relation if relation.is_standing else self.evaluated(relation)

    def evaluated(self, relation: Relation) -> Relation:
        """The solutions at each evaluation. Facts hold there even if no stream has an event."""
        if END in relation.when:
            return relation
        if relation.window:
            return self._in_windows(relation, relation.window)
        ticks, facts = self.ticks(), self.plain(relation)
        return replace(self.joined(ticks, "JOIN", facts, self.together(ticks, facts)), columns=facts.columns)

    def together(self, left: Relation, right: Relation) -> list[str]:
        """The conditions under which rows hold at once. Unless `right` is standing, `left` is evaluated."""
        if right.is_dated:
            start = self.start(left)
            return [f"{right.when[VALID_FROM]} <= {start}", f"{start} < {right.when[VALID_UNTIL]}"]
        return [f"{left.when[END]} = {right.when[END]}"] if right.when else []

    def joined(self, left: Relation, how: str, right: Relation, conditions: list[str]) -> Relation:
        return replace(
            left, source=f"{left.source}\n{how} {right.source} ON {' AND '.join(conditions) or 'TRUE'}", is_join=True
        )

    def _in_windows(self, events: Relation, window: Window) -> Relation:
        time, step = events.when[TIME], window.step
        if not self.windows.is_regular:
            alias, panes = self.table(panes_table(self.windows.windows.index(window)), self.bounds)
            same_pane = f"{alias}.{self.dialect.column(PANE)} = {time} - {time} % {pane_length(window)}"
            return replace(self.joined(events, "JOIN", panes, [same_pane]), when=panes.when, window=None)
        earliest = f"({time} - {time} % {step} + {step})"
        if window.range <= step:
            events = events.where(f"{time} % {step} >= {step - window.range}") if window.range < step else events
            return replace(events, when={END: earliest}, window=None)
        first, last = f"greatest({earliest}, $first)", f"least({time} + {window.range}, $last)"
        return self.sealed(
            replace(events, when={END: self.dialect("series", first, last, self._long(step))}, window=None)
        )

    def _long(self, number: int) -> str:
        return f"CAST({number} AS BIGINT)"
