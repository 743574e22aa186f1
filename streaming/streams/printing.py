"""Prints a topic as a stream file."""

import logging
import sqlite3
from collections.abc import Generator, Iterator
from contextlib import closing
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from streaming.connections import Connections
from streaming.reading import read_topic
from streaming.streams.session import connected
from streaming.streams.versions import Versions
from streaming.wire import ARROW, RDSZ, Label
from waves.errors import InputError, WavesError
from waves.lake.archive import unpack
from waves.query.files.events import event_quads
from waves.rdf.identifiers import Identifiers
from waves.rdf.mapping import observation_mapping
from waves.rdf.rdsz import Codec, Event, Undecodable
from waves.results import END
from waves.site import Site
from waves.text import did_you_mean
from waves.timeline import Span

log = logging.getLogger(__name__)

_ROWS_AT_ONCE = 2_000
_WARNINGS = 10


def stream_text(site: Site, name: str, follow: bool) -> Generator[str]:
    """Each event once. A message that cannot be read is passed over, and is an error once the rest is out."""
    # SQLite keeps a database without a name on disk, so a long stream's names take no memory.
    with connected(site, "Read the stream again.") as (connections, codec), closing(sqlite3.connect("")) as seen:
        topic = _topic(connections, name)
        versions = Versions(Label.read(record.headers) for record in read_topic(connections, topic))
        printer, failures = _Printer(Identifiers(site.name), name, codec, versions, seen), 0
        with closing(read_topic(connections, topic, follow)) as records:
            for record in records:
                try:
                    yield from printer.texts(record)
                except (Undecodable, pa.ArrowException, ValueError, KeyError, OverflowError) as error:
                    if (failures := failures + 1) <= _WARNINGS or follow:
                        log.warning("%s, offset %d: %s", topic, record.offset, str(error)[:300])
    if failures:
        raise WavesError(f"messages of {topic} that could not be read, and are left out: {failures:,}.")


def _topic(connections: Connections, name: str) -> str:
    with closing(connections.admin()) as admin:
        topics = admin.list_topics()
    if (topic := connections.names.stream(name)) in topics:
        return topic
    prefix = connections.names.stream("x").removesuffix("x")
    known = sorted(each.removeprefix(prefix) for each in topics if each.startswith(prefix))
    hint = did_you_mean(name, known) or (
        f" There are {', '.join(known)}." if known else " Start waves up, or send one."
    )
    raise InputError(f'no stream "{name}" is on Kafka.{hint}')


class _Printer:
    def __init__(self, ids: Identifiers, name: str, codec: Codec, versions: Versions, seen: sqlite3.Connection) -> None:
        self._ids, self._name, self._codec, self._versions, self._seen = ids, name, codec, versions, seen
        seen.execute("CREATE TABLE names (name TEXT PRIMARY KEY) WITHOUT ROWID")

    def texts(self, record: Any) -> Iterator[str]:
        label, payload = Label.read(record.headers), record.value or b""
        if label is None and dict(record.headers).get("format") == RDSZ.encode():
            yield from (_quads(event) for event in self._codec.decode(payload) if self._is_new(event))
        elif label is None or label.format not in (ARROW, RDSZ):
            raise ValueError("its headers do not declare a known format.")
        elif batch := self._versions.add(label, payload):
            span, payloads = batch
            for each in payloads:
                yield from self._results(each, span) if label.format == RDSZ else self._readings(each, span)

    def _is_new(self, event: Event) -> bool:
        return bool(self._seen.execute("INSERT OR IGNORE INTO names VALUES (?)", (str(event.name),)).rowcount)

    def _results(self, payload: bytes, span: Span) -> Iterator[str]:
        return (_quads(event) for event in self._codec.decode(payload) if span.start < event.time <= span.end)

    def _readings(self, payload: bytes, span: Span) -> Iterator[str]:
        table = unpack(payload)
        if END in table.column_names:
            raise InputError(f'"{self._name}" gives rows, not graphs. Only a CONSTRUCT rule makes a stream of graphs.')
        table = table.filter((pc.field("time") >= span.start) & (pc.field("time") < span.end))
        stream = self._ids.stream(self._name)
        for start in range(0, len(table), _ROWS_AT_ONCE):
            rows = table.slice(start, _ROWS_AT_ONCE)
            columns = rows["event"], rows["time"], observation_mapping(self._ids).graphs(rows)
            events = zip(*(column.to_pylist() for column in columns), strict=True)
            yield "".join(event_quads(f"<{stream}/E-{event}>", time, triples) for event, time, triples in events)


def _quads(event: Event) -> str:
    return event_quads(str(event.name), event.time, "".join(sorted(f"{triple} .\n" for triple in event.graph)))
