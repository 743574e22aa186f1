"""How a range of days scales: all of L-Town's 2019 on DuckDB, beside its first day alone, each from an empty var/.

    python benchmarks/backtest.py [LTOWN_FOLDER] [--runs N]

Exits with 0 if the year takes at most 20 times as long as the day, in under 2 GB.
"""

import argparse
import os
import shutil
import statistics
import sys
import tempfile
from pathlib import Path

from commands import WAVES, timed

MOST_TIMES, MOST_BYTES = 20, 2 * 10**9
CASES = {"day": "2019-01-01", "year": "2019-12-31"}


def measure(source: Path, last_day: str) -> tuple[float, int]:
    """The seconds and peak resident bytes of the whole command."""
    with tempfile.TemporaryDirectory() as work:
        site = Path(work)
        (site / "inbox").mkdir()
        for file in (source / "site.toml", *source.glob("*.inp"), *(source / "inbox").iterdir()):
            shutil.copyfile(file, site / file.relative_to(source))
        seconds, peak, output = timed(WAVES, "run", work, "--day", "2019-01-01", "--to", last_day, "--engine", "duckdb")
        if not (site / "var" / "reports" / last_day / "index.html").exists():
            sys.exit(output)
    return seconds, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    default = Path(os.environ.get("WAVES_TEST_DATA", "../shared/data"), "ltown")
    parser.add_argument("site", nargs="?", type=Path, default=default)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    if not (options.site / "site.toml").is_file():
        parser.error(f"{options.site} is not the L-Town site")

    # The cases alternate, so that a busy moment weighs on both.
    rounds = [{name: measure(options.site, last) for name, last in CASES.items()} for _ in range(options.runs)]
    seconds = {name: statistics.median(each[name][0] for each in rounds) for name in CASES}
    peak = {name: max(each[name][1] for each in rounds) for name in CASES}
    for name in CASES:
        print(f"{name:>4}: {seconds[name]:5.1f} s, {peak[name] / 10**6:4.0f} MB")
    ratio = seconds["year"] / seconds["day"]
    print(f"The year takes {ratio:.1f} times as long as the day (at most {MOST_TIMES}).")
    sys.exit(0 if ratio <= MOST_TIMES and peak["year"] < MOST_BYTES else 1)


if __name__ == "__main__":
    main()
