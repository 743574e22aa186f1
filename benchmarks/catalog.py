"""Times a search among 100,000 objects against bare SQLite FTS5, and an addition there against one among 10,000.

The objects are drawn with a seed, and entered through `add_version`: exports, days, alerts, reports and files of
prose, whose words follow Zipf's law and include the thesaurus's labels. They have no bytes in the lake.

WAVES's search is the console's call, on an open catalog: the first 20 hits with their snippets, the total and every
facet's counts, without customers' data. The bare one is `SELECT rowid, name … MATCH … ORDER BY rank LIMIT 20`, on a
table of the same names, attributes and text, in a file of its own, with as large a cache. It counts nothing.
It is timed again with FTS5's `snippet()`. For a widened search, it is given an OR of the same labels. The three take
turns, and each query is timed five times. A class's time is the mean of its queries' medians, and the row `all` is the
mean of the classes. The exit status judges every row against the query without snippets.

An addition is one `add_version` of a new object, with its tags, links and commit. The two catalogs take turns, and get
the same objects. Copies of them are used, so a kept folder stays as it was built.

    python benchmarks/catalog.py [--keep DIR] [--objects 100000] [--cpu]
"""

import argparse
import logging
import shutil
import sqlite3
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import partial
from itertools import islice, product
from pathlib import Path
from statistics import mean, median
from tempfile import TemporaryDirectory

import numpy as np

from waves.catalog import Catalog, Profile, open_catalog
from waves.catalog.entering import add_version
from waves.catalog.index import PAGE_SIZE, Thesaurus, search, thesaurus_of
from waves.catalog.store import CACHE_KIB
from waves.site import load_site

SEARCH_TARGET, ADDITION_TARGET = 3, 2
VOCABULARY, SECTORS, ROUNDS, ADDITIONS = 50_000, 200, 5, 300
KINDS = {"export": (0.5, 12), "day": (0.1, 40), "alert": (0.15, 40), "report": (0.1, 120), "file": (0.15, 200)}
"""Each one's share of the objects, and its median number of words."""
WIDENED = ("fuite", "vanne", "night flow", "réparation", "capteur", "coup de bélier")
BARE = "SELECT rowid, name{} FROM texts WHERE texts MATCH ? ORDER BY rank LIMIT " + str(PAGE_SIZE)

log = logging.getLogger(__name__)
Clock = Callable[[], float]


@dataclass(frozen=True)
class Drawn:
    name: str
    kind: str
    profile: Profile
    personal: bool

    def enter(self, catalog: Catalog) -> None:
        add_version(catalog, self.name, self.kind, None, self.profile, personal=self.personal)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--keep", type=Path, metavar="DIR", help="build the catalogs here, or use those that are here")
    parser.add_argument("--objects", type=int, default=100_000)
    parser.add_argument("--cpu", action="store_true", help="time the processor and not the clock, on a busy machine")
    options = parser.parse_args()
    logging.basicConfig(level=logging.INFO, format="%(message)s")
    clock = time.process_time if options.cpu else time.perf_counter
    with TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)) / str(options.objects)
        if not (folder / "built").exists():
            _build(folder, options.objects)
        missed = _compare_searches(folder, clock) + _compare_additions(folder, Path(scratch), clock)
    if missed:
        sys.exit(f"Past the target: {', '.join(missed)}")


def _vocabulary(thesaurus: Thesaurus) -> list[str]:
    """Most frequent first. The labels lie between the ranks 30 and 5,000."""
    random = np.random.default_rng(0)
    syllables = ["".join(each) for each in product("bdgjkmnprtvz", "aiou")]
    words = ["".join(each) + "k" for each in product(syllables, repeat=3)]
    words = random.permutation(words)[:VOCABULARY].tolist()
    labels = sorted({label for concept in thesaurus.concepts.values() for label in concept.labels})
    for rank, label in zip(random.choice(range(30, 5000), len(labels), replace=False), labels, strict=True):
        words[rank] = label
    return list(words)


def _objects(thesaurus: Thesaurus, seed: int) -> Iterator[Drawn]:
    random, words = np.random.default_rng(seed), _vocabulary(thesaurus)
    shares = np.cumsum(1 / np.arange(1, VOCABULARY + 1))
    earlier = ""
    for number in range(sys.maxsize):
        kind = str(random.choice(list(KINDS), p=[share for share, _ in KINDS.values()]))
        length = int(random.lognormal(np.log(KINDS[kind][1]), 0.6)) + 1
        text = " ".join(words[rank] for rank in shares.searchsorted(random.random(length) * shares[-1]))
        if kind == "file":
            # One in five is an edited copy of the one before.
            text = earlier = f"{earlier} {text[:100]}" if random.random() < 0.2 else text
        day, sector = date(2015, 1, 1) + timedelta(int(random.integers(3650))), int(random.integers(SECTORS))
        # Half of the exports have one schema, and the others their sector's.
        sensors = [f"FT_{sector * (number % 2) * 4 + each}" for each in range(4)] if kind == "export" else []
        form = {"export": "csv", "report": "html", "file": "pdf"}.get(kind, "json")
        attributes = {
            "format": [form],
            "structure": ["structured" if sensors else "unstructured"],
            "source": ["external" if kind == "file" else "internal"],
            "year": [str(day.year)],
            "month": [f"{day:%Y-%m}"],
            "sector": [f"S{sector}"],
            "sensor": sensors,
        }
        profile = Profile(text=text, columns=["time", *sensors] if sensors else [], attributes=attributes)
        yield Drawn(f"{kind}s/{day}-{seed}-{number}.{form}", kind, profile, number % 50 == 0)


def _build(folder: Path, count: int) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    (large := folder / "large").mkdir(parents=True)
    (large / "site.toml").write_text('name = "Catalog"\ntimezone = "Europe/Paris"\n')
    with open_catalog(load_site(large)) as catalog, closing(sqlite3.connect(folder / "bare.sqlite")) as bare:
        bare.execute("CREATE VIRTUAL TABLE texts USING fts5 (name, details, text)")
        catalog.db.execute("PRAGMA cache_size = -500000")
        objects = _objects(thesaurus_of(catalog), seed=1)
        for tenth in range(1, 11):
            with catalog.transaction(), bare:
                for each in islice(objects, count // 10):
                    each.enter(catalog)
                    values = (value for values in each.profile.attributes.values() for value in values)
                    details = " ".join([each.kind, *values, *each.profile.columns])
                    bare.execute("INSERT INTO texts VALUES (?, ?, ?)", (each.name, details, each.profile.text))
            if tenth == 1:
                shutil.copytree(large, folder / "small")
            log.info("%d objects", tenth * count // 10)
    (folder / "built").touch()


def _queries(thesaurus: Thesaurus) -> dict[str, list[tuple[str, str]]]:
    """By class: what is typed, and what bare FTS5 is asked."""
    words = _vocabulary(thesaurus)

    def ranked(first: int, step: int) -> list[str]:
        return [word for word in words[first::step] if not thesaurus.concept(word)][:6]

    def widened(typed: str) -> str:
        concepts = thesaurus.with_narrower(thesaurus.concept(typed) or sys.exit(f"No concept is called {typed}."))
        return " OR ".join(f'"{label}"' for each in concepts for label in each.labels)

    several = [f"{one} {other}" for one, other in zip(ranked(5, 5), ranked(40, 20), strict=True)]
    plain = {"rare": ranked(20_000, 4000), "middling": ranked(200, 150), "common": ranked(2, 4), "two words": several}
    found = {name: [(text, text) for text in texts] for name, texts in plain.items()}
    return found | {"widened": [(typed, widened(typed)) for typed in WIDENED]}


def _compare_searches(folder: Path, clock: Clock) -> list[str]:
    print(
        f"{'search':10} {'hits':>7} {'WAVES, ms':>10} {'bare, ms':>9} {'ratio':>6} {'with snippets':>14} {'ratio':>6}"
    )
    rows = {}
    with open_catalog(load_site(folder / "large")) as catalog, closing(sqlite3.connect(folder / "bare.sqlite")) as bare:
        bare.execute(f"PRAGMA cache_size = -{CACHE_KIB}")

        def ask(columns: str, expression: str) -> object:
            return bare.execute(BARE.format(columns), (expression,)).fetchall()

        for name, queries in _queries(thesaurus_of(catalog)).items():
            measured = []
            for typed, expression in queries:
                calls = (
                    partial(search, catalog, typed),
                    partial(ask, "", expression),
                    partial(ask, ", snippet(texts, 2, '[', ']', '…', 24)", expression),
                )
                times = [[_timed(call, clock) for call in calls] for _ in range(ROUNDS)]
                measured.append([search(catalog, typed).total, *np.median(times, axis=0)])
            rows[name] = np.mean(measured, axis=0)
        browsing = median(_timed(partial(search, catalog), clock) for _ in range(ROUNDS))
    rows["all"] = np.mean(list(rows.values()), axis=0)
    for name, (hits, ours, plain, cut) in rows.items():
        print(f"{name:10} {hits:7.0f} {ours:10.2f} {plain:9.2f} {ours / plain:6.2f} {cut:14.2f} {ours / cut:6.2f}")
    print(f"With no text, and facets over every object: {browsing:.0f} ms")
    return [f"search ({name})" for name, (_, ours, plain, _) in rows.items() if ours > SEARCH_TARGET * plain]


def _compare_additions(folder: Path, scratch: Path, clock: Clock) -> list[str]:
    with ExitStack() as stack:
        sites = [load_site(folder / name) for name in ("small", "large")]
        copies = [replace(site, elsewhere=shutil.copytree(site.var, scratch / site.folder.name)) for site in sites]
        catalogs = [stack.enter_context(open_catalog(site)) for site in copies]
        sizes = [search(catalog, personal=True).total for catalog in catalogs]
        # The first commits also flush the copies.
        objects = islice(_objects(thesaurus_of(catalogs[0]), seed=2), ADDITIONS + 5)
        times = [[_timed(partial(each.enter, catalog), clock) for catalog in catalogs] for each in objects][5:]
    small, large = zip(*times, strict=True)
    print(f"\n{'addition':10} {f'among {sizes[0]}, ms':>18} {f'among {sizes[1]}, ms':>18} {'ratio':>6}")
    for name, average in (("median", median), ("mean", mean)):
        print(f"{name:10} {average(small):18.2f} {average(large):18.2f} {average(large) / average(small):6.2f}")
    return ["addition"] * (mean(large) > ADDITION_TARGET * mean(small))


def _timed(call: Callable[[], object], clock: Clock) -> float:
    start = clock()
    call()
    return (clock() - start) * 1000


if __name__ == "__main__":
    main()
