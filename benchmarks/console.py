"""Times the console's pages on 1,000 sectors and three years, against 10 sectors and one month.

A page's time includes the calls to the API that its charts and its map make as it opens. Both sites are served by a
real `waves serve`, and are asked in turn. Each round opens another sector, sensor and alert, so none is found in a
cache. The sites' results are drawn at random and written through the lake's own commit API, not found by running
the detectors for three years: `city.py` says how.

    python benchmarks/console.py [--keep DIR] [--rounds 30]
"""

import argparse
import html
import logging
import re
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from http.client import HTTPConnection, HTTPException
from itertools import cycle, islice
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import urlsplit

from city import LAST, load_triplestore, make_site
from commands import WAVES

from waves.lineage import catalogued
from waves.serving.journal import open_journal
from waves.serving.owner import find_owner
from waves.site import load_site

TARGET = 3
SIZES = {"small": (10, 31), "large": (1000, 1096)}
PAGES = (
    *("/", "/alerts", "/alerts?page=2", "/alerts/{open}", "/alerts/{ended}"),
    *("/sectors", "/sectors?q=s1", "/sectors/S{n}", "/sensors", "/sensors/F{n}"),
    *("/rules", "/reports", f"/reports/{LAST}", "/system"),
    *("/lake", "/lake?text=burst", "/lake/lineage/{open}", "/lake/log"),
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the sites here, or use those that are here")
    parser.add_argument("--rounds", type=int, default=30)
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    with ExitStack() as stack:
        folder = options.keep or Path(stack.enter_context(TemporaryDirectory()))
        sites = [_built(folder / name, *size) for name, size in SIZES.items()]
        addresses = [_addresses(site, options.rounds) for site in sites]
        servers = [stack.enter_context(_serving(site)) for site in sites]
        print(f"{'page':22} {'requests':>8} {'small, ms':>10} {'large, ms':>10} {'ratio':>6} {'slowest, ms':>12}")
        missed = [page for page in PAGES if not _compare(page, servers, [each[page] for each in addresses])]
    if missed:
        sys.exit(f"Failed, or more than {TARGET} times as long: {', '.join(missed)}")


def _compare(page: str, servers: list[HTTPConnection], addresses: list[list[str]]) -> bool:
    """Print a page's line, and say whether it meets the target. `slowest` is on the large site."""
    try:
        visits = [
            [_visit(*each) for each in zip(servers, paths, strict=True)] for paths in zip(*addresses, strict=True)
        ]
    except HTTPException as error:
        print(f"{page:22} {error}", flush=True)
        return False
    small, large = ([milliseconds for milliseconds, _ in each] for each in zip(*visits, strict=True))
    ratio, requests = median(large) / median(small), max(count for _, (_, count) in visits)
    print(
        f"{page:22} {requests:8} {median(small):10.1f} {median(large):10.1f} {ratio:6.2f} {max(large):12.0f}",
        flush=True,
    )
    return bool(ratio <= TARGET)


def _built(folder: Path, sectors: int, days: int) -> Path:
    if not (folder / "built").exists():
        if folder.exists():
            sys.exit(f"{folder} is not a whole site of this benchmark. Remove it.")
        make_site(folder, sectors, days)
        (folder / "built").touch()
    with catalogued(site := load_site(folder)):
        load_triplestore(site)
    return folder


def _addresses(folder: Path, rounds: int) -> dict[str, list[str]]:
    """The alerts are losses, whose pages show the most."""
    site = load_site(folder)
    with open_journal(site) as journal:
        losses = [each for each in journal.alerts() if each.alert.flow_m3h]
    still_open, ended = ([each.id for each in losses if bool(each.alert.ended_at) == over] for over in (False, True))
    subjects = cycle(still_open), cycle(ended[:: max(1, len(ended) // rounds)]), cycle(range(len(site.sectors)))
    turns = list(islice(zip(*subjects, strict=True), rounds))
    return {page: [page.format(open=one, ended=other, n=n) for one, other, n in turns] for page in PAGES}


@contextmanager
def _serving(folder: Path) -> Iterator[HTTPConnection]:
    with subprocess.Popen([WAVES, "serve", folder, "--port", "0"], stdout=subprocess.PIPE, text=True) as process:
        try:
            if (
                not process.stdout
                or process.stdout.readline() != "ready\n"
                or not (owner := find_owner(load_site(folder)))
            ):
                sys.exit("waves serve did not start.")
            with closing(HTTPConnection(urlsplit(owner.url).netloc)) as connection:
                yield connection
        finally:
            process.terminate()


def _visit(server: HTTPConnection, path: str) -> tuple[float, int]:
    """Its milliseconds, and how many requests it took. A chart that came with the page asks for nothing."""
    # The server drops a connection that was left idle while the other one was slow.
    server.close()
    server.connect()
    started = time.perf_counter()
    figures = re.findall(r"<figure [^>]*>", _get(server, path).decode())
    calls = [re.search(r'data-(?:url|map)="([^"]*)"', each) for each in figures if "data-chart=" not in each]
    answers = [_get(server, html.unescape(call[1])) for call in calls if call]
    return 1000 * (time.perf_counter() - started), 1 + len(answers)


def _get(server: HTTPConnection, path: str) -> bytes:
    server.request("GET", path)
    response = server.getresponse()
    body = response.read()
    if response.status != 200:
        raise HTTPException(f"{path} gave {response.status}: {body[:80]!r}")
    return body


if __name__ == "__main__":
    main()
