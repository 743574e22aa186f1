"""The general path's work for one step, cut into independent chunks of consecutive evaluations."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from waves.query.algebra import Window
from waves.query.backend import Tables
from waves.query.general.evaluator import Dataset, Evaluator, Event
from waves.query.sql.dialects import Dialect
from waves.query.sql.rows import stream_rows
from waves.query.streams import Stream
from waves.rdf.mapping import Choice, Column, Template
from waves.timeline import Span

EVENTS = pa.schema([("feed", pa.int32()), ("key", pa.int64()), ("time", pa.int64()), ("triples", pa.large_string())])


@dataclass(frozen=True)
class Evaluation:
    number: int
    bounds: Span
    held: tuple[Span, ...]
    """For each window, the keys of its events."""


@dataclass(frozen=True, eq=False)
class Feed:
    """A stream's events, each under a key: its time, or else its position in a file."""

    number: int
    stream: Stream
    by_position: bool = False

    def sql(self, dialect: Dialect, keys: Span) -> str:
        source, conditions, time = stream_rows(self.stream, "r", dialect)
        key = "r.position" if self.by_position else time
        columns = (f"r.{dialect.column(name)} AS c{n}" for n, name in enumerate(self._columns))
        where = " AND ".join([*conditions, f"{key} >= {keys.start}", f"{key} < {keys.end}"])
        return f"SELECT {', '.join([f'{key} AS key', f'{time} AS time', *columns])} FROM {source} WHERE {where}"

    def events(self, rows: pa.Table) -> pa.Table:
        """From the rows that its SQL gives."""
        values = pa.table({"@key": rows["key"], **dict(zip(self._columns, rows.columns[2:], strict=True))})
        triples = self.stream.mapping.graphs(values) if self.stream.mapping else values["triples"]
        return pa.table([pa.repeat(self.number, len(rows)), rows["key"], rows["time"], triples], EVENTS.names).cast(
            EVENTS
        )

    @property
    def _columns(self) -> list[str]:
        if self.stream.mapping is None:
            return ["triples"]
        maps = (each for triple in self.stream.mapping.triples for each in triple)
        return sorted({each.name for each in maps if isinstance(each, Column | Template | Choice)})


@dataclass(frozen=True)
class Job:
    evaluator: Evaluator
    windows: tuple[tuple[Window, Feed], ...]
    chunks: Sequence[Sequence[Evaluation]]
    width: int
    """The number of variables."""
    tables: Tables = field(default_factory=dict)

    @property
    def feeds(self) -> list[Feed]:
        return list(dict.fromkeys(feed for _, feed in self.windows))

    @property
    def schema(self) -> pa.Schema:
        variables = [(f"c{n}", pa.string()) for n in range(self.width)]
        return pa.schema([("evaluation", pa.int64()), ("rank", pa.int64()), *variables])

    def keys(self, feed: Feed, chunks: Sequence[Sequence[Evaluation]]) -> Span:
        """What consecutive chunks need of a feed."""
        fed = [position for position, (_, each) in enumerate(self.windows) if each == feed]
        return Span(min(chunks[0][0].held[n].start for n in fed), max(chunks[-1][-1].held[n].end for n in fed))

    def evaluate(self, chunk: Sequence[Evaluation], events: pa.Table, dataset: Dataset | None = None) -> pa.Table:
        dataset = dataset or Dataset(self.evaluator)
        # Sums depend on the order of their terms, so events come in one order on every engine.
        events = events.sort_by([("key", "ascending"), ("triples", "ascending")])
        by_feed = {feed: events.filter(pc.field("feed") == feed.number) for feed in self.feeds}
        keys = {feed: table["key"].to_numpy() for feed, table in by_feed.items()}
        rows: list[list[object]] = []
        for evaluation in chunk:
            contents = []
            for (window, feed), held in zip(self.windows, evaluation.held, strict=True):
                first, last = np.searchsorted(keys[feed], [held.start, held.end])
                inside = by_feed[feed].slice(first, last - first)
                contents.append(
                    _latest(list(zip(inside["time"].to_pylist(), inside["triples"].to_pylist(), strict=True)), window)
                )
            solutions = dataset.solutions(evaluation.bounds, contents, evaluation.bounds.start)
            rows += ([evaluation.number, rank, *solution[: self.width]] for rank, solution in enumerate(solutions))
        columns = list(zip(*rows, strict=True)) or [()] * len(self.schema)
        return pa.table(
            [pa.array(each, kind) for each, kind in zip(columns, self.schema.types, strict=True)], self.schema.names
        )


def in_chunks(evaluations: Sequence[Evaluation], size: int) -> Iterator[Sequence[Evaluation]]:
    return (evaluations[first : first + size] for first in range(0, len(evaluations), size))


def _latest(events: list[Event], window: Window) -> list[Event]:
    """A count window holds the fewest latest events that reach its size."""
    if window.range_in == "time":
        return events
    sizes = (text.count("\n") if window.range_in == "triples" else 1 for _, text in reversed(events))
    kept = sum(total < window.range for total in accumulate(sizes)) + 1
    return events[-kept:]
