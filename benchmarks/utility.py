"""Made-up exports of a large utility: its flow meters, and its customers' meters."""

from dataclasses import dataclass
from datetime import date, datetime
from pathlib import Path

import duckdb

METERS_A_SECTOR = 10
CUSTOMERS_A_SECTOR = 1000


@dataclass(frozen=True)
class Burst:
    sector: int
    start: datetime
    flow_m3h: float


def describe_city(folder: Path, meters: int) -> None:
    sectors = (
        f"S{first // METERS_A_SECTOR} = {{ in = {[f'F{first + n}' for n in range(METERS_A_SECTOR)]} }}"
        for first in range(0, meters, METERS_A_SECTOR)
    )
    sensors = (f'F{n} = {{ measures = "flow", unit = "m3/h" }}' for n in range(meters))
    _write_site(folder, "[sensors]", *sensors, "[sectors]", *sectors)


def export_flows(folder: Path, meters: int, day: date, burst: Burst | None = None) -> None:
    """A reading a minute, in a CSV file an hour."""
    lost = "0"
    if burst:
        lost = f"if(meter = {burst.sector * METERS_A_SECTOR} AND stamp >= '{burst.start}', {burst.flow_m3h}, 0)"
    for hour in range(24):
        _export(
            folder / "inbox" / f"flows-{day}-{hour:02}.csv",
            f"""SELECT 'F' || meter AS sensor, strftime(stamp, '%Y-%m-%dT%H:%M:%SZ') AS time,
                       round({_flow("meter", "stamp")} + {lost}, 2) AS value
                FROM (SELECT DATE '{day}' + to_minutes({60 * hour} + range) AS stamp FROM range(60)),
                     range({meters}) meters(meter)
                ORDER BY stamp, meter""",
        )


def describe_customers(folder: Path, customers: int) -> None:
    """Each sector has one flow meter. The customers' meters are dials, in litres."""
    sectors = range(customers // CUSTOMERS_A_SECTOR)
    _write_site(folder, 'sensors = "fleet.csv"', "[sectors]", *(f'S{n} = {{ in = ["F{n}"] }}' for n in sectors))
    _export(
        folder / "fleet.csv",
        f"""SELECT 'F' || range AS id, 'flow' AS measures, 'm3/h' AS unit, NULL AS sector, NULL AS customer
            FROM range({len(sectors)})
            UNION ALL
            SELECT 'C' || range, 'index', 'L', 'S' || range // {CUSTOMERS_A_SECTOR}, true FROM range({customers})""",
    )


def export_dials(folder: Path, customers: int, day: date) -> None:
    """A reading an hour. Customers draw nothing before 06:00, and then about 20 litres an hour."""
    for hour in range(24):
        stamp, drawing = f"TIMESTAMP '{day} {hour:02}:00:00'", 18 * (day - date(2024, 1, 1)).days + max(0, hour - 6)
        _export(
            folder / "inbox" / f"dials-{day}-{hour:02}.csv",
            f"""SELECT 'F' || range AS sensor, {stamp} AS time, round({_flow("range", stamp)}, 2) AS value
                FROM range({customers // CUSTOMERS_A_SECTOR})
                UNION ALL
                SELECT 'C' || range, {stamp}, (15 + range % 11) * {drawing} + hash(range, {drawing}) % 15
                FROM range({customers})""",
        )


def _flow(meter: str, stamp: str) -> str:
    cycle = f"cos(2 * pi() * (epoch({stamp}) - 3 * 3600) / 86400)"
    return f"(20 + {meter} % 17 - 9 * {cycle} + hash({meter}, {stamp}) % 200 / 100)"


def _write_site(folder: Path, *lines: str) -> None:
    (folder / "inbox").mkdir(parents=True)
    (folder / "site.toml").write_text("\n".join(['name = "City"', 'timezone = "UTC"', *lines, ""]))


def _export(file: Path, query: str) -> None:
    duckdb.connect().sql(query).write_csv(str(file))
