"""Writes SPARQL expressions as SQL."""

from collections.abc import Callable
from functools import partial, reduce

from waves.query.algebra import Call, Expression, Var
from waves.query.declined import Declined
from waves.query.sql.dialects import Dialect
from waves.query.sql.values import UNBOUND, Scope, Value, as_double, common_kind, decoded, derived, same_term
from waves.query.trees import conjuncts
from waves.rdf.terms import NUMBERS, TIMES, Kind, Term, column_value, from_term
from waves.rdf.vocabulary import WAVES, XSD

# Some operators repeat their operands, so the SQL of a deeply nested expression can grow exponentially.
_MAX_SQL = 100_000
_NEITHER = Value("CAST(NULL AS BOOLEAN)", Kind.BOOLEAN, nullable=True)
WINDOW_START, WINDOW_END = Var("@start"), Var("@end")
BOUNDS = {WAVES.windowStart.value: WINDOW_START, WAVES.windowEnd.value: WINDOW_END}


def _expect(kinds: frozenset[Kind] | set[Kind], what: str, *values: Value) -> None:
    for value in values:
        if value.kind and value.kind not in kinds:
            raise Declined(f"SQL would need {what} here, not {value.kind.value}.")


class Expressions:
    """A scope that is within one evaluation has its bounds too, as WINDOW_START and WINDOW_END."""

    def __init__(self, dialect: Dialect, zone: str, scope: Scope) -> None:
        self._dialect = dialect
        self._zone = zone
        self._scope = scope

    def value(self, expression: Expression) -> Value:
        match expression:
            case Var():
                return self._scope.get(expression, UNBOUND)
            case Call(function) if function in BOUNDS:
                return self._scope[BOUNDS[function]]
            case Call():
                try:
                    return self._call(expression)
                except Declined as error:
                    raise Declined(error.cause, error.line or expression.line) from None
        assert isinstance(expression, Term)
        return self.constant(expression)

    def condition(self, expression: Expression) -> str:
        """Here an error is as good as false, so a comparison can stay one that a back end pushes into its scan."""
        truths = (self._truth(self.value(each)) for each in conjuncts(expression))
        return f"({' AND '.join(truth.holds or truth.sql for truth in truths)})"

    def constant(self, term: Term, compared: bool = False) -> Value:
        """A time loses its offset in a column, which matters to all but a comparison."""
        try:
            value, kind = from_term(term)
            if not (compared and kind is Kind.TIME):
                column_value(term)
        except ValueError:
            raise Declined(f"no column holds {term} exactly.") from None
        if kind in (Kind.IRI, Kind.STRING):
            return Value(self._dialect.text(value), kind, iri=value if kind is Kind.IRI else None)
        if kind is Kind.BOOLEAN:
            return Value(str(value).upper(), kind)
        return Value(f"CAST('{value}' AS {self._dialect.type_of(kind)})", kind)

    def _call(self, call: Call) -> Value:
        if call.function not in _FUNCTIONS:
            raise Declined(f"the function {call.function} has no exact form in SQL.")
        compared = call.function in _COMPARISONS
        operands = [
            self.constant(each, compared) if isinstance(each, Term) else self.value(each) for each in call.arguments
        ]
        if call.function not in _SURVIVE_ERRORS and any(operand.kind is None for operand in operands):
            return UNBOUND
        if call.function not in _TAKE_CODES:
            operands = [decoded(operand, self._dialect) for operand in operands]
        result = _FUNCTIONS[call.function](self, *operands)
        if len(result.sql) > _MAX_SQL:
            raise Declined("this expression is too large for SQL. Name its parts with BIND.")
        return result

    def _truth(self, value: Value) -> Value:
        """The effective boolean value (§17.2.2)."""
        if value.kind is Kind.BOOLEAN:
            return value
        if value.kind is Kind.STRING:
            return derived(f"({value.sql} <> '')", Kind.BOOLEAN, value)
        if value.kind in NUMBERS:
            return derived(f"({value.sql} <> 0 AND NOT isnan({as_double(value)}))", Kind.BOOLEAN, value)
        return _NEITHER

    def _connect(self, *values: Value, operator: str) -> Value:
        """SQL's three-valued logic is that of §17.2."""
        truths = [self._truth(value) for value in values]
        return derived("(" + f" {operator} ".join(truth.sql for truth in truths) + ")", Kind.BOOLEAN, *truths)

    def _not(self, value: Value) -> Value:
        truth = self._truth(value)
        return derived(f"(NOT {truth.sql})", Kind.BOOLEAN, truth)

    def _equal(self, left: Value, right: Value) -> Value:
        kinds = {left.kind, right.kind}
        if None in kinds:
            return UNBOUND
        if kinds <= NUMBERS and kinds != {Kind.INTEGER}:
            # Both back ends hold that NaN equals itself.
            a, b = as_double(left), as_double(right)
            sql = f"({a} = {b} AND NOT (isnan({a}) AND isnan({b})))"
        elif kinds == {Kind.IRI}:
            sql = same_term(left, right, self._dialect)
        elif len(kinds) == 1 or kinds <= TIMES:
            sql = f"({left.sql} = {right.sql})"
        else:
            sql = f"CASE WHEN {left.sql} IS NOT NULL AND {right.sql} IS NOT NULL THEN FALSE END"
        return derived(sql, Kind.BOOLEAN, left, right)

    def _unequal(self, left: Value, right: Value) -> Value:
        return self._not(self._equal(left, right))

    def _in(self, value: Value, *options: Value) -> Value:
        if not options:
            return derived(f"CASE WHEN {value.sql} IS NOT NULL THEN FALSE END", Kind.BOOLEAN, value)
        return self._connect(*(self._equal(value, option) for option in options), operator="OR")

    def _order(self, left: Value, right: Value, operator: str) -> Value:
        kinds = {left.kind, right.kind}
        if kinds <= NUMBERS and kinds != {Kind.INTEGER}:
            # Both back ends rank NaN above all numbers. Oxigraph ranks it with nothing but itself.
            a, b = as_double(left), as_double(right)
            ranked = f"isnan({a}) = isnan({b})" if "=" in operator else f"NOT (isnan({a}) OR isnan({b}))"
            test = f"{a} {operator} {b}"
            return Value(f"CASE WHEN {ranked} THEN {test} END", Kind.BOOLEAN, True, holds=f"{test} AND {ranked}")
        if kinds <= TIMES or kinds in ({Kind.INTEGER}, {Kind.STRING}, {Kind.DATE}):
            return derived(f"({left.sql} {operator} {right.sql})", Kind.BOOLEAN, left, right)
        assert left.kind and right.kind
        raise Declined(f"{operator} cannot compare {left.kind.value} with {right.kind.value}.")

    def _arithmetic(self, left: Value, right: Value, operator: str) -> Value:
        _expect(NUMBERS, "a number (waves:seconds makes one from a time)", left, right)
        kinds = {left.kind, right.kind}
        a, b = as_double(left), as_double(right)
        if Kind.DOUBLE in kinds:
            sql = self._dialect("double /", a, b) if operator == "/" else f"({a} {operator} {b})"
            return derived(sql, Kind.DOUBLE, left, right)
        if Kind.TOTAL in kinds:
            if operator == "/":
                cause = "on an empty window this would divide integers, and otherwise doubles."
                raise Declined(f"{cause} Make one side a double, as in 60e0 or xsd:double(?n).")
            return derived(f"({a} {operator} {b})", Kind.TOTAL, left, right)
        if Kind.DECIMAL in kinds:
            raise Declined("arithmetic on decimals would not be exact. Make one side a double: 0.5e0, not 0.5.")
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
        return derived(f"({'0 ' if value.kind is Kind.DECIMAL else ''}- {value.sql})", value.kind, value)

    def _abs(self, value: Value) -> Value:
        if self._plus(value).kind is Kind.INTEGER:
            return Value(
                f"CASE WHEN {value.sql} < 0 THEN {self._minus(value).sql} ELSE {value.sql} END", value.kind, True
            )
        return derived(f"abs({value.sql})", value.kind, value)

    def _round(self, value: Value, name: str) -> Value:
        if self._plus(value).kind is Kind.INTEGER:
            return value
        if name == "ROUND":
            # Half goes up, also below zero (§17.4.4.2).
            floor = self._dialect("FLOOR", value.sql)
            return derived(
                f"CASE WHEN {value.sql} - {floor} >= 0.5e0 THEN {floor} + 1 ELSE {floor} END", value.kind, value
            )
        return derived(self._dialect(name, value.sql), value.kind, value)

    def _double(self, value: Value) -> Value:
        _expect(NUMBERS | {Kind.BOOLEAN}, "a number", value)
        return derived(as_double(value), Kind.DOUBLE, value)

    def _bound(self, value: Value) -> Value:
        return Value(f"({value.sql} IS NOT NULL)", Kind.BOOLEAN)

    def _if(self, condition: Value, then: Value, otherwise: Value) -> Value:
        truth = self._truth(condition)
        if (kind := common_kind(then, otherwise)) is None:
            return UNBOUND
        sql = f"CASE WHEN {truth.sql} THEN {then.sql} WHEN NOT {truth.sql} THEN {otherwise.sql} END"
        return derived(sql, kind, truth, then, otherwise)

    def _coalesce(self, *values: Value) -> Value:
        if (kind := common_kind(*values)) is None:
            return UNBOUND
        sql = ", ".join(value.sql for value in values)
        return Value(f"COALESCE({sql})", kind, all(value.nullable for value in values))

    def _str(self, value: Value) -> Value:
        _expect({Kind.IRI, Kind.STRING, Kind.INTEGER}, "an IRI, a string or an integer", value)
        return derived(f"CAST({value.sql} AS {self._dialect('text type')})", Kind.STRING, value)

    def _concat(self, *values: Value) -> Value:
        _expect({Kind.STRING}, "a string", *values)
        return derived(reduce("({} || {})".format, (value.sql for value in values), "''"), Kind.STRING, *values)

    def _search(self, text: Value, part: Value, name: str) -> Value:
        _expect({Kind.STRING}, "a string", text, part)
        return derived(self._dialect(name, text.sql, part.sql), Kind.BOOLEAN, text, part)

    def _local_time(self, time: Value) -> Value:
        _expect(TIMES, "a time", time)
        return derived(time.sql, Kind.LOCAL_TIME, time)

    def _field(self, time: Value, name: str) -> Value:
        _expect(TIMES, "a time", time)
        clock = self._dialect(
            "local" if time.kind is Kind.LOCAL_TIME else "utc", time.sql, self._dialect.text(self._zone)
        )
        return derived(f"CAST({name}({clock}) AS BIGINT)", Kind.INTEGER, time)

    def _seconds(self, time: Value) -> Value:
        _expect(TIMES, "a time", time)
        return derived(f"({as_double(time)} / 1000000)", Kind.DOUBLE, time)

    def _same(self, left: Value, right: Value) -> Value:
        return derived(same_term(left, right, self._dialect), Kind.BOOLEAN, left, right)

    def _is_one_of(self, value: Value, kinds: frozenset[Kind] | set[Kind]) -> Value:
        return derived(f"CASE WHEN {value.sql} IS NOT NULL THEN {value.kind in kinds} END", Kind.BOOLEAN, value)

    def _length(self, text: Value) -> Value:
        _expect({Kind.STRING}, "a string", text)
        return derived(f"CAST(length({text.sql}) AS BIGINT)", Kind.INTEGER, text)

    def _latest(self, *values: Value) -> Value:
        """Both back ends' greatest() skips a NULL."""
        times = [value for value in values if value.kind]
        if len(times) < 2:
            return next(iter(times), UNBOUND)
        listed = ", ".join(dict.fromkeys(time.sql for time in times))
        return Value(f"greatest({listed}, {times[0].sql})", Kind.TIME, all(time.nullable for time in times))

    def _milliseconds(self, time: Value) -> Value:
        return derived(self._dialect("quotient", time.sql, 1000), Kind.INTEGER, time)


_TIME_FIELDS = {"YEAR": "year", "MONTH": "month", "DAY": "day", "HOURS": "hour", "MINUTES": "minute"}
_COMPARISONS = {"=", "!=", "<", "<=", ">", ">=", "IN"}
_SURVIVE_ERRORS = {"&&", "||", "IN", "BOUND", "IF", "COALESCE", "LATEST"}
_TAKE_CODES = {"=", "!=", "IN", "BOUND", "SAMETERM"}
_KIND_TESTS: dict[str, frozenset[Kind] | set[Kind]] = {
    "ISIRI": {Kind.IRI},
    "ISURI": {Kind.IRI},
    "ISBLANK": set(),
    "ISLITERAL": set(Kind) - {Kind.IRI},
    "ISNUMERIC": NUMBERS,
}
_FUNCTIONS: dict[str, Callable[..., Value]] = {
    "&&": partial(Expressions._connect, operator="AND"),
    "||": partial(Expressions._connect, operator="OR"),
    "!": Expressions._not,
    "=": Expressions._equal,
    "!=": Expressions._unequal,
    "IN": Expressions._in,
    "SAMETERM": Expressions._same,
    **{each: partial(Expressions._order, operator=each) for each in ("<", "<=", ">", ">=")},
    **{each: partial(Expressions._arithmetic, operator=each) for each in "+-*/"},
    "unary +": Expressions._plus,
    "unary -": Expressions._minus,
    "ABS": Expressions._abs,
    **{name: partial(Expressions._round, name=name) for name in ("CEIL", "FLOOR", "ROUND")},
    XSD.double.value: Expressions._double,
    "BOUND": Expressions._bound,
    "IF": Expressions._if,
    "COALESCE": Expressions._coalesce,
    **{name: partial(Expressions._is_one_of, kinds=kinds) for name, kinds in _KIND_TESTS.items()},
    "STR": Expressions._str,
    "STRLEN": Expressions._length,
    "CONCAT": Expressions._concat,
    **{name: partial(Expressions._search, name=name) for name in ("CONTAINS", "STRSTARTS", "STRENDS")},
    **{name: partial(Expressions._field, name=field) for name, field in _TIME_FIELDS.items()},
    WAVES.localTime.value: Expressions._local_time,
    WAVES.seconds.value: Expressions._seconds,
    "LATEST": Expressions._latest,
    "MILLISECONDS": Expressions._milliseconds,
}
