"""Begins an epoch: puts on the topics what the first windows reach back to, and in Redis the detectors' states."""

import logging
from collections.abc import Iterator
from contextlib import closing
from itertools import chain

import pyarrow as pa
import pyarrow.compute as pc
from kafka import TopicPartition

from streaming.connections import Connections
from streaming.definitions import Definitions
from streaming.epochs import FROZEN, Epoch, new_epoch_id
from streaming.leases import Lease
from streaming.outlets import Outlet
from streaming.topics import create_topics
from streaming.wire import Oversized
from waves.digests import digest
from waves.filters import FilterGraph, State
from waves.lake import Lake
from waves.lake.archive import open_archive
from waves.lake.store import read_lake
from waves.live.filters import LiveStream, filters_of, streams_of
from waves.live.midnight import connected_sensors, frozen_sensors, readings_in_windows
from waves.replay.runner import state_at
from waves.results import conform
from waves.serving.live import last_publication
from waves.site.swap import last_restore
from waves.timeline import ALWAYS, DAY, Instant, Span

log = logging.getLogger(__name__)

# Lower than any lease's, so that each filter's own batches follow.
_NO_TOKEN = 0


def basis_of(definitions: Definitions, source: str) -> tuple[str, Instant | None]:
    """That of an epoch begun now, and the last midnight that was published."""
    last = last_publication(definitions.site)
    basis = digest(definitions.version(), source, last and last.version, last_restore(definitions.site.folder))
    return basis, last.until if last else None


def begin_epoch(
    connections: Connections,
    definitions: Definitions,
    lease: Lease,
    outlet: Outlet,
    basis: str,
    midnight: Instant,
    is_warm: bool,
) -> Epoch:
    graph = definitions.graph(basis)
    with read_lake(graph.site) as lake:
        state = state_at(lake, graph, midnight) if is_warm else State(midnight)
        graph = definitions.graph(basis, state.tables)
        streams = [each.name for each in streams_of(graph)]
        create_topics(connections, streams)
        number, broken = new_epoch_id(lease.redis), {name: str(error) for name, error in graph.failures}
        offsets = _ends(connections, streams)
        for stream, span, rows in chain.from_iterable(_earlier(lake if is_warm else None, graph, state)):
            try:
                outlet.publish(number, _NO_TOKEN, [(stream, span, rows)])
            except Oversized as error:
                broken[stream.name] = str(error)
        filters = [name for name in filters_of(graph) if name not in broken]
        states = {
            each.state_table: state.tables[each.state_table]
            for each in graph.watches
            if each.state_table in state.tables
        }
        states |= {FROZEN: frozen_sensors(lake, midnight)} if is_warm else {}
        with open_archive(graph.site) as archive:
            connected = connected_sensors(lake, archive.to_replay(midnight - DAY), midnight)
    epoch = Epoch(number, basis, midnight, is_warm, filters, offsets, broken)
    epoch.install(lease, states, connected)
    start = graph.calendar.local(midnight).isoformat(timespec="minutes")
    if is_warm:
        log.info("Following the sensors from the morning run's state at %s", start)
    else:
        log.warning(
            "Following the sensors from %s with no history. Run the days before, for the detectors to learn", start
        )
    return epoch


def _ends(connections: Connections, streams: list[str]) -> dict[str, int]:
    partitions = {name: TopicPartition(connections.names.stream(name), 0) for name in streams}
    with closing(connections.consumer()) as consumer:
        ends = consumer.end_offsets(list(partitions.values())) if partitions else {}
    return {name: ends[partition] for name, partition in partitions.items()}


def _earlier(lake: Lake | None, graph: FilterGraph, state: State) -> Iterator[list[tuple[LiveStream, Span, pa.Table]]]:
    """Each stream's batches up to the midnight, from the beginning of time."""
    streams, start = streams_of(graph), ALWAYS
    measures = [each for each in streams if not each.rule]
    for span, rows in readings_in_windows(lake, graph, state.watermark) if lake else ():
        yield [(each, Span(start, span.end), rows.filter(pc.field("measures") == each.name)) for each in measures]
        start = span.end
    blanks = {each.table: each.schema.empty_table() for each in streams}
    yield [
        (
            each,
            Span(ALWAYS if each.rule else start, state.watermark),
            conform((blanks | state.tables)[each.table], each.schema),
        )
        for each in streams
    ]
