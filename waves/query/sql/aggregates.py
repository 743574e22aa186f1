"""Writes SPARQL's set functions (§18.5.1) as SQL, over rows or over panes that were aggregated first."""

from dataclasses import replace

from waves.query.algebra import Aggregate, Call
from waves.query.declined import Declined
from waves.query.sql.dialects import Dialect
from waves.query.sql.values import UNBOUND, Scope, Value, decoded
from waves.rdf.terms import Kind


class Aggregates:
    """Aggregates over a group that has at least one solution. The parser has made each argument a variable."""

    def __init__(self, scope: Scope, dialect: Dialect) -> None:
        self._scope = scope
        self._dialect = dialect

    def value(self, aggregate: Aggregate) -> Value:
        function, distinct = aggregate.function, "DISTINCT " if aggregate.distinct else ""
        argument = self.argument(aggregate)
        if function == "COUNT":
            if argument.kind is None and aggregate.argument is not None:
                return Value("CAST(0 AS BIGINT)", Kind.INTEGER)
            counted = distinct + argument.sql if argument.kind and (distinct or argument.nullable) else "*"
            return Value(self._apply("COUNT", counted), Kind.INTEGER)
        if argument.kind is None:
            return UNBOUND
        if function == "SAMPLE":
            # Any will do, and the least is the same on every engine.
            return replace(argument, sql=self._apply("MIN", argument.sql), iri=None, holds=None)
        value = self._strict(aggregate, decoded(argument, self._dialect), distinct)
        if not argument.nullable:
            return value
        # SQL skips a NULL. In SPARQL one error makes the whole aggregate an error.
        all_bound = f"{self._apply('COUNT', argument.sql)} = {self._apply('COUNT', '*')}"
        return Value(f"CASE WHEN {all_bound} THEN {value.sql} END", value.kind, nullable=True)

    def argument(self, aggregate: Aggregate) -> Value:
        if isinstance(solution := aggregate.argument, Call):
            columns = (value.sql for variable, value in self._scope.items() if variable in solution.arguments)
            return Value(self._dialect("tuple", ", ".join(["1", *columns])), Kind.TERM)
        return next((value for variable, value in self._scope.items() if variable == aggregate.argument), UNBOUND)

    def _strict(self, aggregate: Aggregate, argument: Value, distinct: str) -> Value:
        match aggregate.function, argument.kind:
            case (("MIN" | "MAX"), kind) if kind is not Kind.BOOLEAN:
                return Value(self._apply(aggregate.function, argument.sql), kind)
            case (("SUM" | "AVG"), Kind.DOUBLE):
                return Value(self._apply(aggregate.function, distinct + argument.sql), Kind.DOUBLE)
            case "SUM", Kind.INTEGER:
                return Value(self._dialect("integer sum", distinct + argument.sql), Kind.INTEGER, nullable=True)
            case "AVG", Kind.INTEGER:
                return Value(f"AVG({distinct}{argument.sql})", Kind.DECIMAL)
            case "GROUP_CONCAT", Kind.STRING:
                separator = self._dialect.text(aggregate.separator)
                return Value(self._dialect("join sorted", distinct, argument.sql, separator), Kind.STRING)
        assert argument.kind
        cause = f"{aggregate.function} of {argument.kind.value} has no exact form in SQL. Convert it with xsd:double()."
        raise Declined(cause, aggregate.line)

    def _apply(self, function: str, argument: str) -> str:
        return f"{function}({argument})"


class PaneAggregates(Aggregates):
    """Aggregates each pane once, into `partials`, and merges those in each of the windows that hold the pane."""

    def __init__(self, scope: Scope, dialect: Dialect) -> None:
        super().__init__(scope, dialect)
        self.partials: dict[str, str] = {}
        """Each one's SQL, with the name of its column."""

    def can_merge(self, aggregate: Aggregate) -> bool:
        adds_doubles = aggregate.function in ("SUM", "AVG") and self.argument(aggregate).kind is Kind.DOUBLE
        return not aggregate.distinct and (adds_doubles or aggregate.function in ("COUNT", "MIN", "MAX", "SAMPLE"))

    def _apply(self, function: str, argument: str) -> str:
        if function == "AVG":
            return f"({self._apply('SUM', argument)} / NULLIF({self._apply('COUNT', argument)}, 0))"
        name = self.partials.setdefault(f"{function}({argument})", f"@pane{len(self.partials)}")
        column = self._dialect.column(name)
        return f"CAST(SUM({column}) AS BIGINT)" if function == "COUNT" else f"{function}({column})"


def when_empty(aggregate: Aggregate) -> str | None:
    """An aggregate's value over no solutions, if it has one."""
    return {"COUNT": "0", "SUM": "0", "AVG": "0", "GROUP_CONCAT": "''"}.get(aggregate.function)
