"""One summary for each sector and day, made from the results of the built-in rules."""

from datetime import date

import pyarrow as pa

from waves.database import sql
from waves.filters import FilterGraph
from waves.lake import Lake
from waves.rdf.vocabulary import WAVES
from waves.results import END, Results
from waves.timeline import TIMESTAMP


def summarise(lake: Lake, graph: FilterGraph, days: list[date], results: Results) -> pa.Table:
    spans = [graph.calendar.span(day) for day in days]
    sectors = lake.site.sectors
    tables = {
        "days": pa.table(
            {"day": days, "day_start": [span.start for span in spans], "day_end": [span.end for span in spans]}
        ),
        "sectors": pa.table(
            {
                "sector": pa.array([sector.id for sector in sectors], pa.string()),
                "valid_from": pa.array([sector.period.start for sector in sectors], pa.int64()),
                "valid_until": pa.array([sector.period.end for sector in sectors], pa.int64()),
            }
        ),
    }
    for name, rule_name, column, predicate in (
        ("inflows", "net-inflow", "inflow_m3h", WAVES.inflow),
        ("nights", "night-flow", "night_flow_m3h", WAVES.nightFlow),
    ):
        rule = graph.rules[rule_name]
        rows = rule.select(
            results[rule.table], {"sector": (WAVES.sector, pa.string()), column: (predicate, pa.float64())}
        )
        tables[name] = pa.table(
            {END: rows[END], "sector": graph.ids.names("sector", rows["sector"]), column: rows[column]}
        )
    for name, table in tables.items():
        lake.db.register(name, table)
    summaries = lake.db.sql(sql("lake/sector_days")).to_arrow_table()
    return summaries.set_column(0, END, summaries[END].cast(TIMESTAMP))
