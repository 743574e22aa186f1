"""Reads time stamps. Each distinct one is parsed once, however many sensors share it."""

import re
from dataclasses import dataclass
from datetime import tzinfo
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.compute as pc
from numpy.typing import NDArray

from waves.arrays import Integers
from waves.errors import InputError
from waves.ingest.columns import Coded, Shaped
from waves.ingest.spellings import MONTHS, SERIAL_DAYS, ZONE_MINUTES, match_stamp
from waves.timeline import DAY, FIRST_DAY, HOUR, LAST_DAY, MILLISECOND, MINUTE, SECOND, Calendar

_NONE = np.iinfo(np.int64).min
_SERIAL_1970 = 25_569


@dataclass(frozen=True)
class Orders:
    """What stamps show of the way they are written."""

    day_first: frozenset[int] = frozenset()
    month_first: frozenset[int] = frozenset()
    """Some of the stamps that can only be read so, each by a hash."""
    open_stamp: tuple[int, str] | None = None
    """The line and text of the first that could have its day or its month first."""
    offsets_behind: frozenset[int] = frozenset()
    first_behind: tuple[int, str] | None = None
    either_way: tuple[int, str] | None = None
    """The first that has its year first, and would still be a date with its day and month swapped."""
    one_way: bool = False
    """Whether any with its year first would not."""

    def __add__(self, later: "Orders") -> "Orders":
        return Orders(
            _some(self.day_first | later.day_first),
            _some(self.month_first | later.month_first),
            self.open_stamp or later.open_stamp,
            self.offsets_behind | later.offsets_behind,
            self.first_behind or later.first_behind,
            self.either_way or later.either_way,
            self.one_way or later.one_way,
        )

    def check_not_swapped(self) -> None:
        """A spreadsheet of the other order takes 03/01 for a date, wrongly, and leaves 13/01 as text."""
        if self.either_way and (self.day_first or self.month_first) and not (self.one_way or self.open_stamp):
            line, stamp = self.either_way
            cause = f'some dates are text, so the spreadsheet may have swapped day and month in "{stamp}".'
            raise InputError(f"{cause} Deliver the file that it was made from.", line=line)

    def date_order(self, setting: str | None, refuse: bool = True) -> tuple[str, bool]:
        """The order of day and month, and whether the setting decided it. A file's own dates overrule the setting."""
        # No zone has three offsets in a year. The second hour of "08:00-09:00" does.
        if refuse and self.first_behind and len(self.offsets_behind) > 2:
            line, stamp = self.first_behind
            raise InputError(f'"{stamp}" seems to be a range of hours. Give one time for each reading.', line=line)
        lead = len(self.day_first) - len(self.month_first)
        # One odd date among many is a typing mistake, not evidence.
        if setting and self.open_stamp and abs(lead) <= 1:
            return setting, True
        if lead or not self.open_stamp or not refuse:
            return "dmy" if lead >= 0 else "mdy", False
        line, stamp = self.open_stamp
        cause = f'"{stamp}" could have its day or its month first. Set date_order = "dmy" or "mdy" in site.toml.'
        raise InputError(cause, line=line)


def _some(hashes: frozenset[int], most: int = 1000) -> frozenset[int]:
    return hashes if len(hashes) <= most else frozenset(sorted(hashes)[:most])


@dataclass(frozen=True)
class Stamps:
    """For each distinct stamp: the two instants that it can mean, which differ only when the clocks go back."""

    early: Integers
    late: Integers
    problem: NDArray[Any]
    """Its place in `problems`, whose first is none."""
    problems: tuple[str, ...]
    orders: Orders


def read_stamps(
    column: Coded, lines: Integers, written_in: tzinfo, calendar: Calendar, date_order: str, time_format: str | None
) -> Stamps:
    if time_format:
        # strptime knows no 24:00.
        texts = pc.replace_substring_regex(column.texts, r"([\sT])24([:h]00)", r"\100\2")
        parsed = pd.to_datetime(texts.to_pandas(), format=time_format, errors="coerce", utc=True)
        wall_clock, orders = pd.DatetimeIndex(parsed).as_unit("ms").as_unit("us").asi8, Orders()
        if "%H" in time_format:
            wall_clock = _sum(wall_clock, DAY * np.asarray(pc.not_equal(texts, column.texts)))
        offset = np.full(len(wall_clock), 0 if "%z" in time_format.lower() else _NONE)
        remedy = f'It does not fit time_format = "{time_format}".'
    else:
        wall_clock, offset, orders = parse_stamps(column, lines, date_order)
        remedy = "Write it as 2024-01-15 08:00, or set time_format for this file under [[sources]]."

    whole = calendar.span(FIRST_DAY, LAST_DAY)
    unread = wall_clock == _NONE
    near = np.clip(wall_clock, whole.start - 2 * DAY, whole.end + 2 * DAY)
    early_offset, late_offset = _offsets(near, written_in) if (offset == _NONE).any() else (offset, offset)
    early_offset, late_offset = (np.where(offset == _NONE, each, offset) for each in (early_offset, late_offset))
    early, late = near - early_offset, near - late_offset
    problems = {
        f"is not a date and time. {remedy}": unread,
        f"does not exist in {written_in}, where the clocks skip it. Check timezone in site.toml.": early_offset
        == _NONE,
        f"is not between {FIRST_DAY} and {LAST_DAY}. Check the logger's clock.": (early < whole.start)
        | (early >= whole.end),
    }
    return Stamps(
        early, late, np.select(list(problems.values()), [1, 2, 3], 0).astype(np.int8), ("", *problems), orders
    )


def _offsets(wall_clock: Integers, zone: tzinfo) -> tuple[Integers, Integers]:
    """A local time has two offsets when the clocks go back, and none when they go forward."""
    codes, quarters = pd.factorize(wall_clock // (15 * MINUTE) * (15 * MINUTE))
    naive = pd.DatetimeIndex(quarters.astype("datetime64[us]"))
    one, other = (
        naive.tz_localize(zone, ambiguous=np.full(len(naive), dst), nonexistent="NaT").asi8 for dst in (True, False)
    )
    early, late = (np.where(one == _NONE, _NONE, quarters - pick(one, other)) for pick in (np.minimum, np.maximum))
    return early[codes], late[codes]


def parse_stamps(column: Coded, lines: Integers, date_order: str) -> tuple[Integers, Integers, Orders]:
    """Each stamp's wall-clock time, to the millisecond, and its offset from UTC if it states one."""
    cells = Shaped.of(pc.utf8_lower(column.texts))
    wall_clock, offset = np.full((2, len(cells.codes)), _NONE)
    first, second, day = np.zeros((3, len(cells.codes)), np.int64)
    order = np.argsort(cells.codes, kind="stable")
    for shape, rows in zip(cells.shapes, np.split(order, np.cumsum(np.bincount(cells.codes))), strict=False):
        if match := match_stamp(shape):
            parts = _Parts(match, cells.data, cells.starts[rows])
            wall_clock[rows], offset[rows] = _counted(parts) if parts.text("count") else _spelt(parts, date_order)
            if parts.text("first"):
                first[rows], second[rows] = parts.number("first"), parts.number("second")
            elif parts.text("month"):
                day[rows] = parts.number("day")

    def earliest(found: NDArray[np.bool_]) -> tuple[int, str] | None:
        row = int(found[column.codes].argmax()) if found.any() else None
        return None if row is None else (int(lines[row]), column.texts[column.codes[row]].as_py())

    def hashes(found: NDArray[np.bool_]) -> frozenset[int]:
        return frozenset(map(hash, column.texts.take(np.flatnonzero(found)[:1000]).to_pylist()))

    behind = (offset < 0) & (offset != _NONE)
    orders = Orders(
        hashes((first > 12) & (second <= 12)),
        hashes((second > 12) & (first <= 12)),
        earliest((first <= 12) & (second <= 12) & (first != second)),
        frozenset(np.unique(offset[behind]).tolist()),
        earliest(behind),
        earliest((day > 0) & (day <= 12)),
        bool((day > 12).any()),
    )
    return wall_clock, offset, orders


@dataclass(frozen=True)
class _Parts:
    """The parts of all the stamps of one shape."""

    match: re.Match[str]
    data: NDArray[np.uint8]
    starts: NDArray[np.int32]

    def text(self, name: str) -> str:
        return self.match.groupdict().get(name) or ""

    def number(self, name: str, skip: int = 0, most: int = 18) -> Integers:
        value = np.zeros(len(self.starts), np.int64)
        if text := self.text(name):
            start = len(self.match.string[: self.match.start(name)].encode())
            for place in range(skip, min(len(text), skip + most)):
                value = 10 * value + (self.data[self.starts + start + place] - ord("0"))
        return value

    def fraction(self, name: str, skip: int = 0, most: int = 15) -> NDArray[np.float64]:
        digits = min(most, max(0, len(self.text(name)) - skip))
        return np.asarray(self.number(name, skip, most) / 10**digits)


def _spelt(parts: _Parts, date_order: str) -> tuple[Integers, Integers | int]:
    if parts.text("serial"):
        midnight = (parts.number("serial") - _SERIAL_1970) * DAY
    else:
        day, month = parts.number("day"), parts.number("month") + MONTHS.get(parts.text("name"), 0)
        if parts.text("first"):
            day, month = map(parts.number, ("first", "second") if date_order == "dmy" else ("second", "first"))
        midnight = _midnight(parts.number("year") + (2000 if len(parts.text("year")) == 2 else 0), month, day)

    if part := parts.text("part_of_day"):
        since = _of_day(parts.fraction("part_of_day", skip=2), len(part) - 2)
        since[parts.number("part_of_day", most=1) > 0] = _NONE
    else:
        hour = parts.number("hour")
        if half := parts.text("half"):
            hour = np.where(hour > 12, hour, hour % 12 + 12 * (half == "p"))
        since = _since_midnight(hour, parts.number("minute"), parts.number("seconds"))
        since += np.where(
            since == _NONE, 0, np.rint(1000 * parts.fraction("fraction", most=3)).astype(int) * MILLISECOND
        )

    offset: Integers | int = ZONE_MINUTES[zone] * MINUTE if (zone := parts.text("zone")) else _NONE
    if sign := parts.text("sign"):
        offset = int(f"{sign}1") * (parts.number("ahead") * HOUR + parts.number("ahead_minutes") * MINUTE)
        since[np.abs(offset) >= DAY] = _NONE
    return _sum(midnight, since), offset


def _counted(parts: _Parts) -> tuple[Integers, Integers | int]:
    """The number of digits tells a serial date from an epoch, and the epoch's unit."""
    digits = len(re.split("[.,]", parts.text("count"))[0])
    whole = parts.number("count", most=min(digits, 18))
    if digits == len(str(SERIAL_DAYS[0])):
        return (whole - _SERIAL_1970) * DAY + _of_day(parts.fraction("decimals"), len(parts.text("decimals"))), _NONE
    per_millisecond = 10.0 ** (3 * ((digits + 1) // 3) - 12 - (digits - min(digits, 18)))
    epoch = np.floor((whole + parts.fraction("decimals")) / per_millisecond + 1e-3).astype(np.int64) * MILLISECOND
    if digits not in (8, 10, 12, 14):
        return epoch, 0
    # 2024011508 is a date and an hour run together, far more often than a second of 2034.
    year, rest = np.divmod(whole * 10 ** (14 - digits), 10**10)
    month, day, hour, minute, second = (rest // 100**place % 100 for place in range(4, -1, -1))
    written = _sum(_midnight(year, month, day), _since_midnight(hour, minute, second))
    is_date = (year // 100 == 20) | (digits in (8, 14))
    return np.where(is_date, written, epoch), np.where(is_date, _NONE, 0)


def _of_day(part: NDArray[np.float64], decimals: int) -> Integers:
    """A fraction of a day is rounded. It goes to the minute if it can mean one, and otherwise to the second."""
    minutes, seconds = (np.rint(part * (DAY // unit)).astype(np.int64) * unit for unit in (MINUTE, SECOND))
    return np.where(np.abs(part * DAY - minutes) <= DAY / 10.0 ** min(decimals, 15) / 2, minutes, seconds)


def _midnight(year: Integers, month: Integers, day: Integers) -> Integers:
    months = (12 * (year - 1970) + month - 1).astype("datetime64[M]")
    first, following = (each.astype("datetime64[D]").astype(np.int64) for each in (months, months + 1))
    exists = (month >= 1) & (month <= 12) & (day >= 1) & (day <= following - first)
    return np.where(exists, (first + day - 1) * DAY, _NONE)


def _since_midnight(hour: Integers, minute: Integers, second: Integers) -> Integers:
    """24:00 is the end of the day."""
    since = hour * HOUR + minute * MINUTE + second * SECOND
    return np.where((minute < 60) & (second < 60) & (since <= DAY), since, _NONE)


def _sum(midnight: Integers, since: Integers) -> Integers:
    return np.where((midnight == _NONE) | (since == _NONE), _NONE, midnight + since)
