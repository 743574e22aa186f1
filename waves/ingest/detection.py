"""Works out a sheet's layout, where `[[sources]]` leaves it open. A doubt refuses the sheet: nothing is guessed at."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from zoneinfo import ZoneInfo

from waves.errors import InputError
from waves.ingest.header import Header, find_header, looks_like_number
from waves.ingest.headings import MEASURE_WORDS, role_of, says_only, words_of
from waves.ingest.layout import Layout, Values
from waves.ingest.naming import sensor_of_sheet
from waves.ingest.sheet import Sheet
from waves.ingest.spellings import has_time_of_day, looks_like_date, looks_like_serial, looks_like_time_of_day
from waves.site import Site
from waves.site.model import did_you_mean, tag_key
from waves.site.sources import Source
from waves.site.tags import match_tag, split_unit
from waves.site.units import is_unit

_ROWS_LOOKED_AT = 50
_IN_SOURCES = "for this file, under [[sources]]"


def detect_layout(sheet: Sheet, file: str, site: Site, source: Source) -> Layout:
    columns = _Columns(find_header(sheet, site, source), site, source)
    header, tag, named_by_file = columns.header, source.tag, False
    measures: list[Values] = []
    time = columns.given(source.time) or columns.take_time()
    zone_column = next(iter(columns.take("zone")), None)
    sensor = columns.given(source.sensor) or ([] if tag or source.columns else columns.take_sensor())
    if sensor and not source.sensor and not columns.has_known_sensors(sensor[0]):
        # A station is no sensor: what it measures completes the name.
        sensor += columns.take("parameter")[:1]
        measures = columns.several_values()
    if not (sensor or tag or source.columns) and columns.names_no_sensor():
        tag, named_by_file = sensor_of_sheet(site, header, sheet.name, file)
    is_long = (sensor or tag) and not measures
    values = [replace(columns.long_values(time[0]), tag=tag or "")] if is_long else measures or columns.wide_values()
    zone = ZoneInfo(source.timezone) if source.timezone else header.zone(time)
    whole_hours = len(time) > 1 and not source.time_format and columns.has_whole_hours(time[-1])
    return Layout(header, len(columns.names), time, whole_hours, zone_column, zone, sensor, values, named_by_file)


class _Columns:
    """`free` holds the columns that have no part yet."""

    def __init__(self, header: Header, site: Site, source: Source) -> None:
        self.header, self._site, self._source = header, site, source
        self.names = header.names.cells
        self._fixed_unit = source.unit if isinstance(source.unit, str) and is_unit(source.unit) else ""
        self._unit, self._quality, self._value = (
            self.given([each] if each else [])
            for each in (not self._fixed_unit and source.unit, source.quality, source.value)
        )
        self._renamed = dict(zip(self.given(list(source.columns)), source.columns.values(), strict=True))
        given = {*self.given([*source.time, *source.sensor]), *self._unit, *self._quality, *self._value}
        open_to_all = [n for n in range(len(self.names)) if n not in given]
        is_long = source.sensor or source.tag or source.value
        known = [] if is_long else [n for n in open_to_all if self.names[n] and match_tag(site, self.names[n])]
        self._known = sorted(self._renamed) or known
        self.free = [n for n in open_to_all if n not in self._known]

    def given(self, wanted: Sequence[str | int]) -> list[int]:
        """The columns that a source names, by heading or by place."""
        places = {str(n + 1): n for n in range(len(self.names))}
        places |= {tag_key(name): n for n, name in reversed(list(enumerate(self.names))) if name}
        for each in wanted:
            if each > len(self.names) if isinstance(each, int) else tag_key(each) not in places:
                hint = did_you_mean(str(each), self.names) or " Correct it, or set header to the header's line."
                raise self._refusal(f'there is no column "{each}", which [[sources]] names for this file.{hint}')
        return [each - 1 if isinstance(each, int) else places[tag_key(each)] for each in wanted]

    def take(self, role: str) -> list[int]:
        # "Q1" and "Status counter" hold readings, and no flag, unit or zone has decimals.
        measured = self._where(self.free, lambda cell: bool(re.fullmatch(r"-?\d+[.,]\d*[1-9]\d*(e0)?", cell)), share=0)
        taken = [n for n in self.free if role_of(self.names[n]) == role and n not in measured]
        self._remove(taken)
        return taken

    def take_time(self) -> list[int]:
        named = [n for n in self.free if role_of(self.names[n]) == "time"]
        if parts := self._date_parts():
            self._remove(parts)
            return [*parts, *self._take_hours()[:1]]
        dates = self._where(self.free, looks_like_date) or self._where(named, looks_like_serial) or named[:1]
        if not dates:
            raise self._refusal(f"no column holds dates. Set time and time_format {_IN_SOURCES}.")

        def timed(n: int) -> bool:
            return any(map(has_time_of_day, self._cells(n)))

        date = max(dates, key=lambda n: (says_only("time", self.names[n]), timed(n), len(set(self._cells(n)))))
        for other in dates:
            between_sensors = self._known and min(self._known) < max(date, other) < max(self._known)
            if between_sensors and self._cells(other) != self._cells(date):
                raise self._refusal("the sensors have time columns of their own. Give each an entry of [[sources]].")
        self._remove(dates)
        hours = self._take_hours()
        return [date] if timed(date) else [date, *hours[:1]]

    def _date_parts(self) -> list[int]:
        """Year, month and day, where each has a column."""
        words = ({"year", "annee"}, {"month", "mois"}, {"day", "jour"})
        found = [n for each in words for n in self.free if words_of(self.names[n]) in ({word} for word in each)]
        if len(found) != len(words) or self._where(self.free, looks_like_date):
            return []
        if any(words_of(self.names[n]) & {"minute", "min"} for n in self.free):
            raise self._refusal(f"the time is in five columns or more. Set time and time_format {_IN_SOURCES}.")
        return found

    def _take_hours(self) -> list[int]:
        # A column headed "hour" is the hour even if its form is unknown. Left out, it would put the day at midnight.
        named = [n for n in self.free if says_only("time", self.names[n])]
        hours = self._where(self.free, looks_like_time_of_day) or named
        self._remove(hours)
        return hours

    def has_whole_hours(self, column: int) -> bool:
        is_hour = bool(words_of(self.names[column]) - {"day", "jour"})
        return is_hour and all(re.fullmatch("[01]?[0-9]|2[0-4]", row[column] or "0") for row in self.header.body)

    def take_sensor(self) -> list[int]:
        if self._known:
            return []
        hits = {n: sum(bool(match_tag(self._site, cell)) for cell in self._cells(n)) for n in self.free}
        roles = {n: role_of(self.names[n]) for n in self.free}
        found = [n for n in sorted(hits, key=hits.__getitem__, reverse=True) if hits[n] and roles[n] != "value"]
        numeric = self._where(self.free, looks_like_number)
        # "Meter North" or "Meter 7" over numbers is a column of readings.
        named = [n for n in self.free if roles[n] == "sensor" and (n not in numeric or self._has_ids(n))]
        # Meters may be named by numbers, which a column of row numbers can match too.
        found = [n for n in found if n in named] or found
        if not found and (self._value or "value" in roles.values() or len(self.free) == 2):
            found = sorted(named, key=numeric.__contains__)
        self._remove(found[:1])
        return found[:1]

    def _has_ids(self, column: int) -> bool:
        name = self.names[column]
        return says_only("sensor", name) and not re.search(r"\d", name) and all(map(str.isdigit, self._cells(column)))

    def has_known_sensors(self, column: int) -> bool:
        return any(match_tag(self._site, row[column]) for row in self.header.body)

    def several_values(self) -> list[Values]:
        """The columns of a long sheet that has one for each measure, such as flow and pressure."""
        found = [n for n in self.free if words_of(self.names[n]) & MEASURE_WORDS and says_only("value", self.names[n])]
        if len(found) < 2 or self._value:
            return []
        self.free = [n for n in self.free if n in found or role_of(self.names[n]) in ("unit", "quality")]
        return [replace(each, declared=True) for each in self.wide_values()]

    def names_no_sensor(self) -> bool:
        """Whether the one column of readings is headed as any sensor's could be."""
        others = [n for n in self.free if self.names[n] and role_of(self.names[n]) not in ("unit", "quality")]
        numeric = self._where(others, looks_like_number, share=0) or others
        # Text that differs from row to row may tell sensors apart, under a heading that is not known.
        is_plain = all(len(set(self._cells(n))) < 2 for n in others if n not in numeric)
        is_plain = is_plain and len(numeric) == 1 and says_only("value", self.names[numeric[0]])
        return bool(self._value) or (
            not self._known and is_plain and not re.search(r"\d", split_unit(self.names[numeric[0]])[0])
        )

    def wide_values(self) -> list[Values]:
        units, qualities = self._unit or self.take("unit"), self._quality or self.take("quality")
        others = [] if self._renamed else self.free
        for n in self._where(others, looks_like_number):
            if not self.names[n] and self._known and n > self._known[0]:
                raise self._refusal(f"column {n + 1} has values and no heading. Name it, or set columns {_IN_SOURCES}.")
        by_name: dict[str, int] = {}
        for n in sorted([*self._known, *(n for n in others if self.names[n])]):
            if by_name.setdefault(tag_key(self._tag(n)), n) != n and n in self._known:
                raise self._refusal(
                    f'two columns are headed "{self._tag(n)}". Rename one, or set columns {_IN_SOURCES}.'
                )
        columns = list(by_name.values())
        if not columns:
            raise self._refusal(f"the header names no sensor. Add a column of readings, or set columns {_IN_SOURCES}.")
        unit_of, quality_of = self._companions(units, columns), self._companions(qualities, columns)
        return [
            Values(n, self._tag(n), self._written_unit(n), n in self._known, unit_of.get(n), quality_of.get(n))
            for n in columns
        ]

    def long_values(self, date: int) -> Values:
        unit, quality = (
            next(iter(given or self.take(role)), None)
            for given, role in ((self._unit, "unit"), (self._quality, "quality"))
        )
        column = self._value[0] if self._value else self._value_column(date)
        ratio = re.search(r"[(\[]([^()\[\]]*/[^()\[\]]*)[)\]]", self.names[column])
        written = self._written_unit(column) or split_unit(self.names[column])[1] or (ratio[1] if ratio else "")
        return Values(column, "", written, True, None if self._fixed_unit else unit, quality)

    def _value_column(self, date: int) -> int:
        named = [n for n in self.free if self.names[n]]
        numeric = self._where(named, looks_like_number, share=0) or named
        # "index" in first place is the row number that pandas writes.
        plain = [n for n in numeric if says_only("value", self.names[n]) and (n or self.names[n] != "index")]
        found = [n for n in numeric if words_of(self.names[n]) & {"value", "val", "valeur"}] or plain or numeric
        found = [n for n in found if n in plain] or found
        # A list of sensors with their dates of installation has this shape too.
        is_timed = self._source.time or role_of(self.names[date]) == "time"
        if len(found) != 1 or not (is_timed or role_of(self.names[found[0]]) == "value"):
            among = " or ".join(f'"{self.names[n]}"' for n in found) or "any column"
            raise self._refusal(f"it is not clear that {among} holds the readings. Set value {_IN_SOURCES}.")
        return found[0]

    def _tag(self, column: int) -> str:
        return self._renamed.get(column, self.names[column])

    def _written_unit(self, column: int) -> str:
        in_heading = split_unit(self.names[column])[1] if column in self._renamed else ""
        return self._fixed_unit or self.header.unit(column) or in_heading

    def _companions(self, companions: list[int], columns: list[int]) -> dict[int, int]:
        """A unit or quality column is for the sensor that it names. Otherwise one is for all, or each for its left."""
        found = {}
        keys = {each: tag_key(split_unit(self.names[each])[0]) for each in columns}
        for n in companions:
            heading = tag_key(self.names[n])
            if owners := [each for each, key in keys.items() if key and key in heading]:
                found[max(owners, key=lambda each: len(keys[each]))] = n
            else:
                found |= dict.fromkeys(
                    columns if len(companions) == 1 else [each for each in columns if each < n][-1:], n
                )
        return found

    def _cells(self, column: int) -> list[str]:
        return [row[column] for row in self.header.body[:_ROWS_LOOKED_AT] if row[column]]

    def _where(self, columns: Iterable[int], test: Callable[[str], bool], share: float = 0.3) -> list[int]:
        """The columns in which more than a share of the rows pass a test."""
        rows = len(self.header.body[:_ROWS_LOOKED_AT])
        return [n for n in columns if sum(map(test, self._cells(n))) > share * rows]

    def _remove(self, columns: list[int]) -> None:
        self.free = [n for n in self.free if n not in columns]

    def _refusal(self, cause: str) -> InputError:
        return InputError(cause, line=self.header.names.line)
