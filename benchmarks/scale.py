"""The whole morning run, on Spark with its default settings, at the size of a large utility.

    python benchmarks/scale.py [burst] [tenfold] [customers]     default: all three

burst       A city of 10,000 flow meters that report every minute, in 1,000 sectors. After 15 days, one sector bursts
            on the morning's day. That must be the only alert, and be in the report.
tenfold     A day of that city, beside a day of 100,000 meters: at most 11 times as long, within 8 GB.
customers   A day of a million customers' dials, read every hour: in its report within three hours.

Memory is that of all the command's processes, the JVM among them. The exports need 10 GB in the temporary folder.
"""

import argparse
import json
import sys
import tempfile
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from pathlib import Path

from commands import WAVES, watched
from utility import Burst, describe_city, describe_customers, export_dials, export_flows

import waves

DAY = date(2024, 6, 19)
METERS, CUSTOMERS, DAYS_OF_HISTORY = 10_000, 1_000_000, 15
MOST_TIMES, MOST_BYTES, MOST_SECONDS = 11, 8e9, 3 * 3600


@dataclass(frozen=True)
class Morning:
    seconds: float
    peak: int
    readings: int
    report: str


def morning(label: str, site: Path) -> Morning:
    seconds, peak, output = watched(WAVES, "run", site, "--day", DAY, "--format", "json")
    run, lake = json.loads(output), sum(each.stat().st_size for each in (site / "var").rglob("*"))
    print(
        f"{label}: {run['readings']:,} readings in {seconds:.0f} s, within {peak / 1e9:.2f} GB; "
        f"var/ holds {lake / 1e9:.2f} GB",
        flush=True,
    )
    return Morning(seconds, peak, run["readings"], Path(run["report"]).read_text())


def burst(work: Path) -> bool:
    added = Burst(sector=417, start=datetime.combine(DAY, time(9, 20)), flow_m3h=25)
    describe_city(work, METERS)
    for ago in range(DAYS_OF_HISTORY, 0, -1):
        export_flows(work, METERS, DAY - timedelta(days=ago))
    seconds, peak, _ = watched(WAVES, "run", work, "--day", DAY - timedelta(days=1), "--engine", "duckdb")
    print(f"{DAYS_OF_HISTORY} days of history, on DuckDB: {seconds:.0f} s, within {peak / 1e9:.2f} GB", flush=True)
    export_flows(work, METERS, DAY, added)
    run, alerts = morning("The morning of the burst", work), waves.read_alerts(waves.load_site(work))
    print(f"Added: {added.flow_m3h} m3/h in S{added.sector} at {added.start}. Alerts:")
    print(alerts[["kind", "sector", "sensor", "started_at", "detected_at", "flow_m3h"]].to_string(index=False))
    sector = f"S{added.sector}"
    return alerts[["kind", "sector"]].to_numpy().tolist() == [["burst", sector]] and sector in run.report


def tenfold(work: Path) -> bool:
    def day_of(meters: int) -> Morning:
        describe_city(site := work / str(meters), meters)
        export_flows(site, meters, DAY)
        return morning(f"{meters:,} meters", site)

    city, large = day_of(METERS), day_of(10 * METERS)
    print(f"Ten times the readings take {large.seconds / city.seconds:.1f} times as long (at most {MOST_TIMES})")
    is_whole = large.readings == 10 * city.readings == 10 * METERS * 1440
    return is_whole and large.seconds <= MOST_TIMES * city.seconds and large.peak <= MOST_BYTES


def customers(work: Path) -> bool:
    describe_customers(work, CUSTOMERS)
    export_dials(work, CUSTOMERS, DAY)
    run = morning(f"{CUSTOMERS:,} customers", work)
    print(f"That is {run.seconds / MOST_SECONDS:.0%} of the three hours")
    # A dial's first reading gives no volume.
    return run.readings >= 23 * CUSTOMERS and run.seconds <= MOST_SECONDS


def main() -> None:
    cases = {each.__name__: each for each in (burst, tenfold, customers)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("cases", nargs="*", choices=[*cases, []], metavar="CASE")
    missed = []
    for name in parser.parse_args().cases or cases:
        with tempfile.TemporaryDirectory() as work:
            missed += [] if cases[name](Path(work)) else [name]
    sys.exit(f"Missed: {', '.join(missed)}" if missed else 0)


if __name__ == "__main__":
    main()
