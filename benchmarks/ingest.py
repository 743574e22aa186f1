"""`waves import` of one large CSV into an empty lake, beside DuckDB's plain copy of it to Parquet.

    python benchmarks/ingest.py [--rows N] [--sensors N] [--runs N] [--scale 10]

The clean file has ISO times in UTC. The French one is in Windows-1252, with semicolons, decimal commas, spaces between
thousands, and local times across the autumn's change of the clocks. DuckDB is told its dialect, and leaves as text what
it cannot type. Both sides are whole processes. Exits with 0 if WAVES takes at most 3 times as long for each file, in
under 2 GB, also with `--scale` times the sensors.
"""

import argparse
import multiprocessing
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from commands import WAVES, timed

MOST_TIMES, MOST_BYTES = 3, 2 * 10**9
DIALECTS = {"clean": "", "French": ", encoding = 'latin-1', delim = ';', decimal_separator = ','"}
COPY = """
import duckdb, sys
duckdb.execute("SET enable_progress_bar = false")
duckdb.execute("COPY (FROM read_csv($csv{})) TO $to", dict(csv=sys.argv[1], to=sys.argv[2]))"""


def make_site(site: Path, dialect: str, rows: int, sensors: int) -> None:
    """Flows of 14 to 1,900 m3/h with two decimals, every 15 minutes."""
    import numpy as np
    import pandas as pd

    times = pd.date_range("2024-10-18", periods=-(-rows // sensors), freq="15min", tz="UTC")
    names, numbers = [f"F{n}" for n in range(sensors)], [f"{n / 100:.2f}" for n in range(200_000)]
    header, encoding, stamps = "sensor,time,value\n", "utf-8", times.strftime(",%Y-%m-%dT%H:%M:%SZ,")
    if dialect == "French":
        names = [f"Débit {n}" for n in range(sensors)]
        numbers = [f"{n / 100:,.2f}\r".replace(",", "\xa0").replace(".", ",") for n in range(len(numbers))]
        header, encoding = "Capteur;Horodatage;Valeur (m³/h)\r\n", "cp1252"
        stamps = times.tz_convert("Europe/Paris").strftime(";%d/%m/%Y %H:%M;")

    (site / "inbox").mkdir(parents=True)
    (site / "fleet.csv").write_text("id,measures,unit\n" + "".join(f"{name},flow,m3/h\n" for name in names), "utf-8")
    (site / "site.toml").write_text('name = "Benchmark"\ntimezone = "Europe/Paris"\nsensors = "fleet.csv"\n')
    random, means = np.random.default_rng(0), 2000 + np.arange(sensors) * 3700 % 140_000
    with (site / "inbox" / "export.csv").open("w", encoding=encoding, newline="") as file:
        file.write(header)
        for step, stamp in enumerate(stamps):
            cents = (means * (1 - 0.3 * np.cos(step * np.pi / 48))).astype(int) + random.integers(0, 500, sensors)
            pairs = zip(names[: rows - step * sensors], cents.tolist(), strict=False)
            file.write("".join(f"{name}{stamp}{numbers[value]}\n" for name, value in pairs))


def measure(dialect: str, rows: int, sensors: int, runs: int) -> tuple[float, int]:
    """The median ratio of times, and the greatest peak of memory."""
    with tempfile.TemporaryDirectory() as work:
        site = Path(work)
        # A process inherits its parent's peak of memory, so the parent stays small.
        (maker := multiprocessing.Process(target=make_site, args=(site, dialect, rows, sensors))).start()
        maker.join()
        rounds = []
        for _ in range(runs):
            shutil.rmtree(site / "var", ignore_errors=True)
            copy = COPY.format(DIALECTS[dialect])
            peer, *_ = timed(sys.executable, "-c", copy, site / "inbox" / "export.csv", site / "copy.parquet")
            seconds, peak, output = timed(WAVES, "import", site)
            if f"The lake has {rows:,} readings" not in output:
                sys.exit(output)
            rounds.append((seconds, peer, seconds / peer, peak))
    own, other, ratio = (statistics.median(each[n] for each in rounds) for n in range(3))
    peak = max(each[3] for each in rounds)
    figures = f"{own:5.1f} s, {ratio:.1f} times DuckDB's {other:.1f} s, {peak / 10**6:.0f} MB"
    print(f"{dialect:>6}, {rows:>11,} rows: {figures}", flush=True)
    return ratio, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    for name, default in {"rows": 10_000_000, "sensors": 1000, "runs": 3, "scale": 10}.items():
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    found = [measure(each, options.rows, options.sensors, options.runs) for each in DIALECTS]
    scaled = [
        measure(each, options.scale * options.rows, options.scale * options.sensors, 1)
        for each in DIALECTS
        if options.scale > 1
    ]
    holds = all(ratio <= MOST_TIMES for ratio, _ in found) and all(peak < MOST_BYTES for _, peak in found + scaled)
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
