"""A query's answers as a table for the adapter: a row for each solution, or for each window of an ASK."""

from collections.abc import Iterable
from itertools import chain
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa

from waves.adapter import plain_column
from waves.errors import InputError
from waves.query.algebra import Query
from waves.query.printing import Answers
from waves.rdf.identifiers import Identifiers
from waves.rdf.terms import Kind
from waves.timeline import TIMESTAMP


def answer_rows(
    query: Query, answers: Iterable[Answers], ids: Identifiers | None, zone: ZoneInfo
) -> pa.RecordBatchReader:
    """CONSTRUCT gives the variables of its template."""

    def batch(part: Answers) -> pa.RecordBatch:
        numbers = np.arange(len(part.windows)) if query.form == "ASK" else part.numbers
        bounds = {
            "window_start": [window.start for window in part.windows],
            "window_end": [window.end for window in part.windows],
        }
        columns = [(name, pa.array(at, TIMESTAMP).take(numbers), Kind.TIME) for name, at in bounds.items()]
        columns = columns if query.windows else []
        if query.form == "ASK":
            columns += [("boolean", pa.array(np.isin(numbers, part.numbers)), Kind.BOOLEAN)]
        else:
            columns += [(name, part.rows[name].combine_chunks(), kind) for name, kind in part.kinds.items()]
        if not columns:
            raise InputError("the query gives no variable, so its table would have no column. Remove --format.")
        plain = [plain_column(values, kind, ids, zone) for _, values, kind in columns]
        return pa.record_batch(plain, [name for name, _, _ in columns])

    answers = iter(answers)
    first = next(answers, None) or _no_answers(query)
    nothing = Answers([], first.numbers[:0], first.rows[:0], first.kinds)
    parts = (part for each in chain([first], answers) for part in each.parts())
    return pa.RecordBatchReader.from_batches(batch(nothing).schema, map(batch, parts))


def _no_answers(query: Query) -> Answers:
    kinds = {variable.name: Kind.TERM for variable in query.variables}
    return Answers([], np.zeros(0, np.int64), pa.schema(dict.fromkeys(kinds, Kind.TERM.arrow)).empty_table(), kinds)
