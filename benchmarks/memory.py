"""Peak memory of the whole `waves query` command on ten million readings, beside the same on one million.

    python benchmarks/memory.py [ENGINE...]     default: duckdb spark

It is that of all the command's processes together, Spark's JVM among them. Exits with 0 if it at most doubles.
"""

import sys
import tempfile
from datetime import timedelta
from pathlib import Path

from commands import WAVES, watched
from fleet import FIRST, QUERIES, make_site

MOST_TIMES, DAYS = 2, 10


def main() -> None:
    holds = True
    with tempfile.TemporaryDirectory() as work:
        site = make_site(Path(work), DAYS).folder
        for engine in sys.argv[1:] or ["duckdb", "spark"]:
            for name, file in QUERIES.items():
                short, long = (
                    watched(WAVES, "query", file, "--site", site, "--day", FIRST, "--to", last, "--engine", engine)[1]
                    for last in (FIRST, FIRST + timedelta(days=DAYS - 1))
                )
                holds &= long <= MOST_TIMES * short
                print(
                    f"{name:>8} {engine:>7}: {short / 1e6:5.0f} MB, then {long / 1e6:5.0f} MB: {long / short:.2f} times"
                )
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
