"""The time zone that a heading or a title states."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo

from waves.errors import InputError
from waves.ingest.spellings import ZONE_MINUTES
from waves.site import Site

_OFFSET = re.compile(
    r"(?:(?<![A-Za-z])(?i:utc|gmt|tu)(?![a-z])|(?:UTC|(?<=[a-z])Utc)(?![a-z]))\s*(?:([-+−])\s*(1[0-4]|0?\d)(?::?([0-5]\d))?)?"
)
_IANA = re.compile(r"\b(Africa|America|Asia|Atlantic|Australia|Europe|Indian|Pacific|Etc)(/[\w+-]+)+")
_ABBREVIATION = re.compile(rf"(?:[(\[]|(?i:time|zone|heure)\W+)({'|'.join(ZONE_MINUTES).upper()}|CST)\b")


def offset_in(text: str) -> tzinfo | None:
    """As in "Time (UTC+01:00)"."""
    if (match := _OFFSET.search(text)) is None or not match[1]:
        return match and UTC
    return timezone((1 if match[1] == "+" else -1) * timedelta(hours=int(match[2]), minutes=int(match[3] or 0)))


def zone_in(text: str, site: Site, line: int) -> tzinfo | None:
    """An abbreviation, or Windows' "(UTC+01:00) Paris", may or may not change with the clocks."""
    own = site.calendar.zone
    seasons = [datetime(2024, month, 1, tzinfo=own) for month in (1, 7)]
    if named := _IANA.search(text):
        try:
            return ZoneInfo(named[0])
        except (KeyError, ValueError, OSError):
            stated = named[0]
    elif (fixed := offset_in(text)) and not re.search(r"\((UTC|GMT)[^)]*\)\s+(?!Coordinated|Temps)[A-Z]\w+", text):
        return fixed
    elif fixed:
        if fixed.utcoffset(None) == min(each.utcoffset() or timedelta() for each in seasons):
            return own
        stated = text
    elif short := _ABBREVIATION.search(text):
        if short[1] in (each.tzname() for each in seasons):
            return own
        stated = short[1]
    else:
        return None
    if site.is_draft:
        return None
    raise InputError(
        f'it is not clear which zone "{stated[:60]}" is. Set timezone for this file, under [[sources]].', line=line
    )
