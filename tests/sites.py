"""Small invented sites, and ways to look at what a run made of them."""

import html
import re
import sys
from datetime import date
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

import waves
from waves.lake import Days, Readings, open_lake
from waves.serving import list_alerts

ZONE = "Europe/Paris"
COMMAND = str(Path(sys.executable).with_name("waves"))

TOWN = """
[sensors]
F1 = { measures = "flow", unit = "m3/h" }
F2 = { measures = "flow", unit = "m3/h" }

[sectors]
North = { in = ["F1"], out = ["F2"] }
South = { in = ["F2"] }
"""

WORKS = """
[sensors]
F1 = { measures = "flow", unit = "m3/h" }
F2 = { measures = "flow", unit = "m3/h" }
C1 = { measures = "index", unit = "m3" }
T1 = { measures = "level", unit = "m" }
P1 = { measures = "pressure", unit = "bar", sector = "North", min_bar = 2.5 }
P2 = { measures = "pressure", unit = "bar" }

[sectors]
North = { in = ["F1"], out = ["F2"] }
South = { in = ["F2"], tanks = { T1 = { area_m2 = 100 } } }
"Île" = { in = ["C1"] }
"""


def make_site(folder, body=TOWN, head="", zone=ZONE, name="Town"):
    (folder / "inbox").mkdir(parents=True, exist_ok=True)
    (folder / "site.toml").write_text(f'name = "{name}"\ntimezone = "{zone}"\n{head}\n{body}', encoding="utf-8")
    return folder


def times(first, last, step="1h", zone=ZONE):
    end = pd.Timestamp(last) + pd.Timedelta(days=1)
    return pd.date_range(first, end, freq=step, tz=zone, inclusive="left", name="time")


def demand(index, mean, seed):
    """A daily cycle with its low at 03:00, and 1% of noise."""
    cycle = 1 - 0.4 * np.cos((index.hour + index.minute / 60 - 3) * np.pi / 12)
    return pd.Series(mean * (cycle + np.random.default_rng(seed).normal(0, 0.01, len(index))), index)


def town_flows(first="2024-01-01", last="2024-01-20", burst=None, step="1h"):
    """North draws about 50 m3/h and South about 20. `burst` is when North begins to lose 10 more."""
    index = times(first, last, step)
    north, south = demand(index, 50, 1), demand(index, 20, 2)
    if burst:
        north[burst:] += 10
    return pd.DataFrame({"F1": north + south, "F2": south}).round(3)


def works_readings(first, last, burst=None):
    table = town_flows(first, last, burst, "20min")
    table["T1"] = (3 + 0.1 * np.sin(np.arange(len(table)) * np.pi / 36)).round(4)
    table["C1"] = (demand(table.index, 9, 3) / 3).cumsum().round(3)
    table["P1"] = (4.5 - table["F1"] / 50).round(2)
    table["P2"] = 3.0
    return table


def deliver(folder, table, name="export.csv"):
    table.to_csv(folder / "inbox" / name)


def run(folder, first, last=None, engine="duckdb", **options):
    to = last and date.fromisoformat(last)
    return waves.run(waves.load_site(folder), date.fromisoformat(first), to, engine=engine, **options)


def alerts(folder):
    return list_alerts(waves.load_site(folder))


def results(folder, table, first="2000-01-02", last="2068-01-01"):
    with open_lake(waves.load_site(folder)) as lake:
        span = lake.site.calendar.span(date.fromisoformat(first), date.fromisoformat(last))
        parts = Days(lake).results(table, span)
    return pa.concat_tables(parts, promote_options="default").to_pandas() if parts else pd.DataFrame()


def readings(folder, first, last=None):
    with open_lake(waves.load_site(folder)) as lake:
        Readings(lake).load(lake.site.calendar.span(date.fromisoformat(first), date.fromisoformat(last or first)))
        return lake.db.sql("FROM readings ORDER BY time, sensor").df()


def manifest(folder, query):
    with open_lake(waves.load_site(folder)) as lake:
        return [tuple(row) for row in lake.manifest.execute(query)]


def raw_exports(folder):
    hashes = manifest(folder, "SELECT DISTINCT sha256 FROM deliveries")
    return [folder / "var/lake/raw" / sha256[:2] / sha256 for (sha256,) in hashes]


def commits(folder):
    """Each committed day's folder, which changes whenever the day is computed again."""
    return dict(manifest(folder, "SELECT day, folder FROM days"))


def assert_same_results(one, other, **days):
    tables = {file.stem for site in (one, other) for file in site.glob("var/lake/results/*/*.parquet")}
    assert {"rule_net_inflow", "state_losses", "sector_days"} <= tables
    for table in tables:
        found, expected = results(one, table, **days), results(other, table, **days)
        pd.testing.assert_frame_equal(found, expected, rtol=1e-9, atol=1e-9, obj=table)
    if not days:
        pd.testing.assert_frame_equal(pd.DataFrame(alerts(one)), pd.DataFrame(alerts(other)), rtol=1e-9)


def text_of(report):
    body = report.read_text(encoding="utf-8").partition("<body>")[2]
    return " ".join(html.unescape(re.sub(r"<[^>]+>", "", body)).split())
