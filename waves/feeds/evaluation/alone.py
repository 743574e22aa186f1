"""One query on its own, read straight from the algebra: the reference that the shared graph is held to.

It has no normal form, queue or index. All that it shares with the graph is the meaning of a single comparison.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence

from waves.feeds.algebra import And, Filter, Join, Not, Or, Predicate, Source, Stream, Union, Window, leaves
from waves.feeds.evaluation.matching.comparisons import Test, compile_comparison
from waves.feeds.evaluation.matching.passages import Fields
from waves.feeds.items import MOST_ANNOTATIONS, Item, Result
from waves.timeline import Instant

Row = tuple[Fields, tuple[Item, ...]]
Step = Callable[[dict[str, list[Row]], Instant], list[Row]]


def evaluate_alone(
    stream: Stream, batches: Iterable[tuple[Sequence[Item], Instant]], read: Callable[[Item], Fields] = Fields
) -> Iterator[list[Result]]:
    """The results of each batch of items, given with its time. A field is `read` at most once for the query."""
    step = _step(stream)
    sources = {leaf.address for leaf in leaves(stream) if isinstance(leaf, Source)}
    for items, now in batches:
        by_source: dict[str, list[Row]] = {}
        for item in items:
            if item.source in sources:
                by_source.setdefault(item.source, []).append((read(item), ()))
        rows = step(by_source, now)
        attached: dict[str, list[Item]] = {}
        for fields, annotations in rows:
            attached.setdefault(fields.item.uid, []).extend(annotations)
        distinct = _distinct(fields.item for fields, _ in rows) if rows else []
        yield [Result(item, tuple(_distinct(attached[item.uid])[::-1][:MOST_ANNOTATIONS])) for item in distinct]


def _step(stream: Stream) -> Step:
    match stream:
        case Source(address):
            return lambda batch, now: batch.get(address, [])
        case Union():
            steps = list(map(_step, stream.inputs))
            return lambda batch, now: [row for step in steps for row in step(batch, now)]
        case Filter():
            step, test = _step(stream.input), _test(stream.predicate)
            return lambda batch, now: [row for row in step(batch, now) if test(row[0], row[0])]
        case Join():
            return _join(_step(stream.input), stream.window, _test(stream.predicate))
    raise ValueError(f"{stream} must be resolved before it is evaluated")


def _join(step: Step, window: Window, test: Test) -> Step:
    fill, duration = _step(window.input), window.duration
    held: list[Fields] = []

    def join(batch: dict[str, list[Row]], now: Instant) -> list[Row]:
        arrivals = sorted((fields for fields, _ in fill(batch, now)), key=lambda fields: _first_seen(fields.item))
        kept: dict[str, Fields] = {}
        for fields in held + arrivals:
            if not duration or fields.item.seen_at + duration > now:
                kept.setdefault(fields.item.uid, fields)
        held[:] = kept.values()
        if window.count:
            held[:] = sorted(held, key=lambda fields: (fields.item.time, fields.item.uid))[-window.count :]
        joined = []
        for fields, annotations in step(batch, now):
            recent = (each for each in held if not duration or each.item.time > fields.item.time - duration)
            if matches := tuple(
                each.item for each in recent if test(fields, each) and not each.item.is_same(fields.item)
            ):
                joined.append((fields, annotations + matches))
        return joined

    return join


def _test(predicate: Predicate) -> Test:
    match predicate:
        case Not():
            test = _test(predicate.term)
            return lambda item, other: not test(item, other)
        case And() | Or():
            tests, combine = list(map(_test, predicate.terms)), all if isinstance(predicate, And) else any
            return lambda item, other: combine(test(item, other) for test in tests)
    return compile_comparison(predicate)


def _first_seen(item: Item) -> tuple[Instant, Instant, str]:
    return item.seen_at, item.time, item.source


def _distinct(items: Iterable[Item]) -> list[Item]:
    firsts: dict[str, Item] = {}
    for item in sorted(items, key=_first_seen):
        firsts.setdefault(item.uid, item)
    return sorted(firsts.values(), key=lambda item: (item.time, item.uid))
