"""Runs a summary's plan on a table of readings, with no lake around it."""

from types import SimpleNamespace
from zoneinfo import ZoneInfo

import duckdb
import numpy as np
import pyarrow as pa

from waves.engines.duckdb import DuckDBBackend
from waves.summaries import exports
from waves.timeline import DAY, MINUTE, Calendar

SITE = SimpleNamespace(name="Town", calendar=Calendar(ZoneInfo("UTC")))
START = 19_730 * DAY


def readings(sensors, minutes, **columns):
    """Each sensor has a reading at each of these minutes, whose value is its position."""
    size = len(sensors) * len(minutes)
    given = {
        "sensor": np.repeat(sensors, len(minutes)),
        "time": np.tile(START + np.array(minutes) * MINUTE, len(sensors)),
        "value": np.tile(np.arange(len(minutes), dtype=float), len(sensors)),
        "measures": ["flow"] * size,
        "quality": ["good"] * size,
        "duration": np.full(size, 60.0),
    }
    db = duckdb.connect()
    db.from_arrow(pa.table(given | columns)).create("readings")
    return DuckDBBackend(db)


def sampled(backend, method):
    return pa.concat_tables(exports.sample(SITE, backend, method)).to_pandas()
