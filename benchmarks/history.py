"""Whether a morning's work grows with history: the 365th morning of a made-up town against its 60th.

    python benchmarks/history.py [--engine NAME] [--rounds N] [--keep FOLDER] [--sectors N] [--mornings EARLY LATE]

Each sector has two flow meters and a pressure logger, read every 15 minutes. Bursts, dead loggers and low pressures
come at random, so that alerts pile up. A day's export is one file, and stays in the inbox.

Running every morning in full would take a quarter of an hour. So the past is computed in large steps, which give the
same results, and then stored as its mornings would: each day has its own delivery, recorded run, commit, merge of
alerts, compaction and entries in the catalog. The triplestore is written once a week, and a report once a month, with
copies for the other days. The two mornings before a timed one are real. Both timed mornings are of the same date and
have the same readings, so only the length of the past differs. Neither is the one in a month that compacts.

Each round times the whole `waves run` on both sites, from a fresh copy of `var/`. Exits with 0 if the median of the
late morning is at most 1.2 times that of the early one.
"""

import argparse
import logging
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from datetime import date, timedelta
from multiprocessing import get_context
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from commands import WAVES, timed

import waves
from waves.clock import Pace
from waves.engines import Replay
from waves.engines.duckdb import DuckDBEngine
from waves.filters import State, Step
from waves.ingest import ingest
from waves.lake import open_lake
from waves.lineage import cataloguing, keep_recipe
from waves.morning import graph_of
from waves.replay import replay_days
from waves.report import report_path, write_report
from waves.results import Results, combine, ending_in
from waves.runs import Recorder
from waves.serving import publish
from waves.serving.journal import open_journal
from waves.serving.merge import merge_alerts
from waves.timeline import ONE_DAY, Span, days_between
from waves.upkeep import tidy

MOST = 1.2
LAST = date(2024, 11, 20)
READINGS_A_DAY = 96
REAL_MORNINGS = 2
# The chance that each begins in a sector on a day, and the days that it lasts.
BURST, DEAD_LOGGER, LOW_PRESSURE = (0.01, 3), (0.004, 4), (0.004, 1)


def describe(folder: Path, sectors: int) -> None:
    numbers = range(sectors)
    lines = [
        'name = "Town"\ntimezone = "UTC"\n[sensors]',
        *(f'{kind}{n} = {{ measures = "flow", unit = "m3/h" }}' for n in numbers for kind in "AB"),
        *(f'P{n} = {{ measures = "pressure", unit = "bar", sector = "S{n}", min_bar = 2 }}' for n in numbers),
        "[sectors]",
        *(f'S{n} = {{ in = ["A{n}", "B{n}"] }}' for n in numbers),
    ]
    (folder / "inbox").mkdir(parents=True)
    (folder / "site.toml").write_text("\n".join(lines))


def deliver(folder: Path, sectors: int, day: date) -> None:
    """The readings depend on the date alone."""

    def struck(kind: int, chance: float, days: int) -> np.ndarray:
        draws = (np.random.default_rng([day.toordinal() - age, kind]).random(sectors) for age in range(days))
        return np.asarray(np.any([each < chance for each in draws], axis=0))

    bursts, dead, low = (struck(kind, *each) for kind, each in enumerate((BURST, DEAD_LOGGER, LOW_PRESSURE), 1))
    random, shape = np.random.default_rng([day.toordinal(), 0]), (READINGS_A_DAY, sectors)
    hours = np.arange(READINGS_A_DAY)[:, None] * 24 / READINGS_A_DAY
    inflows = np.random.default_rng(1).uniform(10, 90, sectors) * (
        1 - 0.4 * np.cos((hours - 3) * np.pi / 12) + 0.3 * bursts
    )
    flows = [inflows * share * random.normal(1, 0.03, shape) for share in (0.6, 0.4)]
    pressures = np.where(dead, np.nan, random.normal(4, 0.1, shape) - 2.5 * (low & (abs(hours - 9) < 2)))
    values = np.hstack([*flows, pressures]).round(2)
    times = np.datetime64(day, "s") + (hours.ravel() * 3600).astype("timedelta64[s]")
    names = [f"{kind}{n}" for kind in "ABP" for n in range(sectors)]
    rows = pa.table({"time": times.repeat(len(names)), "sensor": names * len(times), "value": values.ravel()})
    pyarrow.csv.write_csv(rows.filter(~np.isnan(values.ravel())), folder / "inbox" / f"{day}.csv")


class Mornings(DuckDBEngine):
    """Hands over its large steps a day at a time. The runner commits each, and the rest of that morning follows."""

    def replay(self, replay: Replay) -> Iterator[Step]:
        lake, calendar, report = replay.lake, replay.graph.calendar, None
        day, held = calendar.day_of(replay.state.watermark), Results()
        for step in super().replay(replay):
            held = combine([held, step.results])
            while (span := calendar.span(day)).end <= step.state.watermark:
                recorded = Recorder(lake.site, day, day, self.name).step
                with recorded("replay"):
                    keep_recipe(lake, replay.graph)
                    yield Step(State(span.end), {name: ending_in(rows, span) for name, rows in held.items()})
                with recorded("publish"):
                    publish(lake) if day.weekday() == 0 else merge_alerts(lake)
                with recorded("report"):
                    if report is None or day.day == 1:
                        report = write_report(lake, day)
                    else:
                        shutil.copytree(
                            report.parent, report_path(lake.site, day).parent, copy_function=shutil.copyfile
                        )
                    tidy(lake)
                day += ONE_DAY
            held = {name: ending_in(rows, Span(span.start)) for name, rows in held.items()}


def build(folder: Path, sectors: int, morning: int) -> None:
    """A site on the eve of that morning, whose export has come. `eve/` is its `var/`."""
    logging.disable(logging.INFO)
    shutil.rmtree(folder, ignore_errors=True)
    describe(folder, sectors)
    site, days = waves.load_site(folder), days_between(LAST - timedelta(days=morning - 1), LAST - ONE_DAY)
    past, recent = days[:-REAL_MORNINGS], days[-REAL_MORNINGS:]
    with open_lake(site) as lake, cataloguing(lake):
        for day in past:
            deliver(folder, sectors, day)
            ingest(lake, day)
        replay_days(lake, graph_of(lake), past[0], past[-1], Mornings(), Pace())
    for day in recent:
        deliver(folder, sectors, day)
        waves.run(site, day, engine="duckdb")
    with open_journal(site) as journal:
        print(f"Before morning {morning}: {len(journal.alerts())} alerts", flush=True)
    deliver(folder, sectors, LAST)
    site.var.rename(folder / "eve")


def measure(folder: Path, engine: str) -> float:
    """The inbox stays in place, since a copy of an export would be read again to see if it had changed."""
    shutil.rmtree(folder / "var", ignore_errors=True)
    shutil.copytree(folder / "eve", folder / "var")
    os.sync()
    seconds, _, output = timed(WAVES, "run", folder, "--day", LAST, "--engine", engine)
    if any(sign in output for sign in ("Catching up", "Redoing", "Set aside", "not up to date", "goes on without")):
        sys.exit(f"That was no ordinary morning:\n{output}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--engine", default="duckdb", help="the default is the stricter: it has less fixed cost")
    parser.add_argument("--rounds", type=int, default=7)
    parser.add_argument("--keep", type=Path, help="build the sites in this folder, unless they are there")
    parser.add_argument("--sectors", type=int, default=100)
    parser.add_argument("--mornings", type=int, nargs=2, default=[60, 365], metavar=("EARLY", "LATE"))
    options = parser.parse_args()
    if not REAL_MORNINGS + 1 < options.mornings[0] < options.mornings[1]:
        parser.error(f"EARLY must be above {REAL_MORNINGS + 1}, and LATE above EARLY.")
    with tempfile.TemporaryDirectory() as work:
        place = (options.keep or Path(work)).resolve()
        sites = {morning: place / f"{options.sectors}-sectors-morning-{morning}" for morning in options.mornings}
        with ProcessPoolExecutor(2, get_context("spawn")) as pool:
            missing = ((site, morning) for morning, site in sites.items() if not (site / "eve").exists())
            for built in [pool.submit(build, site, options.sectors, morning) for site, morning in missing]:
                built.result()
        rounds = [[measure(site, options.engine) for site in sites.values()] for _ in range(options.rounds)]
    medians = []
    for morning, times in zip(sites, zip(*rounds, strict=True), strict=True):
        medians.append(statistics.median(times))
        print(f"Morning {morning}, {options.engine}: {medians[-1]:.2f} s ({min(times):.2f} to {max(times):.2f})")
    print(f"Ratio: {medians[1] / medians[0]:.2f} (at most {MOST})")
    sys.exit(medians[1] > MOST * medians[0])


if __name__ == "__main__":
    main()
