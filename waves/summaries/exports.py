"""Runs a summary over the readings of one export, in steps of a bounded size, and gives plain rows."""

from collections.abc import Iterator
from itertools import pairwise

import duckdb
import pyarrow as pa
import pyarrow.compute as pc

from waves.query import Backend, Plan, Stream
from waves.query.streams import READINGS, Narrowing
from waves.rdf.identifiers import Identifiers
from waves.rdf.vocabulary import WAVES
from waves.results import END, START
from waves.site import Site
from waves.summaries.clusters import against_earlier_days, among_all_days, cluster_profiles
from waves.summaries.methods import Buckets, Chain, Clusters, Listing, Method
from waves.summaries.plans import plan_summary
from waves.summaries.profiles import daily_profiles
from waves.timeline import DAY, HOUR, Span

_ROWS = 1_000_000
_LONGEST_STEP = 92 * DAY
_DAYS = 50_000


def sample(site: Site, backend: Backend, method: Method | Narrowing) -> Iterator[pa.Table]:
    """In the columns of `waves read`. A chain may draw one reading many times, so its rows say when and as which."""
    narrowings, method = ((method,), Listing()) if isinstance(method, Narrowing) else ((), method)
    for rows in _results(site, backend, method, narrowings):
        quality = pc.utf8_lower(pc.utf8_slice_codeunits(rows["quality"], len(WAVES.iri)))
        rows = rows.select([END, "sensor", *["draw"] * isinstance(method, Chain), "time", "value", "unit"])
        rows = rows.append_column("quality", quality).rename_columns({END: "window_end"})
        by_time = [("time", "ascending"), ("sensor", "ascending")]
        yield rows if isinstance(method, Chain) else rows.drop_columns("window_end").sort_by(by_time)


def summarise(site: Site, backend: Backend, method: Buckets) -> Iterator[pa.Table]:
    for rows in _results(site, backend, method):
        rows = rows.select(["sensor", START, END, "count", "mean", "min", "max", "stddev", "sum", "unit"])
        yield rows.rename_columns({START: "start", END: "end"})


def cluster(
    site: Site, backend: Backend, db: duckdb.DuckDBPyConnection, method: Clusters, profiles: bool
) -> Iterator[pa.Table]:
    """Each sensor's days, or else its clusters' `profiles`. The hourly figures wait in `db`, which can spill."""
    db.execute("CREATE TEMP TABLE hours (sensor VARCHAR, figure DOUBLE, ends BIGINT, unit VARCHAR)")
    for rows in summarise(site, backend, Buckets(HOUR)):
        db.from_arrow(rows).select('sensor, coalesce(sum, mean), epoch_us("end"), unit').insert_into("hours")
    units = dict(db.sql("SELECT sensor, arg_max(unit, ends) FROM hours GROUP BY sensor ORDER BY sensor").fetchall())
    ((length,),) = db.sql(f"SELECT count(DISTINCT ends // {DAY}) + 1 FROM hours").fetchall()
    sensors, size = list(units), max(1, _DAYS // length)
    for first in range(0, max(len(sensors), 1), size):
        query = "SELECT sensor, figure, ends FROM hours WHERE sensor IN (SELECT unnest(?::VARCHAR[]))"
        sensor, figure, ends = db.sql(query, params=[sensors[first : first + size]]).to_arrow_table().columns
        days = daily_profiles(sensor, figure, ends, site.calendar)
        if method.over:
            rows = against_earlier_days(days, method, days.days).sort_by("subject")
        else:
            rows = (cluster_profiles if profiles else among_all_days)(days, method)
        positions = pc.index_in(rows["subject"], pa.array(sensors, pa.string()))
        unit = pa.array(units.values(), pa.string()).take(positions)
        yield rows.rename_columns({"subject": "sensor"}).append_column("unit", unit)


def _results(
    site: Site, backend: Backend, method: Method, narrowings: tuple[Narrowing, ...] = ()
) -> Iterator[pa.Table]:
    """At least one table, with each sensor under its own name."""
    ids = Identifiers(site.name)
    plan = plan_summary(method, Stream(READINGS, None, narrowings=narrowings), ids, site.calendar, "summary")
    copies = method.size * -(-method.over // method.every) if isinstance(method, Chain) else 1
    for span in list(_steps(plan, backend, max(1, _ROWS // copies))) or [Span(0, 0)]:
        rows = plan.evaluate(span, {}, backend)
        yield rows.set_column(rows.column_names.index("sensor"), "sensor", ids.names("sensor", rows["sensor"]))


def _steps(plan: Plan, backend: Backend, most: int) -> Iterator[Span]:
    """They cover each window that holds a reading, up to the first that ends after the last, and skip long gaps."""
    query = f"SELECT min(time) AS first, max(time) AS last, count(*) AS n FROM {READINGS} GROUP BY time // {HOUR}"
    hours = backend.run(f"{query} ORDER BY first", {}).to_pylist()
    if not hours:
        return
    (window,) = plan.windows.windows
    start, taken = hours[0]["first"], 0
    for hour, following in pairwise(hours):
        taken += hour["n"]
        if taken + following["n"] > most or following["first"] - start > _LONGEST_STEP:
            # A window of days is longer than it says where the clocks go back.
            yield Span(start, min(following["first"], hour["last"] + window.range + DAY))
            start, taken = following["first"], 0
    yield Span(start, plan.windows.following(hours[-1]["last"]))
