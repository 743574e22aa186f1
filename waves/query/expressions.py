"""Writes SPARQL expressions as SQL. Every value has one kind, known at compile time, and an error is a NULL."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial, reduce

from waves.errors import InputError
from waves.query.algebra import Aggregate, Call, Expression, Var
from waves.query.dialects import Dialect
from waves.rdf.terms import NUMBERS, TIMES, Kind, Term, from_term
from waves.rdf.vocabulary import WAVES, XSD
from waves.results import END, START

# Some operators repeat their operands, so the SQL of a deeply nested expression can grow exponentially.
_MAX_SQL = 100_000


@dataclass(frozen=True)
class Value:
    """SQL for a term. With no kind, it is unbound in every solution."""

    sql: str
    kind: Kind | None
    nullable: bool = False


UNBOUND = Value("NULL", None, nullable=True)
_NEITHER = Value("CAST(NULL AS BOOLEAN)", Kind.BOOLEAN, nullable=True)
Scope = Mapping[Var, Value]


def _derived(sql: str, kind: Kind | None, *operands: Value) -> Value:
    return Value(sql, kind, any(operand.nullable for operand in operands))


def _expect(kinds: frozenset[Kind] | set[Kind], what: str, *values: Value) -> None:
    for value in values:
        if value.kind and value.kind not in kinds:
            raise InputError(f"expected {what} here, not {value.kind.value}.")


def common_kind(*values: Value) -> Kind | None:
    kinds = {value.kind for value in values if value.kind}
    if len(kinds) > 1:
        found = " or ".join(sorted(kind.value for kind in kinds))
        remedy = " Write constants as doubles, such as 0e0, or use xsd:double()." if kinds <= NUMBERS else ""
        raise InputError(f"this can give {found}, but a column has one type.{remedy}")
    return next(iter(kinds), None)


class Expressions:
    """`qualifier` names the table that has the window's bounds, where more than one is in scope."""

    def __init__(self, dialect: Dialect, zone: str, scope: Scope, qualifier: str = "") -> None:
        self._dialect = dialect
        self._zone = zone
        self._scope = scope
        self._qualifier = qualifier

    def value(self, expression: Expression) -> Value:
        match expression:
            case Var():
                return self._scope.get(expression, UNBOUND)
            case Aggregate():
                raise InputError("an aggregate belongs in SELECT or HAVING.", line=expression.line)
            case Call():
                try:
                    return self._call(expression)
                except InputError as error:
                    raise InputError(error.cause, line=error.line or expression.line) from None
        return self.constant(expression)

    def condition(self, expression: Expression) -> str:
        return self._truth(self.value(expression)).sql

    def constant(self, term: Term, compared: bool = False) -> Value:
        """A time loses its offset in a column, which matters to all but a comparison."""
        try:
            value, kind = from_term(term)
        except ValueError:
            value, kind = None, None
        if kind is None or kind is Kind.DATE:
            raise InputError(f"{term} is not supported. Use a plain string, a number, or a dateTime with an offset.")
        if kind is Kind.TIME and not compared and not term.value.endswith(("Z", "00:00")):
            raise InputError(f'"{term.value}" has an offset, and so can only be compared. Write it in UTC.')
        if kind in (Kind.IRI, Kind.STRING):
            return Value(self._dialect.text(value), kind)
        if kind is Kind.BOOLEAN:
            return Value(str(value).upper(), kind)
        return Value(f"CAST('{value!r}' AS {'DOUBLE' if isinstance(value, float) else 'BIGINT'})", kind)

    def _call(self, call: Call) -> Value:
        if call.function not in _FUNCTIONS:
            raise InputError(f"the function {call.function} is not supported. docs/rules.md lists those that are.")
        function, arity = _FUNCTIONS[call.function]
        if arity is not None and len(call.arguments) != arity:
            raise InputError(f"{call.function} takes {arity} argument{'' if arity == 1 else 's'}.")
        compared = call.function in _COMPARISONS
        operands = [
            self.constant(each, compared) if isinstance(each, Term) else self.value(each) for each in call.arguments
        ]
        if call.function not in _SURVIVE_ERRORS and any(operand.kind is None for operand in operands):
            return UNBOUND
        result = function(self, *operands)
        if len(result.sql) > _MAX_SQL:
            raise InputError("this expression is nested too deeply. Name its parts with BIND.")
        return result

    def _truth(self, value: Value) -> Value:
        """The effective boolean value (§17.2.2)."""
        if value.kind is Kind.BOOLEAN:
            return value
        if value.kind is Kind.STRING:
            return _derived(f"({value.sql} <> '')", Kind.BOOLEAN, value)
        if value.kind in NUMBERS:
            return _derived(f"({value.sql} <> 0 AND NOT isnan({as_double(value)}))", Kind.BOOLEAN, value)
        return _NEITHER

    def _connect(self, *values: Value, operator: str) -> Value:
        """SQL's three-valued logic is that of §17.2."""
        truths = [self._truth(value) for value in values]
        return _derived("(" + f" {operator} ".join(truth.sql for truth in truths) + ")", Kind.BOOLEAN, *truths)

    def _not(self, value: Value) -> Value:
        truth = self._truth(value)
        return _derived(f"(NOT {truth.sql})", Kind.BOOLEAN, truth)

    def _equal(self, left: Value, right: Value) -> Value:
        kinds = {left.kind, right.kind}
        if None in kinds:
            return UNBOUND
        if kinds <= NUMBERS and kinds != {Kind.INTEGER}:
            # Both back ends hold that NaN equals itself.
            a, b = as_double(left), as_double(right)
            sql = f"({a} = {b} AND NOT (isnan({a}) AND isnan({b})))"
        elif len(kinds) == 1 or kinds <= TIMES:
            sql = f"({left.sql} = {right.sql})"
        else:
            sql = f"CASE WHEN {left.sql} IS NOT NULL AND {right.sql} IS NOT NULL THEN FALSE END"
        return _derived(sql, Kind.BOOLEAN, left, right)

    def _unequal(self, left: Value, right: Value) -> Value:
        return self._not(self._equal(left, right))

    def _in(self, value: Value, *options: Value) -> Value:
        if not options:
            return _derived(f"CASE WHEN {value.sql} IS NOT NULL THEN FALSE END", Kind.BOOLEAN, value)
        return self._connect(*(self._equal(value, option) for option in options), operator="OR")

    def _order(self, left: Value, right: Value, operator: str) -> Value:
        kinds = {left.kind, right.kind}
        if kinds <= NUMBERS and kinds != {Kind.INTEGER}:
            # Both back ends rank NaN above all numbers. Oxigraph ranks it with nothing but itself.
            a, b = as_double(left), as_double(right)
            ranked = f"isnan({a}) = isnan({b})" if "=" in operator else f"NOT (isnan({a}) OR isnan({b}))"
            return Value(f"CASE WHEN {ranked} THEN {a} {operator} {b} END", Kind.BOOLEAN, nullable=True)
        if kinds <= TIMES or kinds in ({Kind.INTEGER}, {Kind.STRING}):
            return _derived(f"({left.sql} {operator} {right.sql})", Kind.BOOLEAN, left, right)
        assert left.kind and right.kind
        raise InputError(f"{operator} cannot compare {left.kind.value} with {right.kind.value}.")

    def _arithmetic(self, left: Value, right: Value, operator: str) -> Value:
        _expect(NUMBERS, "a number (waves:seconds makes one from a time)", left, right)
        kinds = {left.kind, right.kind}
        a, b = as_double(left), as_double(right)
        if Kind.DOUBLE in kinds:
            sql = self._dialect("double /", a, b) if operator == "/" else f"({a} {operator} {b})"
            return _derived(sql, Kind.DOUBLE, left, right)
        if Kind.TOTAL in kinds:
            if operator == "/":
                cause = "on an empty window this would divide integers, and otherwise doubles."
                raise InputError(f"{cause} Make one side a double, as in 60e0 or xsd:double(?n).")
            return _derived(f"({a} {operator} {b})", Kind.TOTAL, left, right)
        if Kind.DECIMAL in kinds:
            raise InputError("arithmetic on decimals would not be exact. Make one side a double: 0.5e0, not 0.5.")
        if operator == "/":
            return Value(f"({a} / NULLIF({b}, 0))", Kind.DECIMAL, nullable=True)
        return Value(self._dialect(f"integer {operator}", left.sql, right.sql), Kind.INTEGER, nullable=True)

    def _plus(self, value: Value) -> Value:
        _expect(NUMBERS, "a number", value)
        return value

    def _minus(self, value: Value) -> Value:
        _expect(NUMBERS, "a number", value)
        if value.kind is Kind.INTEGER:
            return self._arithmetic(Value("CAST(0 AS BIGINT)", Kind.INTEGER), value, "-")
        # A decimal has no negative zero.
        return _derived(f"({'0 ' if value.kind is Kind.DECIMAL else ''}- {value.sql})", value.kind, value)

    def _abs(self, value: Value) -> Value:
        if self._plus(value).kind is Kind.INTEGER:
            return Value(
                f"CASE WHEN {value.sql} < 0 THEN {self._minus(value).sql} ELSE {value.sql} END", value.kind, True
            )
        return _derived(f"abs({value.sql})", value.kind, value)

    def _round(self, value: Value, name: str) -> Value:
        if self._plus(value).kind is Kind.INTEGER:
            return value
        return _derived(self._dialect(name, value.sql), value.kind, value)

    def _double(self, value: Value) -> Value:
        _expect(NUMBERS | {Kind.BOOLEAN}, "a number", value)
        return _derived(as_double(value), Kind.DOUBLE, value)

    def _bound(self, value: Value) -> Value:
        return Value(f"({value.sql} IS NOT NULL)", Kind.BOOLEAN)

    def _if(self, condition: Value, then: Value, otherwise: Value) -> Value:
        truth = self._truth(condition)
        if (kind := common_kind(then, otherwise)) is None:
            return UNBOUND
        sql = f"CASE WHEN {truth.sql} THEN {then.sql} WHEN NOT {truth.sql} THEN {otherwise.sql} END"
        return _derived(sql, kind, truth, then, otherwise)

    def _coalesce(self, *values: Value) -> Value:
        if (kind := common_kind(*values)) is None:
            return UNBOUND
        sql = ", ".join(value.sql for value in values)
        return Value(f"COALESCE({sql})", kind, all(value.nullable for value in values))

    def _str(self, value: Value) -> Value:
        _expect({Kind.IRI, Kind.STRING, Kind.INTEGER}, "an IRI, a string or an integer", value)
        return _derived(f"CAST({value.sql} AS {self._dialect('text type')})", Kind.STRING, value)

    def _concat(self, *values: Value) -> Value:
        _expect({Kind.STRING}, "a string", *values)
        return _derived(reduce("({} || {})".format, (value.sql for value in values), "''"), Kind.STRING, *values)

    def _search(self, text: Value, part: Value, name: str) -> Value:
        _expect({Kind.STRING}, "a string", text, part)
        return _derived(self._dialect(name, text.sql, part.sql), Kind.BOOLEAN, text, part)

    def _local_time(self, time: Value) -> Value:
        _expect(TIMES, "a time", time)
        return _derived(time.sql, Kind.LOCAL_TIME, time)

    def _field(self, time: Value, name: str) -> Value:
        _expect(TIMES, "a time", time)
        clock = self._dialect(
            "local" if time.kind is Kind.LOCAL_TIME else "utc", time.sql, self._dialect.text(self._zone)
        )
        return _derived(f"CAST({name}({clock}) AS BIGINT)", Kind.INTEGER, time)

    def _seconds(self, time: Value) -> Value:
        _expect(TIMES, "a time", time)
        return _derived(f"({as_double(time)} / 1000000)", Kind.DOUBLE, time)

    def _bound_of_window(self, column: str) -> Value:
        return Value(self._qualifier + self._dialect.column(column), Kind.TIME)


def as_double(value: Value) -> str:
    return value.sql if value.kind in (Kind.DOUBLE, Kind.DECIMAL, Kind.TOTAL) else f"CAST({value.sql} AS DOUBLE)"


_TIME_FIELDS = {"YEAR": "year", "MONTH": "month", "DAY": "day", "HOURS": "hour", "MINUTES": "minute"}
_COMPARISONS = {"=", "!=", "<", "<=", ">", ">=", "IN"}
_SURVIVE_ERRORS = {"&&", "||", "IN", "BOUND", "IF", "COALESCE"}
_FUNCTIONS: dict[str, tuple[Callable[..., Value], int | None]] = {
    "&&": (partial(Expressions._connect, operator="AND"), 2),
    "||": (partial(Expressions._connect, operator="OR"), 2),
    "!": (Expressions._not, 1),
    "=": (Expressions._equal, 2),
    "!=": (Expressions._unequal, 2),
    "IN": (Expressions._in, None),
    **{each: (partial(Expressions._order, operator=each), 2) for each in ("<", "<=", ">", ">=")},
    **{each: (partial(Expressions._arithmetic, operator=each), 2) for each in "+-*/"},
    "unary +": (Expressions._plus, 1),
    "unary -": (Expressions._minus, 1),
    "ABS": (Expressions._abs, 1),
    **{name: (partial(Expressions._round, name=name), 1) for name in ("CEIL", "FLOOR")},
    XSD.double.value: (Expressions._double, 1),
    "BOUND": (Expressions._bound, 1),
    "IF": (Expressions._if, 3),
    "COALESCE": (Expressions._coalesce, None),
    "STR": (Expressions._str, 1),
    "CONCAT": (Expressions._concat, None),
    **{name: (partial(Expressions._search, name=name), 2) for name in ("CONTAINS", "STRSTARTS", "STRENDS")},
    **{name: (partial(Expressions._field, name=field), 1) for name, field in _TIME_FIELDS.items()},
    WAVES.localTime.value: (Expressions._local_time, 1),
    WAVES.seconds.value: (Expressions._seconds, 1),
    WAVES.windowStart.value: (partial(Expressions._bound_of_window, column=START), 0),
    WAVES.windowEnd.value: (partial(Expressions._bound_of_window, column=END), 0),
}
