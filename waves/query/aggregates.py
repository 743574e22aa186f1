"""Writes SPARQL's set functions (§18.5.1) as SQL."""

from waves.errors import InputError
from waves.query.algebra import Aggregate, Var
from waves.query.dialects import Dialect
from waves.query.expressions import UNBOUND, Expressions, Value
from waves.rdf.terms import NUMBERS, TIMES, Kind

_ORDERED = NUMBERS | TIMES | {Kind.STRING, Kind.IRI}


def aggregate_value(aggregate: Aggregate, expressions: Expressions, dialect: Dialect) -> Value:
    """The aggregate over a group that has at least one solution."""
    function, distinct = aggregate.function, "DISTINCT " if aggregate.distinct else ""
    if aggregate.argument is None:
        if distinct or function != "COUNT":
            raise InputError("* can only stand in COUNT(*). Name a variable.", line=aggregate.line)
        return Value("COUNT(*)", Kind.INTEGER)

    argument = expressions.value(aggregate.argument)
    if function == "COUNT":
        if argument.nullable and not isinstance(aggregate.argument, Var):
            # The standard skips a failed expression here, and Oxigraph fails the count.
            raise InputError("BIND this expression to a variable, and COUNT that.", line=aggregate.line)
        return Value(f"COUNT({distinct}{argument.sql})" if distinct or argument.nullable else "COUNT(*)", Kind.INTEGER)
    if argument.kind is None:
        return UNBOUND

    kind, sql = argument.kind, f"{function}({distinct}{argument.sql})"
    if kind not in (_ORDERED if function in ("MIN", "MAX") else {Kind.INTEGER, Kind.DOUBLE}):
        remedy = " Convert it with xsd:double()." if kind in (Kind.DECIMAL, Kind.TOTAL, Kind.BOOLEAN) else ""
        raise InputError(f"{function} cannot take {kind.value}.{remedy}", line=aggregate.line)
    can_overflow = kind is Kind.INTEGER and function == "SUM"
    if can_overflow:
        sql = dialect("integer sum", distinct + argument.sql)
    elif kind is Kind.INTEGER and function == "AVG":
        kind = Kind.DECIMAL
    if argument.nullable:
        # SQL skips a NULL. In SPARQL one error makes the whole aggregate an error.
        sql = f"CASE WHEN COUNT({argument.sql}) = COUNT(*) THEN {sql} END"
    return Value(sql, kind, argument.nullable or can_overflow)


def is_zero_when_empty(aggregate: Aggregate) -> bool:
    return aggregate.function in ("COUNT", "SUM", "AVG")
