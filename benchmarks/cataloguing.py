"""What cataloguing adds to a morning run, on L-Town and on a made-up city, each with a history.

    python benchmarks/cataloguing.py [LTOWN_FOLDER] [--sectors N] [--days N] [--mornings N] [--engine NAME]...

Each morning gets a new export and runs `waves run` in a new process. Every call from the pipeline into the catalog is
timed there, with its publication and the import of its code, and set against the rest of that same command.
Exits with 0 if the median is at most 5% everywhere.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from datetime import date, timedelta
from importlib import import_module
from inspect import isfunction
from pathlib import Path
from typing import Any

from commands import WAVES, timed

MOST = 0.05
CATALOG = ("waves.catalog", "waves.lineage")
PIPELINE = ("cli", "collect", "delivery.sending", "engines", "ingest", "replay", "report.outputs", "runs", "serving")
LAST = date(2019, 12, 31)
BURSTS_A_SECTOR_DAY = 0.02

Exports = Callable[[Path, date, date], None]
"""Puts some days' readings in a site's inbox."""


class Stopwatch:
    def __init__(self) -> None:
        self.seconds, self._depth = 0.0, 0

    @contextmanager
    def running(self) -> Iterator[None]:
        started, self._depth = time.perf_counter(), self._depth + 1
        try:
            yield
        finally:
            self._depth -= 1
            self.seconds += 0 if self._depth else time.perf_counter() - started

    def timing(self, function: Callable[..., Any]) -> Callable[..., Any]:
        def call(*arguments: Any, **options: Any) -> Any:
            with self.running():
                result = function(*arguments, **options)
            return self._around(result) if isinstance(result, AbstractContextManager) else result

        return call

    @contextmanager
    def _around(self, context: AbstractContextManager[Any]) -> Iterator[Any]:
        with self.running():
            value = context.__enter__()
        yield value
        with self.running():
            context.__exit__(None, None, None)


def run_timed(arguments: list[str]) -> None:
    """Run the command in this process, and print the seconds that the catalog took."""
    watch = Stopwatch()
    for name in PIPELINE:
        import_module(f"waves.{name}")
    with watch.running():
        import_module("waves.morning")
    for name, module in list(sys.modules.items()):
        if name.startswith("waves.") and not name.startswith(CATALOG):
            for key, value in list(vars(module).items()):
                if isfunction(value) and value.__module__.startswith(CATALOG):
                    setattr(module, key, watch.timing(value))
    try:
        import_module("waves.cli").main(arguments)
    finally:
        print(json.dumps(watch.seconds))


def ltown(source: Path, site: Path) -> Exports:
    for name in ("site.toml", "L-TOWN.inp"):
        shutil.copyfile(source / name, site / name)

    def deliver(site: Path, first: date, last: date) -> None:
        for file in (source / "inbox").glob("*.csv"):
            header, *rows = file.read_text().splitlines(keepends=True)
            rows = [row for row in rows if str(first) <= row[:10] <= str(last)]
            (site / "inbox" / f"{file.stem}-{last}.csv").write_text("".join([header, *rows]))

    return deliver


def city(sectors: int, site: Path) -> Exports:
    """Each sector has an hourly flow meter and pressure logger. A burst lasts three days."""
    import numpy as np

    numbers = range(sectors)
    lines = [
        'name = "City"\ntimezone = "UTC"\n[sensors]',
        *(f'F{n} = {{ measures = "flow", unit = "m3/h" }}' for n in numbers),
        *(f'P{n} = {{ measures = "pressure", unit = "bar", sector = "S{n}" }}' for n in numbers),
        "[sectors]",
        *(f'S{n} = {{ in = ["F{n}"] }}' for n in numbers),
    ]
    (site / "site.toml").write_text("\n".join(lines))
    demands = np.random.default_rng(1).uniform(10, 90, sectors)

    def rows(day: date) -> Iterator[str]:
        begun = (np.random.default_rng(day.toordinal() - age).random(sectors) < BURSTS_A_SECTOR_DAY for age in range(3))
        losses, random = 0.3 * demands * sum(begun), np.random.default_rng([day.toordinal(), 1])
        for hour in range(24):
            flows = demands * (1 - 0.4 * np.cos((hour - 3) * np.pi / 12)) * random.normal(1, 0.02, sectors) + losses
            for kind, values in (("F", flows), ("P", random.normal(4, 0.1, sectors))):
                yield from (f"{day} {hour:02}:00,{kind}{n},{value:.2f}" for n, value in enumerate(values))

    def deliver(site: Path, first: date, last: date) -> None:
        header = "time,sensor,value"
        days = (first + timedelta(days=n) for n in range((last - first).days + 1))
        (site / "inbox" / f"{last}.csv").write_text("\n".join([header, *(row for day in days for row in rows(day))]))

    return deliver


def measure(
    site: Path, deliver: Exports, days: int, mornings: int, engines: list[str]
) -> Iterator[tuple[str, float, float]]:
    """For each engine, the median morning: its seconds without the catalog, and the catalog's."""
    day = LAST - timedelta(days=mornings * len(engines))
    (site / "inbox").mkdir()
    deliver(site, day - timedelta(days=days - 1), day)
    timed(WAVES, "run", site, "--day", day, "--engine", "duckdb")
    for engine in engines:
        found = []
        for _ in range(mornings):
            deliver(site, day := day + timedelta(days=1), day)
            whole, _, output = timed(sys.executable, __file__, "run", site, "--day", day, "--engine", engine)
            if "catalog is not up to date" in output or "Set aside" in output:
                sys.exit(output)
            own = float(output.splitlines()[-1])
            found.append((own / (whole - own), whole - own, own))
        yield engine, *statistics.median_low(found)[1:]


def main() -> None:
    data = Path(os.environ.get("WAVES_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("ltown", nargs="?", type=Path, default=data / "ltown")
    parser.add_argument("--sectors", type=int, default=1000)
    parser.add_argument("--days", type=int, default=60, help="of the city's history. L-Town has all of 2019.")
    parser.add_argument("--mornings", type=int, default=3)
    parser.add_argument("--engine", action="append", help="by default duckdb and spark")
    options = parser.parse_args()
    cases: dict[str, tuple[Callable[[Path], Exports], int]] = {
        "L-Town": (lambda site: ltown(options.ltown, site), 365),
        f"{options.sectors:,} sectors": (lambda site: city(options.sectors, site), options.days),
    }
    shares = []
    for name, (make, days) in cases.items():
        with tempfile.TemporaryDirectory() as work:
            site, engines = Path(work), options.engine or ["duckdb", "spark"]
            for engine, rest, own in measure(site, make(site), days, options.mornings, engines):
                shares.append(own / rest)
                print(f"{name}, {engine}: {own:.3f} s on top of {rest:.2f} s, or {own / rest:.1%}", flush=True)
    sys.exit(max(shares) > MOST)


if __name__ == "__main__":
    run_timed(sys.argv[1:]) if sys.argv[1:2] == ["run"] else main()
