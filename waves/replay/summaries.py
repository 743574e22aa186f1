"""One summary for each sector and day, made from the results of the built-in rules."""

from collections.abc import Mapping
from datetime import date

import pyarrow as pa
import pyarrow.compute as pc
from pyoxigraph import NamedNode

from waves.database import sql
from waves.filters import FilterGraph
from waves.lake import Days, Lake
from waves.rdf.vocabulary import WAVES
from waves.results import END, START, Results, conform
from waves.timeline import ONE_DAY, TIMESTAMP

_SECTORS = pa.schema([("sector", pa.string()), ("valid_from", pa.int64()), ("valid_until", pa.int64())])


def summarise(lake: Lake, graph: FilterGraph, days: list[date], results: Results) -> pa.Table:
    """The summaries of these days, and those of the day before each that its readings complete."""
    calendar = graph.calendar

    def rows_of(name: str, **wanted: tuple[NamedNode, pa.DataType]) -> Mapping[str, pa.ChunkedArray]:
        rule = graph.rules[name]
        earlier = Days(lake).results(rule.table, calendar.span(days[0] - ONE_DAY))
        table = pa.concat_tables([*(conform(part, rule.plan.schema) for part in earlier), results[rule.table]])
        rows = rule.select(table, {"sector": (WAVES.sector, pa.string()), **wanted})
        columns = {name: rows[name] for name in rows.column_names}
        return columns | {"sector": graph.ids.names("sector", rows["sector"]), "known_from": rows[END].cast(pa.int64())}

    interval = {"since": (WAVES.intervalStart, TIMESTAMP), "until": (WAVES.intervalEnd, TIMESTAMP)}
    inflows = dict(rows_of("net-inflow", inflow_m3h=(WAVES.inflow, pa.float64()), **interval))
    for column, default in (("since", START), ("until", END)):
        inflows[column] = pc.coalesce(inflows[column], inflows[default]).cast(pa.int64())
    views = [
        {
            "day": day,
            "day_start": (span := calendar.span(day)).start,
            "day_end": span.end,
            "known_at": calendar.span(today).end,
        }
        for today in days
        for day in (today - ONE_DAY, today)
    ]
    sectors = [
        {"sector": sector.id, "valid_from": sector.period.start, "valid_until": sector.period.end}
        for sector in lake.site.sectors
    ]
    lake.db.register("inflows", pa.table(inflows))
    lake.db.register("nights", pa.table(rows_of("night-flow", night_flow_m3h=(WAVES.nightFlow, pa.float64()))))
    lake.db.register("days", pa.Table.from_pylist(views))
    lake.db.register("sectors", pa.Table.from_pylist(sectors, _SECTORS))
    summaries = lake.db.sql(sql("lake/sector_days")).to_arrow_table()
    return summaries.set_column(0, END, summaries[END].cast(TIMESTAMP))
