"""Reads what stands between a window's square brackets, in each language's spelling."""

import re
from typing import NamedTuple

from waves.errors import InputError
from waves.query.algebra import Measure
from waves.query.syntax.limits import MAX_COUNT, MAX_RATIO
from waves.timeline import DAY, MILLISECOND, parse_duration

_LONGEST = 36_500 * DAY
EVERY_EVENT = 2**40
NOW = MILLISECOND
"""The range and step of CQELS's [NOW]."""

_COUNTED = "triples|elements|events|items?|count|rows"
_EXTENT = re.compile(
    rf"""(?: (?:range\ )? (?P<counted>{_COUNTED})\ (?P<count>\d+) | range\ (?P<amount>\d+)\ (?P<unit>{_COUNTED})
           | range\ (?P<range>.+?) | from\ now\ ?-\ ?(?P<since>.+?)(?:\ to\ now)? )
         (?: \ ?,?\ (?:step|slide)\ (?P<step>.+) | \ (?P<tumbling>tumbling) )?""",
    re.X | re.I,
)


class Extent(NamedTuple):
    range: int
    step: int
    range_in: Measure = "time"
    step_in: Measure = "time"


def read_extent(text: str, every: int | None = None, eager: bool = False) -> Extent:
    """Without a step, a window takes the one that the query is COMPUTED EVERY, or else it tumbles.

    CQELS's count windows are `eager`: they move on with each event.
    """
    words = " ".join(re.sub("#.*", "", text).strip("[]").replace(",", ", ").split())
    if words.upper() == "NOW":
        return Extent(NOW, NOW)
    if words.upper() == "ALL":
        return Extent(EVERY_EVENT, every or 1, "events", "time" if every else "events")
    match = _EXTENT.fullmatch(words)
    if match is None or re.search(r"\b(to now ?-|report|tick|start)", words, re.I):
        raise InputError(f"[{words}] is not a window. Write [RANGE PT1H STEP PT15M], or [ELEMENTS 100 STEP 10].")
    step, every = match["step"], None if match["tumbling"] else every

    if length := match["range"] or match["since"]:
        extent = Extent(parse_duration(length), parse_duration(step) if step else every or parse_duration(length))
        if max(extent.range, extent.step) > _LONGEST:
            raise InputError("a window cannot be longer than a hundred years.")
        if extent.range > MAX_RATIO * extent.step:
            raise InputError(f"RANGE is more than {MAX_RATIO:,} times STEP. Lengthen STEP.")
        return extent

    count = _count(match["count"] or match["amount"])
    measure: Measure = "triples" if (match["counted"] or match["unit"]).lower() == "triples" else "events"
    if counted := step and re.fullmatch(rf"(?:(?:{_COUNTED}) )?(\d+)(?: (?:{_COUNTED}))?", step, re.I):
        extent = Extent(count, _count(counted[1]), measure, measure)
    elif step or every:
        return Extent(count, min(parse_duration(step) if step else every or 0, _LONGEST), measure)
    else:
        extent = Extent(count, 1 if eager and not match["tumbling"] else count, measure, measure)
    if extent.range > MAX_RATIO * extent.step:
        raise InputError(f"the window is more than {MAX_RATIO:,} times its STEP. Lengthen STEP.")
    return extent


def _count(digits: str) -> int:
    if not 0 < int(digits[:12]) <= MAX_COUNT:
        raise InputError(f"a window counts from 1 to {MAX_COUNT:,}.")
    return int(digits)
