"""From a window's solutions to a stream: RSTREAM gives them all, ISTREAM the new ones, DSTREAM those that have gone."""

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from waves.rdf.terms import Kind
from waves.rdf.vocabulary import XSD

EVALUATION = "@evaluation"
"""A result's first column: the number of its evaluation among those that were asked for."""

# A sum's last bits depend on the order of its terms, and would pass for a change.
_BITS = 40
_DOUBLE = rf'^"(?P<number>-?[0-9]+(?:\.[0-9]+)?)"\^\^{XSD.double}$'


def changes(rows: pa.Table, operator: str, evaluations: int) -> pa.Table:
    """Compare each evaluation with the one before it. The first is there only to be compared with."""
    numbers = rows[EVALUATION].to_numpy()
    marks = _identities(rows) * (evaluations + 1) + numbers
    if operator == "ISTREAM":
        return rows.filter((numbers > 0) & ~np.isin(marks - 1, marks))
    gone = (numbers < evaluations - 1) & ~np.isin(marks + 1, marks)
    return rows.set_column(0, EVALUATION, pa.array(numbers + 1)).filter(gone)


def _identities(rows: pa.Table) -> NDArray[np.int64]:
    """A number for each row, which equal solutions share."""
    identities = np.zeros(len(rows), np.int64)
    for column in rows.columns[1:]:
        values = column.combine_chunks()
        if pa.types.is_floating(values.type):
            values = _rounded(values)
        elif values.type == Kind.TERM.arrow:
            doubles = pc.struct_field(pc.extract_regex(values, _DOUBLE), "number").cast(pa.float64())
            values = pc.coalesce(_rounded(doubles).cast(values.type), values)
        codes = values.dictionary_encode(null_encoding="encode").indices.to_numpy()
        identities = np.unique(identities * len(rows) + codes, return_inverse=True)[1]
    return identities


def _rounded(values: pa.Array) -> pa.Array:
    fraction, exponent = np.frexp(values.to_numpy(zero_copy_only=False))
    rounded = np.ldexp(np.round(fraction * 2**_BITS), exponent - _BITS) + 0.0
    return pa.array(rounded, mask=values.is_null().to_numpy(zero_copy_only=False))
