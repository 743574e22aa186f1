"""Finds a sheet's header, and what each column holds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import takewhile

from waves.errors import InputError
from waves.ingest.sheet import Row
from waves.ingest.times import has_time_of_day, looks_like_date, looks_like_serial, looks_like_time_of_day
from waves.site import Site
from waves.site.model import tag_key
from waves.site.tags import match_tag, split_unit
from waves.site.units import is_unit

_WORDS = {
    "time": "time timestamp datetime date ts epoch horodatage horodate heure jour",
    "sensor": "sensor tag tagname meter id name point dma capteur compteur mnemonique variable nom",
    "value": "value reading valeur mesure measurement flow debit pressure pression level niveau index volume",
    "unit": "unit units uom unite",
    "quality": "quality flag validity status qualite validite statut etat methode",
}
# A heading of several words takes the first of these roles that it names: "Flow validity" is a quality.
_ROLES = ("quality", "unit", "time", "value", "sensor")
_NUMBER = re.compile(r"[-+−]?[\d.,][\d.,\s']*([eE][-+]?\d+)?")


@dataclass(frozen=True)
class Layout:
    """Columns are given by position. `values` has each column of readings with its tag and unit.

    A wide sheet has many, and names sensors in its header. A long one has one, and names them in the `sensor` column.
    """

    header: Row
    last_header_line: int
    width: int
    date: int
    time_of_day: int | None
    utc: bool
    values: dict[int, tuple[str, str]]
    sensor: int | None = None
    unit: int | None = None
    quality: int | None = None


def detect_layout(head: list[Row], site: Site) -> Layout:
    header = _header(head, site)
    body = [row for row in head if row.line > header.line]
    units = body.pop(0) if body and _is_units_row(body[0]) else Row(header.line, [])
    width = max(len(header.cells), 2)
    known = [n for n in range(width) if match_tag(site, header[n])]
    roles = {n: _role(header[n]) for n in range(width) if n not in known}

    def named(role: str) -> list[int]:
        return [n for n, each in roles.items() if each == role]

    date = _most(roles, body, looks_like_date)
    if date is None:
        date = _most(named("time"), body, looks_like_serial)
    if date is None and not named("time"):
        raise InputError(
            "no column holds dates. Export them as 2024-01-15 08:00 or 15/01/2024 08:00.", line=header.line
        )
    date = named("time")[0] if date is None else date
    hours = _most(roles, body, looks_like_time_of_day) if not any(has_time_of_day(row[date]) for row in body) else None
    utc = any(re.search(r"(?<![a-z])(utc|gmt)(?![a-z]|\s*[-+])", header[n], re.I) for n in (date, hours or date))
    shared = header, units.line, width, date, hours, utc
    others = [n for n in range(width) if n not in (date, hours) and header[n]]

    sensor = None if known else _most(others, body, lambda cell: bool(cell and match_tag(site, cell)))
    if not known and (sensor is None or (named("sensor") and roles[sensor] == "value")):
        sensor = next((n for n in named("sensor") if named("value") or len(others) == 2), None)
    quality = next(iter(named("quality")), None)
    if sensor is None:
        columns = [n for n in others if roles.get(n) not in ("quality", "time", "unit") or len(others) == 1]
        _refuse_repeats([header[n] for n in columns], header.line)
        values = {n: (header[n], _unit(units[n])) for n in columns}
        return Layout(*shared, values, quality=quality if len(columns) == 1 and quality not in columns else None)

    rest = [n for n in others if n != sensor and roles[n] not in ("quality", "time", "unit")]
    numeric = [n for n in rest if any(_NUMBER.fullmatch(row[n]) for row in body)] or rest
    candidates = [n for n in numeric if roles[n] == "value"] or numeric
    if len(candidates) != 1:
        among = " or ".join(f'"{header[n]}"' for n in candidates) or "none of the columns"
        raise InputError(
            f'the readings could be in {among}. Deliver one column of them, headed "value".', line=header.line
        )
    value = candidates[0]
    unit = _unit(units[value]) or split_unit(header[value])[1]
    return Layout(*shared, {value: ("", unit)}, sensor, next(iter(named("unit")), None), quality)


def _header(head: list[Row], site: Site) -> Row:
    """Of the rows above the first reading, the lowest of those that name the most columns."""

    def names(row: Row) -> tuple[int, bool, int]:
        known = sum(bool(cell and (_role(cell) or match_tag(site, cell))) for cell in row.cells)
        return known, not _is_units_row(row), row.line

    above = takewhile(lambda row: not _is_reading(row), head)
    candidates = [row for row in above if len(row.cells) > 1 and not any(map(looks_like_date, row.cells))]
    # A meter may be named by a number as long as an epoch, but then the header has a word for the time.
    candidates = [row for row in candidates if not any(map(looks_like_serial, row.cells)) or any(map(_role, row.cells))]
    if not candidates:
        cause = "no header names a time column and the sensors. Add one such as time,F1,F2 or sensor,time,value."
        raise InputError(cause, line=head[0].line if head else 1)
    best = max(candidates, key=names)
    return best if names(best)[0] or any(map(_is_reading, head)) else candidates[0]


def _is_reading(row: Row) -> bool:
    numbers = (cell for cell in row.cells if _NUMBER.fullmatch(cell) and not looks_like_date(cell))
    return any(map(looks_like_date, row.cells)) and any(numbers)


def _role(heading: str) -> str | None:
    plain = unicodedata.normalize("NFKD", heading).encode("ascii", "ignore").decode()
    words = set(re.findall(r"[a-z]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", plain).lower()))
    return next((role for role in _ROLES if words.intersection(_WORDS[role].split())), None)


def _unit(cell: str) -> str:
    return cell.strip("()[] ") if is_unit(cell.strip("()[] ")) else ""


def _is_units_row(row: Row) -> bool:
    """Units and nothing else, but for what stands under the date and the hour."""
    units = sum(bool(_unit(cell)) for cell in row.cells if cell and not _NUMBER.fullmatch(cell))
    data = any(looks_like_date(cell) or _NUMBER.fullmatch(cell) for cell in row.cells)
    return not data and units > 0 and 2 * units >= sum(map(bool, row.cells[1:]))


def _most(columns: Iterable[int], body: list[Row], test: Callable[[str], bool]) -> int | None:
    """The column in which most cells pass a test, if any does."""
    counts = {n: sum(test(row[n]) for row in body[:50]) for n in columns}
    return max(counts, key=counts.__getitem__) if any(counts.values()) else None


def _refuse_repeats(headings: list[str], line: int) -> None:
    counts = Counter(map(tag_key, headings))
    for heading in headings:
        if counts[tag_key(heading)] > 1:
            raise InputError(f'two columns are headed "{heading}". Rename or remove one.', line=line)
    if not headings:
        raise InputError("the header names no sensor. Add a column of readings.", line=line)
