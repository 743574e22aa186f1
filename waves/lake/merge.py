"""Merges newly parsed deliveries into the lake's readings."""

from collections import Counter
from collections.abc import Collection, Sequence
from pathlib import Path

import pyarrow as pa

from waves.database import read_parquet, sql
from waves.files import flush, unique_name
from waves.lake.readings import Readings
from waves.lake.store import CUSTOMERS, NETWORK, Lake
from waves.site.tags import match_tag


def merge_readings(lake: Lake, files: Sequence[Path], tags: Collection[tuple[str, str]]) -> None:
    """Rewrite the days in which a reading is new or has changed. Call it inside a transaction."""
    known = {tuple(row) for row in lake.manifest.execute("SELECT tag, unit FROM series")}
    lake.manifest.executemany("INSERT INTO series (tag, unit) VALUES (?, ?)", sorted(set(tags) - known))
    _classify_series(lake, tags)
    read_parquet(lake.db, files).create_view("delivered")
    _expose_days(lake, _days_in(lake, "delivered"))
    lake.db.execute(f"CREATE OR REPLACE TEMP TABLE changes AS {sql('lake/changes')}")
    days = _days_in(lake, "changes")
    revision = _rewrite(lake, days)
    lake.manifest.executemany("INSERT OR REPLACE INTO reading_days VALUES (?, ?)", [(day, revision) for day in days])


def reshelve(lake: Lake) -> None:
    """Move the readings of a meter that has been declared a customer's since they came, or the reverse."""
    with lake.transaction():
        if moved := _classify_series(lake, ()):
            Readings(lake).expose(path for (path,) in lake.manifest.execute("SELECT path FROM reading_files"))
            lake.db.register("moved", pa.table({"id": moved}))
            lake.db.execute("CREATE OR REPLACE TEMP TABLE changes AS FROM stored LIMIT 0")
            _rewrite(lake, _days_in(lake, "stored WHERE series IN (FROM moved)"))


def _classify_series(lake: Lake, delivered: Collection[tuple[str, str]]) -> list[int]:
    """Give DuckDB the table `series`, and return those that change shelf. One that leaves site.toml stays put."""
    rows, moved = [], []
    for number, tag, unit, was_customer in lake.manifest.execute(
        "SELECT id, tag, unit, customer FROM series"
    ).fetchall():
        sensors = [match.sensor for match in match_tag(lake.site, tag, unit)]
        customer = any(sensor.entry.customer for sensor in sensors) if sensors else bool(was_customer)
        if customer != was_customer:
            lake.manifest.execute("UPDATE series SET customer = ? WHERE id = ?", (customer, number))
            moved.append(number)
        owner = lake.numbers[sensors[0].id] if sensors else -number
        rows.append({"id": number, "tag": tag, "unit": unit, "customer": customer, "owner": owner})
    if rows:
        owners = Counter(row["owner"] for row in rows if (row["tag"], row["unit"]) in delivered)
        table = pa.Table.from_pylist([{**row, "contested": owners[row["owner"]] > 1} for row in rows])
        lake.db.register("series", table.set_column(0, "id", table["id"].cast(pa.int32())))
    return moved


def _days_in(lake: Lake, source: str) -> list[str]:
    return [str(day) for (day,) in lake.db.execute(f"SELECT DISTINCT day FROM {source}").fetchall()]


def _expose_days(lake: Lake, days: list[str]) -> None:
    query = "SELECT path FROM reading_files WHERE day = ?"
    Readings(lake).expose(path for day in days for (path,) in lake.manifest.execute(query, (day,)))


def _rewrite(lake: Lake, days: list[str]) -> str:
    generation = unique_name()
    _expose_days(lake, days)
    lake.manifest.executemany("DELETE FROM reading_files WHERE day = ?", [(day,) for day in days])
    shelves = lake.manifest.execute("SELECT DISTINCT customer FROM series").fetchall() if days else []
    for (customer,) in shelves:
        shelf = CUSTOMERS if customer else NETWORK
        folder = lake.folder / shelf / generation
        folder.mkdir(parents=True)
        options = "FORMAT parquet, PARTITION_BY day, WRITE_PARTITION_COLUMNS, RETURN_STATS"
        parameters = {"customer": bool(customer), "folder": str(folder)}
        written = lake.db.execute(f"COPY ({sql('lake/merged')}) TO $folder ({options})", parameters).fetchall()
        flush(folder)
        for name, count, *_ in written:
            path = Path(name).relative_to(lake.folder)
            row = (path.as_posix(), path.parent.name.removeprefix("day="), shelf, count)
            lake.manifest.execute("INSERT INTO reading_files VALUES (?, ?, ?, ?)", row)
    return generation
