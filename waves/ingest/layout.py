"""Works out what each column of a sheet holds. Where that stays open, the sheet is refused, not guessed at."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import tzinfo

from waves.errors import InputError
from waves.ingest.header import Header, find_header, looks_like_number
from waves.ingest.headings import role_of, says_only, words_of
from waves.ingest.sheet import Row
from waves.ingest.times import has_time_of_day, looks_like_date, looks_like_serial, looks_like_time_of_day
from waves.site import Site
from waves.site.model import tag_key
from waves.site.tags import match_tag, split_unit

_ROWS_LOOKED_AT = 50


@dataclass(frozen=True)
class Values:
    """A column of readings, with the columns that give their unit and quality. In a long sheet it has no tag."""

    column: int
    tag: str
    unit: str
    declared: bool
    unit_column: int | None
    quality_column: int | None


@dataclass(frozen=True)
class Layout:
    """Columns go by position. A wide sheet names sensors in its header, and a long one in the column `sensor`."""

    header: Header
    width: int
    date: int
    time_of_day: int | None
    zone_column: int | None
    zone: tzinfo | None
    sensor: int | None
    values: list[Values]


def detect_layout(head: list[Row], site: Site) -> Layout:
    columns = _Columns(find_header(head, site), site)
    date, time_of_day = columns.take_time()
    zone_column = next(iter(columns.take("zone")), None)
    sensor = columns.take_sensor()
    values = columns.wide_values() if sensor is None else [columns.long_values(date)]
    zone = columns.header.zone([date, date if time_of_day is None else time_of_day])
    return Layout(columns.header, len(columns.names), date, time_of_day, zone_column, zone, sensor, values)


class _Columns:
    """`free` holds the columns that have no part yet."""

    def __init__(self, header: Header, site: Site) -> None:
        self.header, self._site = header, site
        self.names = header.names.cells
        self._known = [n for n, name in enumerate(self.names) if name and match_tag(site, name)]
        self.free = [n for n in range(len(self.names)) if n not in self._known]

    def take(self, role: str) -> list[int]:
        taken = [n for n in self.free if role_of(self.names[n]) == role]
        self._remove(taken)
        return taken

    def take_time(self) -> tuple[int, int | None]:
        named = [n for n in self.free if role_of(self.names[n]) == "time"]
        dates = self._where(self.free, looks_like_date) or self._where(named, looks_like_serial) or named[:1]
        if not dates:
            raise self._refusal("no column holds dates. Export them as 2024-01-15 08:00 or 15/01/2024 08:00.")

        def timed(n: int) -> bool:
            return any(map(has_time_of_day, self._cells(n)))

        date = max(dates, key=lambda n: (says_only("time", self.names[n]), timed(n), len(set(self._cells(n)))))
        for other in dates:
            between_sensors = self._known and min(self._known) < max(date, other) < max(self._known)
            if between_sensors and self._cells(other) != self._cells(date):
                raise self._refusal("the sensors have time columns of their own. Deliver one file for each.")
        self._remove(dates)
        # A column headed "hour" is the hour even if its form is unknown. Left out, it would put the day at midnight.
        hours = self._where(self.free, looks_like_time_of_day) or [
            n for n in self.free if says_only("time", self.names[n])
        ]
        time_of_day = (
            None
            if timed(date) or looks_like_serial(self._cells(date)[0] if self._cells(date) else "")
            else next(iter(hours), None)
        )
        self._remove(hours)
        return date, time_of_day

    def take_sensor(self) -> int | None:
        if self._known:
            return None
        hits = {n: sum(bool(match_tag(self._site, cell)) for cell in self._cells(n)) for n in self.free}
        roles = {n: role_of(self.names[n]) for n in self.free}
        found = [n for n in sorted(hits, key=hits.__getitem__, reverse=True) if hits[n] and roles[n] != "value"]
        named = [n for n in self.free if roles[n] == "sensor"]
        # Meters may be named by numbers, which a column of row numbers can match too.
        found = [n for n in found if n in named] or found
        if not found and ("value" in roles.values() or len(self.free) == 2):
            found = named
        self._remove(found[:1])
        return next(iter(found), None)

    def wide_values(self) -> list[Values]:
        units, qualities = self.take("unit"), self.take("quality")
        for n in self._where(self.free, looks_like_number):
            if not self.names[n] and self._known and n > self._known[0]:
                raise self._refusal(f"column {n + 1} has values and no heading. Name it, or remove it.")
        by_name: dict[str, int] = {}
        for n in sorted([*self._known, *(n for n in self.free if self.names[n])]):
            if by_name.setdefault(tag_key(self.names[n]), n) != n and n in self._known:
                raise self._refusal(f'two columns are headed "{self.names[n]}". Rename or remove one.')
        columns = list(by_name.values())
        if not columns:
            raise self._refusal("the header names no sensor. Add a column of readings.")
        unit_of, quality_of = self._companions(units, columns), self._companions(qualities, columns)
        return [
            Values(n, self.names[n], self.header.unit(n), n in self._known, unit_of.get(n), quality_of.get(n))
            for n in columns
        ]

    def long_values(self, date: int) -> Values:
        unit, quality = (next(iter(self.take(role)), None) for role in ("unit", "quality"))
        named = [n for n in self.free if self.names[n]]
        numeric = self._where(named, looks_like_number, share=0) or named
        # "index" in first place is the row number that pandas writes.
        plain = [n for n in numeric if says_only("value", self.names[n]) and (n or self.names[n] != "index")]
        found = [n for n in numeric if words_of(self.names[n]) & {"value", "val", "valeur"}] or plain or numeric
        found = [n for n in found if n in plain] or found
        # A list of sensors with their dates of installation has this shape too.
        if len(found) != 1 or not (role_of(self.names[date]) == "time" or role_of(self.names[found[0]]) == "value"):
            among = " or ".join(f'"{self.names[n]}"' for n in found) or "any column"
            raise self._refusal(f'it is not clear that {among} holds the readings. Head their column "value".')
        heading = self.names[found[0]]
        ratio = re.search(r"[(\[]([^()\[\]]*/[^()\[\]]*)[)\]]", heading)
        written = self.header.unit(found[0]) or split_unit(heading)[1] or (ratio[1] if ratio else "")
        return Values(found[0], "", written, True, unit, quality)

    def _companions(self, companions: list[int], columns: list[int]) -> dict[int, int]:
        """A unit or quality column is for the sensor that it names. Otherwise one is for all, or each for its left."""
        found = {}
        for n in companions:
            heading = tag_key(self.names[n])
            owners = [each for each in columns if tag_key(split_unit(self.names[each])[0]) in heading]
            if owners:
                found[max(owners, key=lambda each: len(split_unit(self.names[each])[0]))] = n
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
