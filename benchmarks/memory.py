"""Peak memory of the whole `waves query` command on ten million readings, beside the same on one million.

    python benchmarks/memory.py [ENGINE...]     default: duckdb spark

It is that of all the command's processes together, Spark's JVM among them. Exits with 0 if it at most doubles.
"""

import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from datetime import timedelta
from pathlib import Path

import psutil
from fleet import FIRST, QUERIES, make_site

MOST_TIMES, DAYS = 2, 10


def peak_bytes(*arguments: object) -> int:
    command = [str(each) for each in (Path(sys.executable).with_name("waves"), *arguments)]
    with tempfile.TemporaryFile("w+") as log:
        process, peak = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=log), 0
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in (process, *process.children(recursive=True))))
            time.sleep(0.02)
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return peak


def main() -> None:
    holds = True
    with tempfile.TemporaryDirectory() as work:
        site = make_site(Path(work), DAYS).folder
        for engine in sys.argv[1:] or ["duckdb", "spark"]:
            for name, file in QUERIES.items():
                short, long = (
                    peak_bytes("query", file, "--site", site, "--day", FIRST, "--to", last, "--engine", engine)
                    for last in (FIRST, FIRST + timedelta(days=DAYS - 1))
                )
                holds &= long <= MOST_TIMES * short
                print(
                    f"{name:>8} {engine:>7}: {short / 1e6:5.0f} MB, then {long / 1e6:5.0f} MB: {long / short:.2f} times"
                )
    sys.exit(0 if holds else 1)


if __name__ == "__main__":
    main()
