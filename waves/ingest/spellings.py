"""The ways in which a date and time are written. The patterns are over shapes, in which every digit is a 9."""

import re
from functools import lru_cache

from waves.ingest.columns import NINES

_MONTH_NAMES = (
    "jan january janv janvier",
    "feb february fev fév fevr févr fevrier février",
    "mar march mars",
    "apr april avr avril",
    "may mai",
    "jun june juin",
    "jul july juil juill juillet",
    "aug august aou aoû aout août",
    "sep sept september septembre",
    "oct october octobre",
    "nov november novembre",
    "dec déc december decembre décembre",
)
MONTHS = {name: number for number, names in enumerate(_MONTH_NAMES, start=1) for name in names.split()}
ZONE_MINUTES = {"z": 0, "utc": 0, "gmt": 0, "tu": 0, "wet": 0, "west": 60, "bst": 60, "cet": 60, "cest": 120}
ZONE_MINUTES |= {"eet": 120, "eest": 180, "est": -300, "edt": -240, "cdt": -300, "mst": -420, "mdt": -360}
ZONE_MINUTES |= {"pst": -480, "pdt": -420, "aest": 600, "aedt": 660}

_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun|lun|mar|mer|jeu|ven|sam|dim)[a-z]{0,6}\.?,?\s+)?"
_NAME = rf"(?P<name>{'|'.join(MONTHS)})\.?"
_DAY = r"(?P<day>99?)(?:er|st|nd|rd|th)?"
_DATES = (
    r"(?P<year>9999)[-/. ](?P<month>99?)[-/. ](?P<day>99?)",
    # 24-01-15 has its year at either end.
    r"(?!99-99-99(?!9))(?P<first>99?)[-/.](?P<second>99?)[-/.](?P<year>9999|99)",
    rf"{_DAY}[-/.\s]*{_NAME}[-/,\s]*(?P<year>9999|99)",
    rf"{_NAME}[-/\s]*{_DAY}[-/,\s]+(?P<year>9999)",
    rf"(?P<year>9999)[-/\s]{_NAME}[-/\s]{_DAY}",
    r"(?P<year>9999)(?P<month>99)(?P<day>99)(?=[t\s_])",
    r"(?P<serial>99999)(?=\s)",
)
_ZONE = rf"\s*(?P<zone>{'|'.join(ZONE_MINUTES)})?\s*(?:(?P<sign>[-+])(?P<ahead>99?)(?::?(?P<ahead_minutes>99))?)?"
_SECONDS = r"(?P<seconds>99)(?:[.,](?P<fraction>9+))?"
_CLOCK = (
    rf"(?P<hour>99?)(?:(?:[:.]|\s?h\s?)(?P<minute>99)(?:[:.]{_SECONDS})?|\s?h|(?=\s*[ap]))\s*(?:(?P<half>[ap])\.?m\.?)?"
)
_TIMES = (
    rf"{_CLOCK}{_ZONE}(?:\[[\w/]+\])?",
    rf"(?P<hour>99)(?P<minute>99)(?:{_SECONDS})?{_ZONE}",
    r"(?P<part_of_day>9(?:[.,]9+)?)(?:e9)?",
)
_GAP = r"(?:t|[_:]|,?\s+(?:(?:à|at|-)\s+)?|,)"
_STAMPS = (
    r"/date\((?P<count>9{12,13})(?P<decimals>)(?:[-+]9999)?\)/",
    *(rf"{_WEEKDAY}{date}(?:{_GAP}{_TIMES[0]})?" for date in _DATES),
    *(rf"{date}[t_\s]{time}" for date in _DATES for time in _TIMES[1:]),
    *(rf"{_CLOCK}{_ZONE},?\s+{date}" for date in _DATES[:4]),
    rf"{_WEEKDAY}{_NAME}\s+{_DAY}\s{_CLOCK}{_ZONE}\s(?P<year>9999)",
)
_COUNT = re.compile(r"(?P<count>(?:9{5}|9{8,19})(?:[.,](?P<decimals>9+))?)(?:e9)?")
_LONGEST = 80

SERIAL_DAYS = 36_526, 61_729
"""Days since 1899-12-30, as spreadsheets count them: from 2000 to 2068."""


def shape_of(cell: str) -> str:
    return cell.lower().encode(errors="replace").translate(NINES).decode()


@lru_cache(maxsize=10_000)
def match_stamp(shape: str) -> re.Match[str] | None:
    """A number alone, which may be an epoch, a serial date or a date run together, is the group `count`."""
    if len(shape) > _LONGEST or shape.count("9") < 3:
        return None
    if re.fullmatch(r"-?9*[.,]?9*(e-?9+)?", shape):
        return _COUNT.fullmatch(shape)
    return next(filter(None, (re.fullmatch(pattern, shape) for pattern in _STAMPS)), None)


def looks_like_date(cell: str) -> bool:
    match = match_stamp(shape_of(cell))
    return bool(match and not {"count", "serial"} & match.re.groupindex.keys())


def looks_like_time_of_day(cell: str) -> bool:
    return bool(re.search("[:h]", cell.lower()) and re.fullmatch(_TIMES[0], shape_of(cell)))


def looks_like_serial(cell: str) -> bool:
    """An epoch, a spreadsheet's serial date, or a date run together. Only a heading tells it from a reading."""
    match = _COUNT.fullmatch(shape_of(cell))
    return bool(match and (float(cell.replace(",", ".")) > 2e7 or SERIAL_DAYS[0] <= int(cell[:5]) <= SERIAL_DAYS[1]))


def has_time_of_day(cell: str) -> bool:
    """Spreadsheets write a date alone as its midnight, which therefore does not count."""
    if (match := match_stamp(shape_of(cell))) is None:
        return False
    parts = match.groupdict()
    if parts.get("count"):
        return len(parts["count"]) not in (5, 8) or bool(parts["decimals"])
    return any(cell[slice(*match.span(name))].strip("0") for name in ("hour", "minute") if parts.get(name))
