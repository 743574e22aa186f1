"""Merges newly parsed deliveries into the lake's readings, a slice of a day at a time."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from datetime import date
from functools import cache, partial
from itertools import groupby
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from waves.background import ahead
from waves.errors import WavesError
from waves.files import flush, unique_name
from waves.lake.precedence import Owners, Stretches, live_deliveries
from waves.lake.readings import Readings
from waves.lake.shelves import STORED, read_stored, write_stored
from waves.lake.spool import Columns, Delivered, joined, keys_of, last_of_each, slices, take, total
from waves.lake.store import CUSTOMERS, NETWORK, Lake
from waves.rdf.identifiers import EVENT_NUMBERS, event_ids
from waves.site.tags import match_tag
from waves.timeline import Span


@dataclass(frozen=True)
class _Series:
    """By the id of a series."""

    customer: NDArray[np.bool_]
    owner: NDArray[np.int32]
    """Common to the tags of one sensor."""
    contested: NDArray[np.bool_]
    """These deliveries have another tag for its sensor. Even a repeat then counts: it may undo that tag's value."""


Incoming = list[tuple[int, Delivered, NDArray[np.int32]]]
"""Each delivery's id and readings, with the lake's id for each of its series."""


_Written = tuple[bool, list[tuple[Path, str, int]]]


@dataclass(frozen=True)
class _Rivals:
    """A day that has live readings. Those and its exports are merged apart, and then the exports win."""

    live: list[int]
    exported: Incoming
    sent: Incoming
    stretches: Stretches

    @classmethod
    def of(
        cls, live: list[int], incoming: Incoming, files: list[Path], day: date, spans: list[Span], owners: Owners
    ) -> "_Rivals":
        exported = [each for each in incoming if each[0] not in live]

        def exports_in(span: Span) -> Columns:
            stored, new = read_stored(files, span), latest(exported, day, span)
            return joined([take(stored, ~np.isin(stored["delivery"], live)), *([new] if new else [])], STORED)

        stretches = Stretches.of(map(exports_in, spans), Span(spans[0].start, spans[-1].end), owners)
        return cls(live, exported, [each for each in incoming if each[0] in live], stretches)

    def merged(self, stored: Columns, day: date, span: Span, series: _Series) -> tuple[Columns, bool]:
        is_live, sent = np.isin(stored["delivery"], self.live), latest(self.sent, day, span)
        exports, has_new_exports = _merged(take(stored, ~is_live), latest(self.exported, day, span), series)
        overruled = is_live & self.stretches.cover(stored)
        counting = sent and take(sent, ~self.stretches.cover(sent))
        live, has_new_live = _merged(take(stored, is_live & ~overruled), counting, series)
        readings = joined([live, exports], STORED)
        return take(readings, last_of_each(keys_of(readings))), has_new_exports or has_new_live or bool(overruled.any())


def merge_readings(lake: Lake, deliveries: Mapping[int, Delivered], tags: Collection[tuple[str, str]]) -> None:
    """Rewrite the days in which a reading is new or has changed. Call it inside a transaction."""
    ids = series_ids(lake)
    # In the file's own order, which is then the stored one, and saves a sort.
    new = dict.fromkeys(tag for each in deliveries.values() for tag in each.series if tag in tags and tag not in ids)
    if len(ids) + len(new) >= EVENT_NUMBERS:
        raise WavesError(f"a site can have at most {EVENT_NUMBERS - 1:,} tags. Check which column names the sensor.")
    lake.manifest.executemany("INSERT INTO series (tag, unit) VALUES (?, ?)", new)
    ids = series_ids(lake)
    incoming = [
        (number, each, np.array([ids.get(tag, 0) for tag in each.series], np.int32))
        for number, each in deliveries.items()
    ]
    _rewrite(lake, total(each.sizes() for each in deliveries.values()), incoming, _classify(lake, tags)[0])


def reshelve(lake: Lake) -> None:
    """Move the readings of a meter that has been declared a customer's since they came, or the reverse."""
    with lake.transaction():
        series, moved = _classify(lake, ())
        if moved:
            Readings(lake).expose(path for (path,) in lake.manifest.execute("SELECT path FROM reading_files"))
            days = lake.db.execute("SELECT DISTINCT day FROM stored WHERE series IN (SELECT unnest(?))", [moved])
            _rewrite(lake, {day: 0 for (day,) in days.fetchall()}, [], series)


def series_ids(lake: Lake) -> dict[tuple[str, str], int]:
    return {(tag, unit): number for number, tag, unit in lake.manifest.execute("SELECT id, tag, unit FROM series")}


def _classify(lake: Lake, delivered: Collection[tuple[str, str]]) -> tuple[_Series, list[int]]:
    """Also return the series that change shelf. One that leaves site.toml stays put."""
    rows = lake.manifest.execute("SELECT id, tag, unit, customer FROM series ORDER BY id").fetchall()
    size = rows[-1]["id"] + 1 if rows else 0
    customer, owner = np.zeros(size, bool), np.zeros(size, np.int32)
    first_tags: dict[str, int] = {}
    owners: Counter[int] = Counter()
    for number, tag, unit, was_customer in rows:
        sensors = [match.sensor for match in match_tag(lake.site, tag, unit)]
        customer[number] = any(sensor.entry.customer for sensor in sensors) if sensors else was_customer
        owner[number] = own = first_tags.setdefault(sensors[0].id, number) if sensors else number
        owners[own] += (tag, unit) in delivered
    moved = [row["id"] for row in rows if customer[row["id"]] != row["customer"]]
    lake.manifest.executemany("UPDATE series SET customer = NOT customer WHERE id = ?", [(each,) for each in moved])
    return _Series(customer, owner, np.isin(owner, [each for each, count in owners.items() if count > 1])), moved


def _rewrite(lake: Lake, sizes: dict[date, int], incoming: Incoming, series: _Series) -> None:
    """A day keeps its files and its revision unless a delivery changes it. With none, only its files change."""
    lake.derived.clear()
    generation, manifest, stored = unique_name(), lake.manifest, Readings(lake).sizes()
    query = "SELECT path FROM reading_files WHERE day = ?"
    before = {day: [lake.reading_file(path) for (path,) in manifest.execute(query, (str(day),))] for day in sizes}
    parts = list(slices({day: size + stored.get(day, 0) for day, size in sizes.items()}, lake.site.calendar))

    owners = cache(partial(Owners, lake))

    def tasks() -> Iterator[Callable[[], _Written]]:
        for day, group in groupby(parts, lambda part: part[0]):
            spans, rivals = [span for _, span in group], None
            if incoming and (live := live_deliveries(lake, day)):
                rivals = _Rivals.of(live, incoming, before[day], day, spans, owners())
            yield from (partial(write, day, span, rivals) for span in spans)

    def write(day: date, span: Span, rivals: _Rivals | None) -> _Written:
        old = read_stored(before[day], span)
        readings, has_changed = (
            rivals.merged(old, day, span, series) if rivals else _merged(old, latest(incoming, day, span), series)
        )
        private, files = series.customer[readings["series"]], []
        for shelf, rows in ((NETWORK, ~private), (CUSTOMERS, private)):
            if count := int(rows.sum()):
                path = Path(shelf, generation, f"day={day}", f"{span.start}.parquet")
                write_stored(readings if count == len(rows) else take(readings, rows), day, lake.folder / path)
                files.append((path, shelf, count))
        return has_changed or not incoming, files

    written = list(zip(parts, ahead(tasks()), strict=True))
    changed = {day for (day, _), (has_changed, _) in written if has_changed}
    for shelf in (NETWORK, CUSTOMERS):
        if (folder := lake.folder / shelf / generation).exists():
            flush(folder)
    manifest.executemany("DELETE FROM reading_files WHERE day = ?", [(str(day),) for day in changed])
    files = ((day, file) for (day, _), (_, files) in written if day in changed for file in files)
    rows = [(path.as_posix(), str(day), shelf, count) for day, (path, shelf, count) in files]
    manifest.executemany("INSERT INTO reading_files VALUES (?, ?, ?, ?)", rows)
    revisions = [(str(day), generation) for day in changed if incoming]
    manifest.executemany("INSERT OR REPLACE INTO reading_days VALUES (?, ?)", revisions)


def latest(incoming: Incoming, day: date, span: Span) -> Columns | None:
    pieces = [
        {**piece, "series": ids[piece["series"]], "delivery": np.broadcast_to(np.int32(number), len(piece["time"]))}
        for number, delivered, ids in incoming
        for piece in delivered.read(day, span)
    ]
    if not pieces:
        return None
    readings = joined(pieces, STORED)
    return take(readings, last_of_each(keys_of(readings)))


def _merged(stored: Columns, new: Columns | None, series: _Series) -> tuple[Columns, bool]:
    """A reading that repeats the one in force changes nothing, and keeps its first delivery."""
    if new is None or not len(stored["time"]):
        return (stored, False) if new is None else (new, len(new["time"]) > 0)
    by_age = take(stored, np.lexsort((stored["series"], stored["delivery"])))
    in_force = take(by_age, last_of_each(event_ids(by_age["time"], series.owner[by_age["series"]])))
    keys, wanted = (event_ids(each["time"], series.owner[each["series"]]) for each in (in_force, new))
    found = take(in_force, np.minimum(np.searchsorted(keys, wanted), len(keys) - 1))
    repeats = ~series.contested[new["series"]]
    for name in ("time", "series", "value", "quality"):
        repeats &= found[name] == new[name]
    readings = joined([stored, take(new, ~repeats)], STORED)
    return take(readings, last_of_each(keys_of(readings))), not repeats.all()
