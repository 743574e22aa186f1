"""A table's schema and statistics. Numbers and dates are read as those of exports are."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.catalog.parsing.tables import Table
from waves.catalog.preview import ColumnSummary, TableSummary
from waves.errors import InputError
from waves.ingest.columns import Coded
from waves.ingest.numbers import Numbers, decimal_marks, read_numbers
from waves.ingest.spellings import looks_like_date
from waves.ingest.times import parse_stamps
from waves.timeline import DAY

MOST_CELLS = 10_000_000
_SHOWN_ROWS, _SHOWN_VALUES, _SHOWN_CHARACTERS = 5, 3, 80
# A column keeps its type in spite of a few cells such as "unknown".
_TYPED_SHARE = 0.9
_TRUTHS = pa.array(["true", "false", "vrai", "faux"])


def summarise(table: Table) -> tuple[TableSummary, pa.Table]:
    """With the rows that it is of, which are the first ones of a very large table."""
    rows, has_more = table.head(MOST_CELLS)
    columns = [_column(name, rows[name].combine_chunks(), table.decimal_mark) for name in table.columns]
    first = [[(cell or "")[:_SHOWN_CHARACTERS] for cell in row.values()] for row in rows[:_SHOWN_ROWS].to_pylist()]
    summary = TableSummary(
        name=table.name, rows=len(rows), has_more=has_more, bad_rows=len(table.misshapen), columns=columns, first=first
    )
    return summary, rows


def numbers_in(cells: pa.Array, usual_mark: str) -> Numbers | None:
    """None if the decimal mark is in doubt, since that is a factor of a thousand."""
    lines = np.arange(len(cells))
    try:
        (mark,) = decimal_marks([read_numbers(cells, lines, usual_mark).marks], [True], usual_mark)
    except InputError:
        return None
    return read_numbers(cells, lines, mark)


def _column(name: str, cells: pa.Array, usual_mark: str) -> ColumnSummary:
    present = cells.drop_null()
    counts = pc.value_counts(present)
    distinct = counts.field("values")
    column = ColumnSummary(name=name, type="empty", missing=cells.null_count, distinct=len(distinct))
    if not len(present):
        return column
    commonest = distinct.take(pc.array_sort_indices(counts.field("counts"), order="descending")[:_SHOWN_VALUES])
    text = {"type": "text", "common": [each[:_SHOWN_CHARACTERS] for each in commonest.to_pylist()]}
    return column.model_copy(update=next(_typings(present, distinct, cells.null_count, usual_mark), text))


def _typings(present: pa.Array, distinct: pa.Array, missing: int, usual_mark: str) -> Iterator[dict[str, object]]:
    """The types that fit, with their figures, the best first."""
    if pc.all(pc.is_in(pc.utf8_lower(distinct), _TRUTHS)).as_py():
        yield {"type": "boolean"}
    some = distinct[:200].to_pylist()
    if sum(map(looks_like_date, some)) >= _TYPED_SHARE * len(some):
        yield _period(distinct)
    # A code with a leading zero, or a number too long for a float, names something and measures nothing.
    is_code = pc.any(pc.match_substring_regex(distinct, r"^0\d+$|^\d{16,}$")).as_py()
    has_digits = sum(any(map(str.isdigit, each)) and len(each) < 40 for each in some) >= len(some) / 2
    if has_digits and not is_code and (numbers := numbers_in(present, usual_mark)) is not None:
        known = numbers.values[np.isfinite(numbers.values)]
        if len(known) and len(known) >= _TYPED_SHARE * (len(known) + numbers.bad.sum()):
            whole = bool((known == known.round()).all())
            least, most = (int(each) if whole else float(each) for each in (known.min(), known.max()))
            figures = {"least": least, "greatest": most, "mean": float(f"{known.mean():.6g}")}
            blank = len(present) - len(known) - int(numbers.bad.sum())
            yield {"type": "integer" if whole else "number", "missing": missing + blank, **figures}


def _period(stamps: pa.Array) -> dict[str, object]:
    """As the wall clock gives them. Dates that could have either their day or their month first have no range."""
    column, lines = Coded.of(stamps), np.arange(len(stamps))
    try:
        order, _ = parse_stamps(column, lines, "dmy")[2].date_order(None)
    except InputError:
        return {"type": "time" if pc.any(pc.match_substring(stamps, ":")).as_py() else "date"}
    times = parse_stamps(column, lines, order)[0].astype("datetime64[us]")
    times = times[~np.isnat(times)]
    is_daily = not (times.astype(np.int64) % DAY).any()
    ends = np.datetime_as_string([times.min(), times.max()], "D" if is_daily else "s").tolist() if len(times) else []
    return {"type": "date" if is_daily else "time", **dict(zip(("least", "greatest"), ends, strict=False))}
