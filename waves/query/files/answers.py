"""Runs a query on stream files, or once on static data."""

from collections.abc import Iterator, Mapping
from itertools import islice

import numpy as np
import pyarrow as pa

from waves.query.algebra import Query
from waves.query.backend import Backend
from waves.query.declined import Declined
from waves.query.files.events import Events
from waves.query.files.schedule import Tick, ticks
from waves.query.general.evaluator import Dataset
from waves.query.general.job import Evaluation
from waves.query.general.program import General, prepare
from waves.query.passes.context import Environment
from waves.query.plan import resolve
from waves.query.printing import Answers
from waves.query.results import EVALUATION, changes
from waves.rdf.terms import Kind
from waves.timeline import Instant, Span

# Bounds on what is in memory at once: a batch of evaluations, and the events of one chunk of it.
_BATCH, _CHUNKS, _CHUNK_EVENTS = 2_048, 8, 20_000


def prepare_on_files(query: Query, environment: Environment) -> General:
    cause = "a stream file holds arbitrary graphs, which no table maps." if query.windows else "it has no window."
    return prepare(query, *resolve(query, environment), Declined(cause), by_position=True)


def static_answer(program: General, at: Instant) -> Answers:
    solutions = Dataset(program.evaluator).solutions(Span(), (), at)
    columns = {
        each.name: pa.array([row[n] for row in solutions], Kind.TERM.arrow) for n, each in enumerate(program.variables)
    }
    return Answers([Span()], np.zeros(len(solutions), np.int64), pa.table(columns), dict.fromkeys(columns, Kind.TERM))


def stream_answers(
    query: Query, environment: Environment, events: Mapping[str, Events], backend: Backend
) -> Iterator[Answers]:
    program = prepare_on_files(query, environment)
    compares = query.operator != "RSTREAM"
    schedule = ticks([(window, events[window.stream]) for window in query.windows], environment.calendar, compares)
    kinds = {variable.name: Kind.TERM for variable in query.variables}
    previous: pa.Table | None = None
    while batch := list(islice(schedule, _BATCH)):
        evaluations = [Evaluation(number, tick.bounds, tick.held) for number, tick in enumerate(batch, start=1)]
        rows = program.evaluate(evaluations, {}, backend, _chunk_size(batch))
        if compares:
            last = rows.filter(rows[EVALUATION].to_numpy() == len(batch))
            rows = changes(
                rows if previous is None else pa.concat_tables([previous, rows]), query.operator, len(batch) + 1
            )
            previous = last.set_column(0, EVALUATION, pa.array(np.zeros(len(last), np.int64)))
        shown = [
            number for number, tick in enumerate(batch, start=1) if not tick.is_empty or query.operator == "DSTREAM"
        ]
        rows = rows.filter(np.isin(rows[EVALUATION].to_numpy(), shown))
        numbers = np.searchsorted(shown, rows[EVALUATION].to_numpy())
        yield Answers([batch[number - 1].bounds for number in shown], numbers, rows.select(list(kinds)), kinds)


def _chunk_size(batch: list[Tick]) -> int:
    events = sum(last.end - first.start for first, last in zip(batch[0].held, batch[-1].held, strict=True))
    return -(-len(batch) // max(_CHUNKS, events // _CHUNK_EVENTS))
