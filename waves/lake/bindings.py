"""Turns stored series into sensors' readings.

Readings are stored as delivered, and site.toml is applied each time that they are read. So a corrected unit or a
newly declared tag needs no file to be parsed again.
"""

from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from math import inf

import duckdb
import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.database import sql
from waves.rdf.identifiers import EVENT_EPOCH_MS, EVENT_NUMBERS, sensor_slug
from waves.site import Sensor, Site
from waves.site.tags import TagMatch, match_tag
from waves.site.units import FAILURE_CODES, FROZEN_HOURS, Conversion, conversion
from waves.timeline import DAY, Span

LONGEST_INTERVAL = 40 * DAY
"""How far back the previous reading of an index or a volume is looked for."""

Query = tuple[str, dict[str, object]]

# DuckDB can spill a sort, but not the chain of them that a million dials take.
_MOST_ENTRIES = 50_000
_COUNTING = ("index", "volume")
# In stored units, and wide enough for any network. A level may be above the sea.
_POSSIBLE = {
    "flow": (-1e6, 1e6),
    "pressure": (-1.0, 100.0),
    "level": (-500.0, 6000.0),
    "index": (0.0, inf),
    "chlorine": (-0.1, 20.0),
    "temperature": (-40.0, 80.0),
}
_BINDINGS = pa.schema(
    [(name, pa.int32()) for name in ("series", "entry")]
    + [(name, pa.int64()) for name in ("valid_from", "valid_until")]
    + [(name, pa.float64()) for name in ("scale", "shift", "rollover", "least_value", "greatest_value")]
    + [(name, pa.bool_()) for name in ("is_index", "counts", "needs_order", "has_codes")]
)
_ENTRIES = pa.schema(
    [("entry", pa.int32()), ("sensor", pa.string()), ("measures", pa.string()), ("judged", pa.bool_())]
    + [(name, pa.int64()) for name in ("number", "valid_until", "hold", "frozen_hours")]
)


@dataclass(frozen=True)
class Bindings:
    table: pa.Table
    entries: pa.Table
    """A row for each sensor and period."""

    @classmethod
    def of(cls, site: Site, series: Iterable[tuple[int, str, str]], numbers: Mapping[str, int]) -> "Bindings":
        """`series` are (id, tag, unit)."""
        places = {(sensor.id, sensor.period): place for place, sensor in enumerate(site.sensors)}
        matches = [
            (number, places[match.sensor.id, match.sensor.period], match)
            for number, tag, unit in series
            for match in match_tag(site, tag, unit)
            if match.conversion
        ]
        tags = Counter(place for _, place, _ in matches)
        rows = [{"series": number, "entry": place, **_binding(match, tags[place])} for number, place, match in matches]
        sensors = ((place, site.sensors[place]) for place in tags)
        entries = [{"entry": place, **_entry(sensor, numbers[sensor.id])} for place, sensor in sensors]
        return cls(pa.Table.from_pylist(rows, _BINDINGS), pa.Table.from_pylist(entries, _ENTRIES))

    @property
    def look_back(self) -> int:
        return LONGEST_INTERVAL if pc.any(self.table["counts"]).as_py() else 0

    def only(self, entries: Collection[int]) -> "Bindings":
        wanted = pc.field("entry").isin(pa.array(entries, pa.int32()))
        return Bindings(self.table.filter(wanted), self.entries.filter(wanted))

    def groups(self) -> list["Bindings"]:
        """At least one. A sensor's readings are judged without any other's, so a fleet can be taken in parts."""
        entries = self.entries["entry"].to_numpy()
        count = -(-len(entries) // _MOST_ENTRIES)
        return [self.only(part) for part in np.array_split(entries, count)] if count > 1 else [self]

    def measured(self, db: duckdb.DuckDBPyConnection, span: Span, hindsight: bool = False) -> Query:
        """A span's readings from the connection's `stored` view, before cleaning."""
        db.register("bindings", self.table)
        return sql("lake/readings").replace("$failure_codes", str(FAILURE_CODES)), {
            "start": span.start,
            "end": span.end,
            "look_back": self.look_back,
            "hindsight": hindsight,
        }

    def observed(self, db: duckdb.DuckDBPyConnection, source: Query, span: Span) -> Query:
        """Measured or cleaned readings, with their sensors and events."""
        db.register("entries", self.entries)
        constants = {"event_epoch_ms": EVENT_EPOCH_MS, "event_numbers": EVENT_NUMBERS}
        query = f"WITH source AS ({source[0]}) {sql('lake/observed')}"
        return query, {**source[1], "start": span.start, "end": span.end, **constants}

    def as_read(self, db: duckdb.DuckDBPyConnection, span: Span) -> Query:
        query, parameters = self.measured(db, span)
        unjudged = f"SELECT *, NULL::DOUBLE AS duration, value AS raw, NULL AS reason FROM ({query})"
        return self.observed(db, (unjudged, parameters), span)


def _binding(match: TagMatch, tags: int) -> dict[str, object]:
    entry, written = match.sensor.entry, match.conversion
    own = conversion(entry.unit, entry.measures)
    assert own and written
    own = Conversion(own.scale * (entry.pulse or 1), own.offset)
    least, greatest = _POSSIBLE.get(entry.measures, (-inf, inf)) if entry.clean else (-inf, inf)
    return {
        "valid_from": match.sensor.period.start,
        "valid_until": match.sensor.period.end,
        # A file that states a unit of volume has already weighed the pulses.
        "scale": written.scale if match.is_stated else own.scale,
        "shift": written.offset,
        "rollover": entry.rollover and entry.rollover * own.scale,
        "least_value": least if entry.min is None else entry.min * own.scale + own.offset,
        "greatest_value": greatest if entry.max is None else entry.max * own.scale + own.offset,
        "has_codes": entry.clean and entry.measures != "index",
        "is_index": entry.measures == "index",
        "counts": entry.measures in _COUNTING,
        "needs_order": entry.measures in _COUNTING or tags > 1,
    }


def _entry(sensor: Sensor, number: int) -> dict[str, object]:
    entry = sensor.entry
    return {
        "sensor": sensor_slug(sensor, number),
        "measures": entry.observes,
        # What one household draws is all spikes.
        "judged": entry.clean and not entry.customer,
        "number": number,
        "valid_until": sensor.period.end,
        "hold": entry.hold,
        "frozen_hours": None if entry.hold else FROZEN_HOURS.get(entry.measures),
    }
