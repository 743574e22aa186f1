"""Turns stored series into sensors' readings.

Readings are stored as delivered, and site.toml is applied each time that they are read. So a corrected unit or a
newly declared tag needs no file to be parsed again.
"""

from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import duckdb
import pyarrow as pa

from waves.database import sql
from waves.rdf.identifiers import EVENT_EPOCH_MS, EVENT_NUMBERS, sensor_slug
from waves.site import Site
from waves.site.tags import match_tag
from waves.site.units import conversion
from waves.timeline import DAY, Span

LONGEST_INTERVAL = 40 * DAY
"""How far back the previous reading of an index or a volume is looked for."""

_COUNTING = ("index", "volume")
_SCHEMA = pa.schema(
    [(name, pa.int64()) for name in ("series", "number", "valid_from", "valid_until")]
    + [(name, pa.string()) for name in ("sensor", "measures")]
    + [(name, pa.float64()) for name in ("scale", "shift", "rollover")]
    + [("needs_order", pa.bool_())]
)


@dataclass(frozen=True)
class Bindings:
    table: pa.Table
    look_back: int

    @classmethod
    def of(cls, site: Site, series: Iterable[tuple[int, str, str]], numbers: Mapping[str, int]) -> "Bindings":
        """`series` are (id, tag, unit)."""
        matches = [(number, match) for number, tag, unit in series for match in match_tag(site, tag, unit)]
        tags = Counter((match.sensor.id, match.sensor.period) for _, match in matches)
        rows = []
        for number, match in matches:
            sensor, entry = match.sensor, match.sensor.entry
            if match.conversion is None:
                continue
            own = conversion(entry.unit, entry.measures)
            rows.append(
                {
                    "series": number,
                    "number": numbers[sensor.id],
                    "valid_from": sensor.period.start,
                    "valid_until": sensor.period.end,
                    "sensor": sensor_slug(sensor, numbers[sensor.id]),
                    "measures": entry.measures,
                    "scale": match.conversion.scale,
                    "shift": match.conversion.offset,
                    "rollover": entry.rollover * own.scale if entry.rollover and own else None,
                    "needs_order": entry.measures in _COUNTING or tags[sensor.id, sensor.period] > 1,
                }
            )
        counting = any(row["measures"] in _COUNTING for row in rows)
        return cls(pa.Table.from_pylist(rows, _SCHEMA), LONGEST_INTERVAL if counting else 0)

    def query(self, db: duckdb.DuckDBPyConnection, span: Span) -> tuple[str, dict[str, object]]:
        """The SQL and parameters that give a span's readings from the connection's `stored` view."""
        db.register("bindings", self.table)
        constants = {"look_back": self.look_back, "event_epoch_ms": EVENT_EPOCH_MS, "event_numbers": EVENT_NUMBERS}
        return sql("lake/readings"), {"start": span.start, "end": span.end, **constants}
