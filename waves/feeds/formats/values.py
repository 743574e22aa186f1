"""Numbers and text out of values that may be anything. What makes no sense is absent, not an error."""

import re
from collections.abc import Sequence
from datetime import UTC, date, tzinfo

from waves.feeds.formats.dates import parse_date
from waves.timeline import MILLISECOND, SECOND, Instant


def text_of(value: object) -> str:
    match value:
        case None | dict() | list():
            return ""
        case bool():
            return str(value).lower()
        case float() if value.is_integer():
            return str(int(value))
        case bytes() | memoryview():
            return bytes(value).hex()
        case date():
            return value.isoformat()
    return str(value)


def listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def whole_number(value: object) -> int | None:
    return int(text) if re.fullmatch(r"[0-9]{1,15}", text := text_of(value).strip()) else None


def instant_of(value: object, language: str | None = None, zone: tzinfo = UTC) -> Instant | None:
    """A date, or the seconds or milliseconds since 1970."""
    if re.fullmatch(r"([0-9]{9,10}|[0-9]{12,13})(\.[0-9]+)?", text := text_of(value).strip()):
        return round(float(text) * (SECOND if float(text) < 1e10 else MILLISECOND))
    return parse_date(text, language, zone)


def point_of(latitudes: Sequence[str], longitudes: Sequence[str]) -> tuple[float, float] | None:
    """The middle of the box around them."""
    try:
        north, east = ([float(each.replace(",", ".")) for each in axis] for axis in (latitudes, longitudes))
        latitude, longitude = (min(north) + max(north)) / 2, (min(east) + max(east)) / 2
    except ValueError:
        return None
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 else None
