"""Writes a value that its format has typed as text that the reader takes in only one way."""

import pyarrow as pa
import pyarrow.compute as pc

EXACT = 2**53
"""A float holds every whole number below this."""


def text_of(value: object) -> str:
    match value:
        case str():
            # JSON can escape half of a pair of surrogates, which is not text.
            return value.strip().encode(errors="replace").decode()
        case None:
            return ""
        case float() if value != value:
            return ""
        case float() if value.is_integer() and abs(value) < 1e21:
            return f"{value:.0f}"
        case float() if repr(value)[-1].isdigit() and "e" not in repr(value):
            # With an exponent, 1.234 cannot be taken for a thousand and more.
            return f"{value!r}e0"
    return str(value).lower()


def without_nan(column: pa.Array) -> pa.Array:
    return pc.if_else(pc.is_nan(column), None, column) if column.type == pa.float64() else column
