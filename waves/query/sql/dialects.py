"""What differs between the back ends. The shape of the SQL does not; scalar functions do, often without a word."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

from waves.rdf.terms import TIMES, Kind

_TYPES = {
    **dict.fromkeys((Kind.DECIMAL, Kind.DOUBLE, Kind.TOTAL), "DOUBLE"),
    **dict.fromkeys((Kind.INTEGER, *TIMES), "BIGINT"),
    Kind.BOOLEAN: "BOOLEAN",
    Kind.DATE: "DATE",
}
_PLAIN_TEXT = re.compile(r"[A-Za-z0-9 _.:/#%~-]*")


def column_name(name: str) -> str:
    """Spell a variable in lower-case ASCII, since SPARQL tells ?a from ?A and neither back end does."""
    return re.sub(r"[^a-z0-9_@]", lambda character: f"%{ord(character[0]):x}%", name)


@dataclass(frozen=True, eq=False)
class Dialect:
    quote: str
    forms: Mapping[str, str]
    sorts: bool
    """Whether it puts results in order. Spark would run the whole plan twice, once to sample it."""

    def __call__(self, form: str, *arguments: object) -> str:
        return self.forms[form].format(*arguments)

    def column(self, name: str) -> str:
        return self.quote + column_name(name) + self.quote

    def type_of(self, kind: Kind) -> str:
        return _TYPES.get(kind) or self("text type")

    def text(self, value: str) -> str:
        """Any text that might need escaping goes in as hexadecimal, so a user's literal never becomes SQL."""
        return f"'{value}'" if _PLAIN_TEXT.fullmatch(value) else self("from hex", value.encode().hex())


DUCKDB = Dialect(
    '"',
    {
        "text type": "VARCHAR",
        "from hex": "decode(unhex('{0}'))",
        "integer +": "TRY({0} + {1})",
        "integer -": "TRY({0} - {1})",
        "integer *": "TRY({0} * {1})",
        "integer sum": "TRY_CAST(SUM({0}) AS BIGINT)",
        "double /": "({0} / {1})",
        "utc": "make_timestamp({0})",
        "local": "timezone({1}, make_timestamptz({0}))",
        "CEIL": "ceil({0})",
        "FLOOR": "floor({0})",
        "CONTAINS": "contains({0}, {1})",
        "STRSTARTS": "starts_with({0}, {1})",
        "STRENDS": "ends_with({0}, {1})",
        "quotient": "({0} // {1})",
        "bound": "{0}",
        "series": "unnest(generate_series({0}, {1}, {2}))",
        "tuple": "row({0})",
        "join sorted": "string_agg({0}{1}, {2} ORDER BY {1})",
    },
    sorts=True,
)

SPARK = Dialect(
    "`",
    {
        "text type": "STRING",
        "from hex": "CAST(X'{0}' AS STRING)",
        "integer +": "try_add({0}, {1})",
        "integer -": "try_subtract({0}, {1})",
        "integer *": "try_multiply({0}, {1})",
        "integer sum": "try_sum({0})",
        # Spark refuses to divide by zero. pow(0, -1) is the infinity with that zero's sign, as IEEE 754 has it.
        "double /": "COALESCE(try_divide({0}, {1}), {0} * pow({1}, -1))",
        "utc": "timestamp_micros({0})",
        "local": "from_utc_timestamp(timestamp_micros({0}), {1})",
        # Spark's ceil and floor return a BIGINT, which loses NaN and what is too large for one.
        "CEIL": "CASE WHEN rint({0}) < {0} THEN rint({0}) + 1 ELSE rint({0}) END",
        "FLOOR": "CASE WHEN rint({0}) > {0} THEN rint({0}) - 1 ELSE rint({0}) END",
        "CONTAINS": "contains({0}, {1})",
        "STRSTARTS": "startswith({0}, {1})",
        "STRENDS": "endswith({0}, {1})",
        "quotient": "({0} div {1})",
        # Spark writes a number into the code that it generates, and an array beside it. With a step's bounds in an
        # array that it cannot fold, all steps share one class, which the JVM then compiles once.
        "bound": "array({0})[CAST({1} * 0 AS INT)]",
        "series": "explode(sequence({0}, {1}, {2}))",
        "tuple": "struct({0})",
        "join sorted": "array_join(array_sort(array_agg({0}{1})), {2})",
    },
    sorts=False,
)
