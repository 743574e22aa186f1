"""Spells a column's values as text, the same in every format. A null stays null."""

import re
from collections.abc import Callable, Mapping
from datetime import datetime, timedelta, timezone
from zoneinfo import ZoneInfo

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from waves.rdf.terms import concatenate
from waves.timeline import TIMESTAMP

TEXT = pa.large_string()


def is_number(values: pa.Array) -> bool:
    return any(test(values.type) for test in (pa.types.is_integer, pa.types.is_floating, pa.types.is_decimal))


def is_text(values: pa.Array) -> bool:
    return bool(pa.types.is_string(values.type) or pa.types.is_large_string(values.type))


def by_type(values: pa.Array, spell: Callable[[pa.Array], pa.Array]) -> pa.Array:
    """Spell each cell of a column of mixed types as its own type asks."""
    if not pa.types.is_union(values.type):
        return spell(values)
    return pc.choose(type_codes(values), *(spell(values.field(n)) for n in range(values.type.num_fields)))


def type_codes(union: pa.Array) -> pa.Array:
    # pyarrow's own property ignores the offset of a slice.
    return pa.Array.from_buffers(pa.int8(), len(union), [None, union.buffers()[1]], offset=union.offset)


def texts(values: pa.Array, zone: ZoneInfo) -> pa.Array:
    """As XML Schema spells them, with NaN, INF and -INF."""
    if pa.types.is_timestamp(values.type):
        return _times(values, zone)
    spelt = values.cast(TEXT)
    if not pa.types.is_floating(values.type):
        return spelt
    # Without its point, a column of whole values would be read back as integers.
    spelt = pc.if_else(pc.ascii_is_decimal(pc.ascii_ltrim(spelt, "-")), concatenate(spelt, ".0"), spelt)
    return pc.if_else(pc.is_finite(values), spelt, pc.if_else(pc.is_nan(values), "NaN", pc.ascii_upper(spelt)))


def escaped(spelt: pa.Array, escapes: Mapping[str, str]) -> pa.Array:
    """Replace each character in turn, so the one that begins an escape must come first."""
    if pc.any(pc.match_substring_regex(spelt, f"[{re.escape(''.join(escapes))}]")).as_py():
        for character, escape in escapes.items():
            spelt = pc.replace_substring(spelt, character, escape)
    return spelt


def joined(lines: pa.Array) -> bytes:
    """End to end, in UTF-8."""
    whole = pc.binary_join(pa.LargeListArray.from_arrays([0, len(lines)], lines), pa.scalar("", TEXT))
    return bytes(whole[0].as_buffer())


def _times(values: pa.Array, zone: ZoneInfo) -> pa.Array:
    distinct = values.cast(TIMESTAMP, safe=False).dictionary_encode()
    utc = distinct.dictionary.to_numpy()
    # Arrow's own rules for zones are the system's, and stop changing the clocks in 2037.
    local = pd.DatetimeIndex(utc, tz="UTC").tz_convert(zone).tz_localize(None).to_numpy()
    offsets = pa.array(local - utc).dictionary_encode()
    suffixes = pa.array(map(_offset, offsets.dictionary.to_pylist()), TEXT).take(offsets.indices)
    clocks = pc.replace_substring(pc.replace_substring(pa.array(local).cast(TEXT), " ", "T"), ".000000", "")
    return concatenate(clocks, suffixes).take(distinct.indices)


def _offset(length: timedelta) -> str:
    return datetime(2000, 1, 1, tzinfo=timezone(length)).isoformat().removeprefix("2000-01-01T00:00:00")
