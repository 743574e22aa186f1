"""Reads messages' times. The instant of arrival stands in for a missing one, and settles the repeated hour."""

import re
from collections import defaultdict
from datetime import tzinfo
from decimal import Decimal
from functools import lru_cache
from zoneinfo import ZoneInfo

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from streaming.messages.vocabulary import quoted
from waves.arrays import Integers
from waves.ingest.columns import Coded
from waves.ingest.times import read_stamps
from waves.ingest.zones import offset_in
from waves.site import Site
from waves.timeline import FIRST_DAY, LAST_DAY, MILLISECOND, MINUTE, TIMESTAMP, spell_duration

FURTHEST_AHEAD = 5 * MINUTE
# The first four are in the order of `Stamps.problems`.
_CAUSES = (
    "",
    "is not a date and time. Write it as 2024-01-15T03:00:00Z.",
    "does not exist, since the clocks skip it. Add its offset, or check timezone in site.toml.",
    f"is not between {FIRST_DAY} and {LAST_DAY}. Check the logger's clock.",
    'could have its day or its month first. Set date_order = "dmy" or "mdy" in site.toml.',
    'has a time zone that is not known. Write it as "Europe/Paris" or "+01:00".',
    f"is more than {spell_duration(FURTHEST_AHEAD)} after the message arrived. Check the logger's clock and zone.",
)
_UNREAD, _OUTSIDE, _EITHER_ORDER, _NO_ZONE, _AHEAD = 1, 3, 4, 5, 6
_UTC = r"^20[1-5]\d-\d\d-\d\dT\d\d:\d\d:[0-5]\d(\.\d+)?(Z|\+00:00)$"
_EXPONENT = r"^[0-9]\.[0-9]+[eE]\+?[01]?[0-9]$"


def read_times(site: Site, cells: pa.RecordBatch, arrived: Integers) -> tuple[Integers, dict[int, str]]:
    """Each row's instant, and the causes for the rows that have none."""
    texts, zones = cells["time"], Coded.of(cells["zone"])
    early, late = np.tile(arrived // MILLISECOND * MILLISECOND, (2, 1))
    whole = site.calendar.span(FIRST_DAY, LAST_DAY)
    problem = np.where((early < whole.start) | (early >= whole.end), _OUTSIDE, 0)
    stated = np.asarray(pc.binary_length(texts)) > 0
    for code, name in enumerate(zones.texts.to_pylist()):
        rows = np.flatnonzero(stated & (zones.codes == code))
        if (zone := _zone(name) if name else site.calendar.zone) is None:
            problem[rows] = _NO_ZONE
        elif len(rows):
            stamps = Coded.of(texts if len(rows) == len(texts) else texts.take(rows))
            early[rows], late[rows], problem[rows] = (each[stamps.codes] for each in _read(site, stamps.texts, zone))
    times = np.where(late <= arrived + FURTHEST_AHEAD, late, early)
    if len(twice := np.flatnonzero((early < late) & (problem == 0))):
        first = _first_pass(cells, twice, early)
        times[first] = early[first]
    problem[(problem == 0) & (times > arrived + FURTHEST_AHEAD)] = _AHEAD
    faulty = np.flatnonzero(problem).tolist()
    return times, {row: f"{quoted(texts[row].as_py())} {_CAUSES[problem[row]]}" for row in faulty}


def _read(site: Site, texts: pa.Array, zone: tzinfo) -> tuple[Integers, Integers, Integers]:
    if (utc := _in_utc(texts)) is not None:
        return utc, utc, np.zeros(len(utc), np.int64)
    # Java writes an epoch as 1.7052876E9.
    if pc.match_substring(texts, ".").true_count and pc.match_substring_regex(texts, _EXPONENT).true_count:
        texts = pa.array([f"{Decimal(each):f}" if re.match(_EXPONENT, each) else each for each in texts.to_pylist()])
    places, setting = np.arange(len(texts)), site.settings.date_order
    usual = read_stamps(Coded(texts, places), places, zone, site.calendar, setting or "dmy", None)
    if not (usual.orders.open_stamp or usual.orders.day_first or usual.orders.month_first):
        return usual.early, usual.late, usual.problem.astype(np.int64)
    other = read_stamps(Coded(texts, places), places, zone, site.calendar, "dmy" if setting == "mdy" else "mdy", None)
    swapped = usual.problem == _UNREAD
    problem = np.where(swapped, other.problem, usual.problem).astype(np.int64)
    if not setting:
        problem[~swapped & (other.problem != _UNREAD) & (usual.early != other.early)] = _EITHER_ORDER
    return np.where(swapped, other.early, usual.early), np.where(swapped, other.late, usual.late), problem


def _in_utc(texts: pa.Array) -> Integers | None:
    """A short cut to the same instants, if all are in the commonest spelling. It halves the cost of a small batch."""
    if pc.match_substring_regex(texts, _UTC).false_count:
        return None
    try:
        return np.asarray(texts.cast(TIMESTAMP).cast(pa.int64()), np.int64) // MILLISECOND * MILLISECOND
    except pa.ArrowInvalid:
        return None


def _first_pass(cells: pa.RecordBatch, rows: Integers, early: Integers) -> list[int]:
    """Where one message goes through the repeated hour twice, the rows before its clock steps back."""
    series = defaultdict(list)
    for row, *owner in zip(rows, *(cells[name].take(rows).to_pylist() for name in ("message", "tag")), strict=True):
        series[tuple(owner)].append(row)
    found = []
    for own in series.values():
        if len(set(early[own])) < len(own) and len(back := np.flatnonzero(np.diff(early[own]) <= 0)) == 1:
            found += own[: back[0] + 1]
    return found


@lru_cache(256)
def _zone(name: str) -> tzinfo | None:
    if re.fullmatch(r"(?i)z|(utc|gmt)?([-+](0?\d|1[0-4])(:?[0-5]\d)?)?", name):
        return offset_in("UTC" + name.upper().lstrip("ZUTCGM"))
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        return None
