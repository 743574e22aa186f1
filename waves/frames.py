"""What the runs have made, as pandas frames. Times are in the site's zone."""

from collections.abc import Callable
from datetime import date
from io import BytesIO
from urllib.parse import unquote

import pandas as pd
import pyarrow as pa

from waves.adapter import FORMS, write_table
from waves.errors import InputError
from waves.lake import Days, Lake, Readings
from waves.lake.store import read_lake_with
from waves.morning import graph_of
from waves.report.outputs import plain_table
from waves.results import END, SECTOR_DAYS, conform
from waves.serving.alerts import COLUMNS, list_alerts
from waves.site import Site
from waves.text import did_you_mean
from waves.timeline import ONE_DAY, Span, check_days

_TIMES = ("started_at", "detected_at", "ended_at")
_FIGURES = ("flow_m3h", "volume_m3", "confidence", "cost_per_day")
_SECTOR_DAYS = pa.schema(
    [("day", pa.date32()), ("sector", pa.string()), ("assessment", pa.string())]
    + [(name, pa.float64()) for name in ("coverage", "volume_m3", "mean_inflow_m3h", "night_flow_m3h")]
)


def read_alerts(site: Site) -> pd.DataFrame:
    """All alerts, oldest first, in the columns of `waves alerts`."""
    types = dict.fromkeys(COLUMNS, pa.string()) | dict.fromkeys(_FIGURES, pa.float64())
    types |= dict.fromkeys(_TIMES, pa.timestamp("us", site.calendar.zone.key))
    return pa.Table.from_pylist(list_alerts(site), pa.schema(types)).to_pandas()


def read_readings(site: Site, day: date | str, to: date | str | None = None) -> pd.DataFrame:
    """The cleaned readings of some local days, as rules see them."""

    def read(lake: Lake, span: Span) -> pa.Table:
        query, parameters = Readings(lake).cleaned(span)
        rows = f"SELECT sensor, time, value, quality, measures FROM ({query}) ORDER BY time, sensor"
        return lake.db.sql(rows, params=parameters).to_arrow_table()

    frame = _from_lake(site, day, to, read).to_pandas()
    frame["sensor"] = frame["sensor"].map({each: unquote(each) for each in frame["sensor"].unique()}).astype("str")
    frame["time"] = pd.to_datetime(frame["time"], unit="us", utc=True).dt.tz_convert(site.calendar.zone)
    return frame


def read_sector_days(site: Site, day: date | str, to: date | str | None = None) -> pd.DataFrame:
    """A row for each sector and day that has been run."""
    first, last = check_days(day, to or day)

    def read(lake: Lake, _: Span) -> pa.Table:
        # The next day's readings can complete a summary.
        span, days = site.calendar.span(first, last + ONE_DAY), [("day", ">=", first), ("day", "<=", last)]
        parts = (part.sort_by(END).select(_SECTOR_DAYS.names) for part in Days(lake).results(SECTOR_DAYS, span, days))
        return pa.concat_tables([_SECTOR_DAYS.empty_table(), *(part.cast(_SECTOR_DAYS) for part in parts)])

    frame = _from_lake(site, day, to, read).to_pandas().drop_duplicates(["day", "sector"], keep="last")
    return frame.sort_values(["day", "sector"], ignore_index=True)


def read_results(site: Site, rule: str, day: date | str, to: date | str | None = None) -> pd.DataFrame:
    """A rule's results for the windows that end in those days, as its `output` statement would write them."""

    def read(lake: Lake, span: Span) -> pa.Table:
        graph = graph_of(lake)
        if not (found := graph.rules.get(rule)):
            hint = did_you_mean(rule, graph.rules) or " waves rules list shows them."
            raise InputError(f'the site has no working rule "{rule}".{hint}')
        parts = (conform(part, found.plan.schema) for part in Days(lake).results(found.table, span))
        return plain_table(graph, found, pa.concat_tables([found.plan.schema.empty_table(), *parts]))

    # A column may hold terms of several types. Parquet's writer knows how to give them one.
    write_table(_from_lake(site, day, to, read).to_reader(), FORMS["parquet"], file := BytesIO(), site.calendar.zone)
    return pd.read_parquet(file)


def _from_lake(site: Site, day: date | str, to: date | str | None, read: Callable[[Lake, Span], pa.Table]) -> pa.Table:
    span = site.calendar.span(*check_days(day, to or day))
    return read_lake_with(site, lambda lake: read(lake, span))
