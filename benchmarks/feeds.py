"""The shared graph of feeds beside each publication run alone, on an emulated replay, and its memory over time.

    python benchmarks/feeds.py [--publications N] [--sources N] [--topics N] [--days D] [--long-days D]
                               [--sample N] [--seed N]

Alone, a publication is handed only its own sources' items, and only the batches that have some, at no cost. The peers:

  a graph each       the same engine with nothing shared. One publication in --sample runs, and its time is scaled by
                     the items handed to all.
  plain loops        the reference evaluator, with no queue or index to pay for. It reads a field once a publication.
  loops, words given the same, with every field cut into words at no cost, while the graph still pays for that.

Times are of the CPU, once the queries are built, and leave out fetching and parsing. Memory is the count of Python's
live blocks. Exits with 0 if all give the same results, the shared graph is at least 20 times as fast as plain loops,
and memory grows by under 10% once the windows are full.
"""

import argparse
import gc
import sys
import time
from collections import Counter, defaultdict
from collections.abc import Callable

from feed_emulator import START, Emulator

from waves.feeds.algebra import Source, Stream, leaves
from waves.feeds.evaluation import Graph, Strategy, evaluate_alone
from waves.feeds.evaluation.matching.passages import Fields
from waves.feeds.items import Item, Result
from waves.feeds.language import parse_script
from waves.feeds.language.statements import CreateFeed
from waves.timeline import DAY, Instant

LEAST_RATIO = 20
MOST_GROWTH = 0.1
FULL_AFTER_DAYS = 6

Batches = list[tuple[list[Item], Instant]]
Run = tuple[float, dict[str, list[Result]]]


def build(streams: dict[str, Stream], strategy: Strategy = "fullest", threads: int = 1) -> Graph:
    graph = Graph(strategy, threads)
    for name, stream in streams.items():
        graph.add(name, stream)
    return graph


def run_shared(graph: Graph, batches: Batches) -> Run:
    started, given = time.process_time(), []
    for items, now in batches:
        given.append(graph.evaluate(items, now))
        graph.window_changes()
    seconds = time.process_time() - started
    results: dict[str, list[Result]] = defaultdict(list)
    for each in given:
        for name, found in each.items():
            results[name] += found
    return seconds, results


def own_batches(batches: Batches) -> Callable[[Stream], Batches]:
    """For a stream, only the items of its sources, and only the batches that have some."""
    by_source = defaultdict(list)
    for items, _ in batches:
        for item in items:
            by_source[item.source].append(item)

    def select(stream: Stream) -> Batches:
        own = defaultdict(list)
        for key in {leaf.address for leaf in leaves(stream) if isinstance(leaf, Source)}:
            for item in by_source[key]:
                own[item.seen_at].append(item)
        return [(own[now], now) for now in sorted(own)]

    return select


def run_alone(streams: dict[str, Stream], given: Callable[[Stream], Batches], read: Callable[[Item], Fields]) -> Run:
    seconds, results = 0.0, {}
    for name, stream in streams.items():
        # The first batch is empty, so that the query is built before the clock starts.
        replay = evaluate_alone(stream, [([], START), *given(stream)], read)
        next(replay)
        started = time.process_time()
        found = [result for each in replay for result in each]
        seconds += time.process_time() - started
        if found:
            results[name] = found
    return seconds, results


def run_apart(streams: dict[str, Stream], given: Callable[[Stream], Batches], sample: int) -> tuple[Run, list[str]]:
    """With the names of those that ran."""
    handed = {name: sum(len(items) for items, _ in given(stream)) for name, stream in streams.items()}
    names, seconds, results = list(streams)[::sample], 0.0, {}
    for name in names:
        spent, found = run_shared(build({name: streams[name]}), given(streams[name]))
        seconds += spent
        results.update(found)
    return (seconds * sum(handed.values()) / max(1, sum(handed[name] for name in names)), results), names


def compare_speed(streams: dict[str, Stream], batches: Batches, sample: int) -> bool:
    started = time.process_time()
    graph = build(streams)
    building_s = time.process_time() - started
    kinds = Counter(node.kind for node in graph.describe().nodes)
    print(f"Built in {building_s:.1f} s: " + ", ".join(f"{number:,} {kind}s" for kind, number in kinds.items()))
    read = {item.uid: Fields(item) for items, _ in batches for item in items}
    given = own_batches(batches)
    runs = {
        "shared, fullest queue": run_shared(graph, batches),
        "shared, oldest item": run_shared(build(streams, "oldest"), batches),
        "shared, 4 threads": run_shared(build(streams, threads=4), batches),
    }
    runs["a graph each"], sampled = run_apart(streams, given, sample)
    runs["plain loops"] = run_alone(streams, given, Fields)
    run_alone(streams, given, lambda item: read[item.uid])
    runs["loops, words given"] = run_alone(streams, given, lambda item: read[item.uid])
    shared_s, expected = runs["shared, fullest queue"][0], runs["plain loops"][1]
    print(f"{len(read):,} items in {len(batches)} batches give {sum(map(len, expected.values())):,} results.\n")
    print(f"{'':24}{'CPU s':>8}{'items/s':>9}{'time':>8}  results")
    holds = runs["plain loops"][0] >= LEAST_RATIO * shared_s
    for label, (seconds, results) in runs.items():
        is_same = all(results.get(name) == expected.get(name) for name in (sampled if "each" in label else streams))
        holds &= is_same
        line = f"{label:24}{seconds:8.2f}{len(read) / seconds:9,.0f}{seconds / shared_s:7.1f}×"
        print(f"{line}  {'same' if is_same else 'DIFFERENT'}", flush=True)
    return holds


def follow_memory(streams: dict[str, Stream], emulator: Emulator, days: int) -> bool:
    gc.collect()
    before = sys.getallocatedblocks()
    graph, seen, blocks = build(streams), 0, []
    print(f"\n{'day':>4}{'items seen':>12}{'in windows':>12}{'blocks':>12}")
    for items, now in emulator.batches(days):
        graph.evaluate(items, now)
        graph.window_changes()
        seen += len(items)
        if (now - START) % (FULL_AFTER_DAYS * DAY) == 0:
            held = sum(node.held for node in graph.describe().nodes)
            gc.collect()
            blocks.append(sys.getallocatedblocks() - before)
            print(f"{(now - START) // DAY:4}{seen:12,}{held:12,}{blocks[-1]:12,}", flush=True)
    return not blocks or max(blocks) < blocks[0] * (1 + MOST_GROWTH)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--publications", type=int, default=10_000)
    parser.add_argument("--sources", type=int, default=1_000)
    parser.add_argument("--topics", type=int, default=20, help="a collection holds all the sources of one")
    parser.add_argument("--days", type=float, default=1, help="of the timed replay")
    parser.add_argument("--long-days", type=int, default=18, help="of the replay that follows memory")
    parser.add_argument("--sample", type=int, default=10, help="1 gives every publication a graph of its own")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    emulator = Emulator(options.sources, options.seed, options.topics)
    statements = (each for text in emulator.script(options.publications) for each in parse_script(text))
    streams = {each.name: each.stream for each in statements if isinstance(each, CreateFeed)}
    batches = list(emulator.batches(options.days))
    # A collection costs as much as all that the benchmark holds, and would be charged to whichever run it met.
    gc.disable()
    is_fast = compare_speed(streams, batches, options.sample)
    gc.enable()
    is_flat = follow_memory(streams, emulator, options.long_days)
    sys.exit(0 if is_fast and is_flat else 1)


if __name__ == "__main__":
    main()
