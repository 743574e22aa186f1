"""SQL for one term. Every value has one kind, known at compile time, and an error is a NULL."""

from collections.abc import Mapping
from dataclasses import dataclass

from waves.query.algebra import Var
from waves.query.declined import Declined
from waves.query.sql.dialects import Dialect
from waves.rdf.terms import NUMBERS, TIMES, Kind


@dataclass(frozen=True)
class Affixes:
    """IRIs that differ only in the middle, which is text or else a number."""

    prefix: str
    suffix: str = ""
    is_text: bool = True


@dataclass(frozen=True)
class Codes:
    """A few IRIs, each known by a short text."""

    iris: tuple[tuple[str, str], ...]


@dataclass(frozen=True)
class Value:
    """With no kind, it is unbound in every solution.

    An IRI stays in the short form that its table has, with the `coding` that spells it out, until something needs it
    whole. Joins and groups then work on short keys.
    """

    sql: str
    kind: Kind | None
    nullable: bool = False
    coding: Affixes | Codes | None = None
    iri: str | None = None
    """Set if it is this constant."""
    holds: str | None = None
    """Simpler SQL that is true exactly where `sql` is."""


UNBOUND = Value("NULL", None, nullable=True)
Scope = Mapping[Var, Value]


def derived(sql: str, kind: Kind | None, *operands: Value) -> Value:
    return Value(sql, kind, any(operand.nullable for operand in operands))


def decoded(value: Value, dialect: Dialect) -> Value:
    match value.coding:
        case Affixes(prefix, suffix, is_text):
            middle = value.sql if is_text else f"CAST({value.sql} AS {dialect('text type')})"
            sql = f"({' || '.join([dialect.text(prefix), middle, *([dialect.text(suffix)] if suffix else [])])})"
        case Codes(iris):
            cases = " ".join(f"WHEN {dialect.text(code)} THEN {dialect.text(iri)}" for code, iri in iris)
            sql = f"CASE {value.sql} {cases} END"
        case None:
            return value
    return Value(sql, value.kind, value.nullable)


def alike(dialect: Dialect, *values: Value) -> list[Value]:
    """In one coding: the one that they share, or else none."""
    is_shared = len({value.coding for value in values if value.kind}) <= 1
    return [value if is_shared else decoded(value, dialect) for value in values]


def same_term(left: Value, right: Value, dialect: Dialect) -> str:
    """NULL if either is unbound."""
    for coded, constant in ((left, right), (right, left)):
        if constant.iri is not None and (code := _code(constant.iri, coded.coding)) is not None:
            return f"({coded.sql} = {dialect.text(code)})"
    if left.kind is right.kind:
        left, right = alike(dialect, left, right)
        return f"({left.sql} = {right.sql})"
    kinds = {left.kind, right.kind}
    if kinds == TIMES or (Kind.TOTAL in kinds and kinds <= NUMBERS):
        common_kind(left, right)
    return f"CASE WHEN {left.sql} IS NOT NULL AND {right.sql} IS NOT NULL THEN FALSE END"


def _code(iri: str, coding: Affixes | Codes | None) -> str | None:
    match coding:
        case Affixes(prefix, "", True) if iri.startswith(prefix):
            return iri.removeprefix(prefix)
        case Codes(iris):
            return next((code for code, each in iris if each == iri), None)
    return None


def common_kind(*values: Value) -> Kind | None:
    kinds = {value.kind for value in values if value.kind}
    if len(kinds) > 1:
        found = " or ".join(sorted(kind.value for kind in kinds))
        remedy = " Write constants as doubles, such as 0e0, or use xsd:double()." if kinds <= NUMBERS else ""
        raise Declined(f"a variable can be {found}, but a column has one type.{remedy}")
    return next(iter(kinds), None)


def as_double(value: Value) -> str:
    return value.sql if value.kind in (Kind.DOUBLE, Kind.DECIMAL, Kind.TOTAL) else f"CAST({value.sql} AS DOUBLE)"
