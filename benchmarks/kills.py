"""Kills the morning run at seeded moments while an operator writes, and compares the site with an undisturbed twin.

    python benchmarks/kills.py [--kills 50] [--on-spark 4] [--seed 0]

Each morning brings an export, live readings, and often a correction of earlier days. Its run is killed up to three
times, and then let end. Exits with 0 if no reading, alert or note is lost or doubled, and all results are equal.
"""

import argparse
import logging
import multiprocessing
import os
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from datetime import date, timedelta
from pathlib import Path
from threading import Event

import numpy as np
import pandas as pd
import psutil
import pyarrow as pa

import waves
from waves.background import in_background
from waves.care.stores import rows_of
from waves.lake import Days, Readings, open_lake
from waves.lake.archive import SCHEMA, open_archive
from waves.runs.history import record_path
from waves.serving import list_alerts
from waves.serving.journal import open_journal
from waves.serving.records import STATUSES
from waves.serving.words import record
from waves.site import Site
from waves.timeline import HOUR

SECTORS, FIRST, MORNING, MOST_A_MORNING = 6, date(2024, 1, 1), date(2024, 1, 20), 3
SETTINGS = "\n".join(
    [
        'name = "Town"\ntimezone = "UTC"\n[sensors]\nP = { measures = "pressure", unit = "bar", min_bar = 2.5 }',
        *(f'F{n} = {{ measures = "flow", unit = "m3/h" }}' for n in range(SECTORS)),
        "[sectors]",
        *(f'S{n} = {{ in = ["F{n}"] }}' for n in range(SECTORS)),
    ]
)
Word = tuple[str, str, str | None]


def flows(seed: int, days: int) -> pd.DataFrame:
    """From the 18th on, a sector bursts each day, and is repaired two days later."""
    index = pd.date_range(FIRST, periods=24 * days, freq="h", tz="UTC", name="time")
    noise = np.random.default_rng(seed).normal(0, 0.01, (len(index), SECTORS))
    values = 50 * (1 - 0.4 * np.cos((index.hour.to_numpy()[:, None] - 3) * np.pi / 12) + noise)
    for day in range(17, days):
        values[24 * day + 2 : 24 * day + 40, day % SECTORS] += 12
    return pd.DataFrame(values.round(3), index, [f"F{n}" for n in range(SECTORS)])


def deliver(site: Site, day: date, table: pd.DataFrame, number: int) -> None:
    table.to_csv(site.inbox / f"{day}.csv")
    times = site.calendar.midnight(day) + HOUR * np.arange(24)
    values = np.where((np.arange(24) // 3 == 3) & (number % 4 == 0), 1.0, 3.5 + np.arange(24) / 100)
    columns = [["P"] * 24, [""] * 24, times, values, [0] * 24, times]
    with open_archive(site) as archive:
        archive.append("sensors", number or None, number + 1, pa.table(columns, schema=SCHEMA))


def _work(folder: Path, day: date, engine: str) -> None:
    os.setpgid(0, 0)
    logging.disable(logging.WARNING)
    waves.run(waves.load_site(folder), day, engine=engine, slice="3h" if engine == "spark" else None)


def attempt(site: Site, day: date, engine: str, is_due: Callable[[float], bool]) -> tuple[bool, float]:
    """Return whether it was killed, and its CPU seconds, by which moments are drawn so that load does not move them."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["__main__", "waves.morning"])
    (process := context.Process(target=_work, args=(site.folder, day, engine))).start()
    assert process.pid
    seconds = 0.0
    try:
        with suppress(psutil.NoSuchProcess):
            watched = psutil.Process(process.pid)
            while process.is_alive() and not is_due(seconds := sum(watched.cpu_times()[:2])):
                time.sleep(0.003)
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.join()
    if process.exitcode not in (0, -signal.SIGKILL):
        sys.exit(f"The run of {day} has failed.")
    return bool(process.exitcode), seconds


def in_mid_stream(site: Site, pause: float) -> Callable[[float], bool]:
    """Some time after one more micro-batch is stored. Until then, Spark only starts."""
    before, seen = set(site.var.glob("replays/*/batch-*")), list[float]()

    def is_due(_: float) -> bool:
        if not seen and set(site.var.glob("replays/*/batch-*")) - before:
            seen.append(time.monotonic())
        return bool(seen) and time.monotonic() > seen[0] + pause

    return is_due


@contextmanager
def operator(site: Site, seed: int, words: list[Word]) -> Iterator[None]:
    def write() -> None:
        while not stop.wait(0.1):
            with open_journal(site) as journal:
                alert = chance.choice(journal.alerts()).id
            status, note = chance.choice([None, *STATUSES]), f"note {len(words)}"
            record(site, alert, status=status, note=note)
            words.append((alert, note, status))

    stop, chance = Event(), random.Random(seed)
    writing = in_background(write)
    try:
        yield
    finally:
        stop.set()
        writing.result()


def rounded(value: object) -> object:
    """Two engines agree only within 1e-9. The offset keeps readings' own decimals away from a tie."""
    if isinstance(value, list):
        return [*map(rounded, value)]
    return f"{value + np.pi / 1e6:.4f}" if isinstance(value, float) else value


def counted(rows: Iterable[dict[str, object]]) -> Counter[object]:
    return Counter(str(rounded([*row.values()])) for row in rows)


def facts(site: Site, last: date) -> dict[str, Counter[object]]:
    with open_lake(site) as lake, open_journal(site) as journal:
        span = site.calendar.span(FIRST, last)
        Readings(lake).load(span)
        tables = sorted({file.stem for file in lake.folder.glob("results/*/*.parquet")})
        parts = [part for table in tables for part in Days(lake).results(table, span)]
        alerts = [{"id": each.id, "is": each.verdict, **vars(each.alert)} for each in journal.alerts()]
        return {
            "readings": counted(lake.db.sql("FROM readings").to_arrow_table().to_pylist()),
            "results": counted(row for part in parts for row in part.to_pylist()),
            "alerts": counted(alerts),
        }


def words_in(site: Site) -> list[Word]:
    query = "SELECT alert, note, iif(act = 'status', status, NULL) FROM statuses ORDER BY id"
    return [tuple(row) for row in rows_of(site.journal_file, query)]


def campaign(work: Path, kills: int, on_spark: int, seed: int) -> bool:
    chance, table, words = random.Random(seed), flows(seed, 20 + 2 * kills), list[Word]()
    for name in ("calm", "harried"):
        (work / name / "inbox").mkdir(parents=True)
        (work / name / "site.toml").write_text(SETTINGS)
    calm, harried = sites = waves.load_site(work / "calm"), waves.load_site(work / "harried")
    for site in sites:
        deliver(site, MORNING, table[: str(MORNING)], 0)
        attempt(site, MORNING, "duckdb", lambda _: False)

    left, number, faults = Counter(duckdb=kills - on_spark, spark=on_spark), 0, Counter[str]()
    while left.total():
        day = MORNING + timedelta(number := number + 1)
        engine = "spark" if left["spark"] and (number % 5 == 2 or not left["duckdb"]) else "duckdb"
        export = table[str(day - timedelta(chance.choice([0, 0, 1, 3]))) : str(day)] + number / 100
        for site in sites:
            deliver(site, day, export, number)
        _, seconds = attempt(calm, day, "duckdb", lambda _: False)
        with operator(harried, seed + number, words):
            for share in [chance.random() for _ in range(min(left[engine], MOST_A_MORNING))]:
                is_due = in_mid_stream(harried, 2 * share) if engine == "spark" else (share * seconds).__le__
                left[engine] -= attempt(harried, day, engine, is_due)[0]
            attempt(harried, day, engine, lambda _: False)
        expected, found = facts(calm, day), facts(harried, day)
        expected["notes"], found["notes"] = Counter(words), Counter(words_in(harried))
        for kind in expected:
            faults[f"{kind} lost"] += (expected[kind] - found[kind]).total()
            faults[f"{kind} doubled"] += (found[kind] - expected[kind]).total()
        print(f"{day} on {engine}: {kills - left.total()} kills, {faults.total()} differences", file=sys.stderr)

    last_words = {alert: status for alert, _, status in words if status}
    shown = {each["id"]: each["status"] for each in list_alerts(harried)}
    faults["statuses lost"] = sum(shown.get(alert, status) != status for alert, status in last_words.items())
    steps = rows_of(record_path(harried), "SELECT name, count(*) FROM steps WHERE outcome = 'stopped' GROUP BY name")
    print(f"{kills} kills in {number} mornings, {on_spark} of them on Spark, with seed {seed}.")
    print("Killed during: " + ", ".join(f"{name} {count}" for name, count in steps))
    for kind, rows in expected.items():
        print(f"{kind:9}{rows.total():7,}  lost {faults[f'{kind} lost']}, doubled {faults[f'{kind} doubled']}")
    print(f"statuses {len(last_words):7,}  lost {faults['statuses lost']}")
    return not faults.total()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--on-spark", type=int, default=4)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    if not 0 <= options.on_spark <= options.kills > 0:
        parser.error("--kills is at least 1, and counts those of --on-spark")
    with tempfile.TemporaryDirectory() as work:
        sys.exit(not campaign(Path(work), options.kills, options.on_spark, options.seed))


if __name__ == "__main__":
    main()
