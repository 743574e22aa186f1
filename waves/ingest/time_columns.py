"""Finds the columns that make up a sheet's time stamp."""

import re
from itertools import pairwise

from waves.ingest.headed import IN_SOURCES, Headed
from waves.ingest.headings import role_of, says_only, words_of
from waves.ingest.layout import TimePart
from waves.ingest.spellings import has_time_of_day, looks_like_date, looks_like_serial, looks_like_time_of_day
from waves.ingest.zones import offset_in

_STARTS, _ENDS = {"start", "debut", "from", "begin", "since"}, {"end", "fin", "to", "until"}
_OF_THE_READING = {
    "read",
    "reading",
    "releve",
    "measured",
    "measurement",
    "mesure",
    "observation",
    "observed",
    "source",
}
_OF_SOMETHING_ELSE = {"previous", "precedent", "precedente", "received", "reception", "export", "created", "inserted"}
_OF_SOMETHING_ELSE |= {"updated", "modified", "installed", "installation", "pose", "server", "upload", "sent"}
_RANGE = r"^(\d\d?[:h]\d\d)\s*[-–]\s*(\d\d?[:h]\d\d)$"


def take_time(columns: Headed, sensors: list[int], counts: bool) -> list[int]:
    """`sensors` are the columns of known sensors. If the sheet `counts` volumes, an interval is stamped at its end."""
    if parts := _date_parts(columns):
        return [*columns.take(parts), *_take_hours(columns)]
    named = [n for n in columns.free if role_of(columns.names[n]) == "time"]
    dates = columns.where(columns.free, looks_like_date, 0.3) or columns.where(named, looks_like_date, 0)
    dates = dates or columns.where(named, looks_like_serial) or named[:1]
    if not dates:
        raise columns.refusal(f"no column holds dates. Set time and time_format {IN_SOURCES}.")

    def rank(n: int) -> tuple[object, ...]:
        name, cells = columns.names[n], columns.cells(n)
        words = words_of(name)
        is_absolute = bool(offset_in(name) or (cells and re.search(r"(Z|[-+]\d\d:\d\d)$", cells[0])))
        return (
            not words & _OF_SOMETHING_ELSE,
            says_only("time", name) or bool(words & (_OF_THE_READING | (_ENDS if counts else _STARTS))),
            any(map(has_time_of_day, cells)),
            len(set(cells)) > 1,
            is_absolute,
        )

    date = max(dates, key=rank)
    for other in dates:
        if columns.cells(other) == columns.cells(date):
            continue
        if sensors and min(sensors) < max(date, other) < max(sensors):
            raise columns.refusal("the sensors have time columns of their own. Give each an entry of [[sources]].")
        if rank(other) == rank(date):
            names = " or ".join(f'"{columns.names[n]}"' for n in (date, other))
            raise columns.refusal(f"either {names} could be the time of the readings. Set time {IN_SOURCES}.")
    _check_year(columns, date)
    columns.take(dates)
    hours = _take_hours(columns, counts)
    return [date] if any(map(has_time_of_day, columns.cells(date))) else [date, *hours]


def time_parts(columns: Headed, time: list[int], counts: bool) -> list[TimePart]:
    """How to write each column so that together they make a stamp."""
    parts = [TimePart(time[0], r"[T ]0?0:00(:00(\.0+)?)?$" if time[1:] else "")]
    for n in time[1:]:
        words, cells = words_of(columns.names[n]), [row[n] for row in columns.header.body if row[n]]
        if words & {"month", "mois", "day", "jour"} and not words & {"time", "hour", "heure"}:
            parts.append(TimePart(n))
        elif words in ({"minute"}, {"min"}):
            parts.append(TimePart(n, r"^(\d)$", r"0\1"))
        elif all(re.fullmatch("[01]?[0-9]|2[0-4]", cell) for cell in cells):
            parts.append(TimePart(n, r"^(\d\d?)$", r"\1h"))
        elif _are_ranges(cells):
            # An interval that ends at 00:00 ends with its day.
            parts.append(TimePart(n, r"^.*[-–]\s*", "", midnight_ends=True) if counts else TimePart(n, _RANGE, r"\1"))
        else:
            parts.append(TimePart(n))
    return parts


def _date_parts(columns: Headed) -> list[int]:
    """Year, month and day, where each has a column."""
    found = [n for words in (("year", "annee"), ("month", "mois"), ("day", "jour")) for n in _headed(columns, words)]
    return found if len(found) == 3 and not columns.where(columns.free, looks_like_date) else []


def _headed(columns: Headed, words: tuple[str, ...]) -> list[int]:
    return [n for n in columns.free if words_of(columns.names[n]) in ({word} for word in words)]


def _take_hours(columns: Headed, counts: bool = False) -> list[int]:
    # A column headed "hour" is the hour even if its form is unknown. Left out, it would put the day at midnight.
    named = [n for n in columns.free if says_only("time", columns.names[n]) and columns.cells(n)]
    named = [n for n in named if any(re.search(r"\d", cell) for cell in columns.cells(n))]
    hours = columns.take(columns.where(columns.free, looks_like_time_of_day) or named)
    hours = (columns.with_word(_ENDS if counts else _STARTS, hours) or hours)[:1]
    if hours and all(map(str.isdigit, columns.cells(hours[0]))):
        hours += columns.take(_headed(columns, ("minute", "min"))[:1])
    halves = columns.where(columns.free, lambda cell: cell.upper() in ("AM", "PM"))
    return hours and [*hours, *columns.take(halves[:1])]


def _are_ranges(cells: list[str]) -> bool:
    """Otherwise the second hour of 08:00-05:00 is an offset."""
    found = [match for cell in cells if (match := re.match(_RANGE, cell))]
    return 2 * len(found) > len(cells) and any(one[2] == later[1] for one, later in pairwise(found))


def _check_year(columns: Headed, date: int) -> None:
    found = (re.match(r"(\d\d)[/.](\d\d)[/.](\d\d)\b", row[date]) for row in columns.header.body)
    dates = {match.groups() for match in found if match}
    if len({first for first, *_ in dates}) == 1 and len({last for *_, last in dates}) > 2:
        raise columns.refusal(
            f'the dates seem to have their year first. Set time_format, as in "%y/%m/%d", {IN_SOURCES}.'
        )
