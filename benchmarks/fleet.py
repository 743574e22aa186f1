"""A made-up site for the benchmarks on queries: a million readings a day."""

from datetime import date, timedelta
from pathlib import Path

import duckdb

from waves.ingest import ingest
from waves.lake import open_lake
from waves.site import Site, load_site

FIRST = date(2024, 1, 1)
SENSORS, SECTORS = 700, 70
READINGS_A_DAY = SENSORS * 1440
QUERIES = {file.stem: file for file in sorted(Path(__file__).with_name("queries").glob("*.rspql"))}


def make_site(folder: Path, days: int) -> Site:
    """Each flow meter reports every minute, a value from 0 to 100. The exports are ingested."""
    (folder / "inbox").mkdir(parents=True)
    sensors = (f'F{n} = {{ measures = "flow", unit = "m3/h", sector = "S{n % SECTORS}" }}' for n in range(SENSORS))
    sectors = (f'S{n} = {{ in = ["F{n}"] }}' for n in range(SECTORS))
    settings = ['name = "Fleet"', 'timezone = "UTC"', "[sensors]", *sensors, "[sectors]", *sectors]
    (folder / "site.toml").write_text("\n".join(settings))
    for day in (FIRST + timedelta(days=n) for n in range(days)):
        rows = f"""
            SELECT TIMESTAMP '{day}' + to_minutes(minute) AS time, 'F' || n AS sensor,
                   hash(DATE '{day}', minute, n) % 10000 / 100 AS value
            FROM range(1440) minutes(minute), range({SENSORS}) sensors(n)"""
        duckdb.connect().sql(rows).write_csv(str(folder / "inbox" / f"{day}.csv"))
    site = load_site(folder)
    with open_lake(site) as lake:
        ingest(lake, FIRST + timedelta(days=days - 1))
    return site
