"""Works out a sheet's layout, where `[[sources]]` leaves it open. A doubt refuses the sheet: nothing is guessed at."""

import re
from collections import defaultdict
from zoneinfo import ZoneInfo

from waves.ingest.headed import IN_SOURCES, Headed
from waves.ingest.header import find_header
from waves.ingest.headings import role_of, says_only
from waves.ingest.layout import Layout, TimePart
from waves.ingest.naming import sensor_of_sheet
from waves.ingest.sheet import Sheet
from waves.ingest.time_columns import take_time, time_parts
from waves.ingest.value_columns import ValueColumns
from waves.site import Site
from waves.site.sources import Source
from waves.site.tags import match_tag
from waves.site.units import is_unit


def detect_layout(sheet: Sheet, file: str, site: Site, source: Source) -> Layout:
    columns = Headed(header := find_header(sheet, site, source))
    fixed_unit = source.unit if isinstance(source.unit, str) and is_unit(source.unit) else ""
    named = (columns.given([each]) for each in (None if fixed_unit else source.unit, source.quality, source.value))
    readings = ValueColumns(columns, fixed_unit, *named)
    time, sensor, tag = columns.given(source.time), columns.given(source.sensor), source.tag or ""
    tags = dict(zip(columns.given(list(source.columns)), source.columns.values(), strict=True))
    if not (sensor or tag or tags or source.value):
        known = (n for n in columns.free if columns.names[n] and match_tag(site, columns.names[n]))
        tags = {n: columns.names[n] for n in columns.take(known)}

    measures = _measures(
        site, [tag, *tags.values()] if tag or tags else [*(header.body[0].cells if header.body else ())]
    )
    counts = bool(measures and measures <= {"index", "volume"})
    time = time or take_time(columns, list(tags), counts)
    zone_column = next(iter(columns.take(columns.with_role("zone"))), None)
    values, named_by = [], ""
    if not (sensor or tag or tags) and (sensor := _take_sensor(columns, site, bool(source.value))):
        if _measures(site, [row[sensor[0]] for row in header.body]):
            _check_parameters(columns, sensor[0])
        else:
            # A station is no sensor: what it measures completes the name.
            sensor += columns.take(columns.with_role("parameter")[:1])
            values = readings.for_each_measure()
    if not (sensor or tag or tags) and (source.value or readings.names_no_sensor()):
        tag, named_by = sensor_of_sheet(site, header, sheet, file)
        measures = _measures(site, [tag])
    if not values:
        is_timed = bool(source.time) or role_of(columns.names[time[0]]) == "time"
        is_long = sensor or tag
        values = (
            [readings.long(tag, is_timed, measures == {"index"})]
            if is_long
            else readings.wide(tags, not source.columns)
        )

    zone = ZoneInfo(source.timezone) if source.timezone else header.zone(time, site)
    parts = [TimePart(n) for n in time] if source.time_format else time_parts(columns, time, counts)
    return Layout(header, len(columns.names), parts, zone_column, zone, sensor, values, named_by)


def _measures(site: Site, tags: list[str]) -> set[str]:
    return {match.sensor.entry.measures for tag in set(tags) if tag for match in match_tag(site, tag)}


def _take_sensor(columns: Headed, site: Site, has_value: bool) -> list[int]:
    hits = {n: sum(bool(match_tag(site, cell)) for cell in columns.cells(n)) for n in columns.free}
    roles = {n: role_of(columns.names[n]) for n in columns.free}
    found = [n for n in sorted(hits, key=hits.__getitem__, reverse=True) if hits[n] and roles[n] != "value"]
    numeric = columns.numeric(columns.free)

    def has_ids(n: int) -> bool:
        """ "Meter North" or "Meter 7" over numbers is a column of readings."""
        name = columns.names[n]
        return says_only("sensor", name) and not re.search(r"\d", name) and all(map(str.isdigit, columns.cells(n)))

    named = [n for n in columns.free if roles[n] == "sensor" and (n not in numeric or has_ids(n))]
    # Meters may be named by numbers, which a column of row numbers can match too.
    found = [n for n in found if n in named] or found
    if not found and (has_value or "value" in roles.values() or len(columns.free) == 2):
        found = sorted(named, key=numeric.__contains__)
    return columns.take(found[:1])


def _check_parameters(columns: Headed, sensor: int) -> None:
    """A logger's battery must not pass for its flow."""
    for n in set(columns.with_role("parameter")) - set(columns.with_word({"type"})):
        parameters = defaultdict(set)
        for row in columns.header.body:
            parameters[row[sensor]].add(row[n])
        if mixed := [tag for tag, found in parameters.items() if len(found - {""}) > 1]:
            both = f'["{columns.names[sensor]}", "{columns.names[n]}"]'
            raise columns.refusal(f'"{mixed[0]}" has several parameters. Set sensor = {both} {IN_SOURCES}.')
