"""Plays the inbox's readings into the sensors' topic, as live sensors would send them. The lake has no part in it."""

import json
import logging
import math
import tempfile
import time
from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
from kafka import KafkaProducer

from streaming import lag
from streaming.connections import OUTAGES, Connections
from streaming.producers import abandon
from streaming.topics import create_topics
from waves.clock import Clock, Pace
from waves.database import open_duckdb
from waves.errors import InputError, WavesError
from waves.ingest.parse import parse_export
from waves.ingest.raw import files_in, name_in
from waves.lake.spool import QUALITIES, Columns, Delivered, joined, last_of_each, slices, take, total
from waves.progress import progress
from waves.rdf.identifiers import event_ids
from waves.site import Site
from waves.site.tags import match_tag
from waves.timeline import Instant, Span, check_days, moment

log = logging.getLogger(__name__)

_UNACKNOWLEDGED = 20_000
_PATIENCE_S = 300
_CHUNK = 10_000
_ENDINGS = ["}", *(f', "quality": "{each}"}}' for each in QUALITIES[1:])]


def emit(site: Site, first: date, last: date | None = None, speed: float | None = None) -> int:
    """Send those days' readings in time order, `speed` times faster than life or else at once. Return how many."""
    first, last = check_days(first, last or first)
    if speed is not None and not 0.001 <= speed < math.inf:
        raise InputError(f'--speed takes max or a number from 0.001 up, not "{speed:g}".')
    connections = Connections.of(site)
    with tempfile.TemporaryDirectory() as scratch:
        recording = _Recording(site, _read_inbox(site, first, last, Path(scratch)), first, last)

        def messages() -> Iterator[bytes]:
            # The first is asked for once the broker answers.
            _warn_if_closed(site, connections, first, last)
            yield from recording.play(Pace(speed))

        return send(connections, messages())


def send(connections: Connections, messages: Iterable[bytes]) -> int:
    """Return how many there were, once the broker has acknowledged them all. It may restart meanwhile."""
    waiting: deque[Any] = deque()
    topic, acknowledged, producer = connections.names.sensors, 0, None
    try:
        producer = _await_producer(connections)
        for message in messages:
            waiting.append(producer.send(topic, message, partition=0))
            while waiting and (len(waiting) > _UNACKNOWLEDGED or waiting[0].is_done):
                waiting.popleft().get(_PATIENCE_S)
                acknowledged += 1
        while waiting:
            waiting.popleft().get(_PATIENCE_S)
            acknowledged += 1
    except OUTAGES as error:
        cause = f"Kafka has taken {acknowledged:,} messages, and takes no more ({error})."
        raise WavesError(f"{cause} Check that waves up is running, and send them again.") from None
    finally:
        if producer:
            abandon(producer)
    return acknowledged


def _await_producer(connections: Connections) -> KafkaProducer:
    """A client waits for a broker that it has once reached, but only seconds for one that is starting."""
    deadline, is_told = time.monotonic() + _PATIENCE_S, False
    while True:
        try:
            create_topics(connections)
            return connections.producer(
                enable_idempotence=True,
                max_in_flight_requests_per_connection=1,
                # Giving up is decided here, since the producer would skip a batch and go on with the next.
                delivery_timeout_ms=2**31 - 1,
                max_block_ms=_PATIENCE_S * 1000,
                batch_size=2**18,
                linger_ms=5,
                metrics_enabled=False,
            )
        except OUTAGES:
            if time.monotonic() >= deadline:
                raise
        if not is_told:
            log.warning("Waiting up to %d minutes for Kafka.%s", _PATIENCE_S // 60, _obstacle(connections))
            is_told = True
        time.sleep(0.5)


def _obstacle(connections: Connections) -> str:
    """With servers that others run, it may be a wrong password, which no waiting mends."""
    try:
        if not connections.own_kafka:
            connections.check()
    except WavesError as error:
        return f" {error}"
    return ""


def _warn_if_closed(site: Site, connections: Connections, first: date, last: date) -> None:
    days = site.calendar.span(first, last)
    # Sending needs no Redis.
    with suppress(*OUTAGES):
        watermark = lag.progress(connections)[0].watermark
        if watermark is not None and watermark > days.start:
            log.warning(
                "The speed layer has come to %s, so no live rule will see %s. They are archived for the morning run.",
                site.calendar.local(watermark).isoformat(timespec="minutes"),
                "these readings" if watermark >= days.end else "the readings before then",
            )


def _read_inbox(site: Site, first: date, last: date, scratch: Path) -> list[Delivered]:
    """The files that have readings of those days, oldest first."""
    exports = [*files_in(site.inbox, set()), *files_in(site.collected, set())]
    paths = sorted(exports, key=lambda path: (path.stat().st_mtime_ns // 1000, name_in(site, path)))
    found, days = [], set[date]()
    with open_duckdb(scratch / "spill") as db, progress("Reading exports", len(paths)) as advance:
        for done, path in enumerate(paths, 1):
            name = name_in(site, path)
            try:
                export = parse_export(path, name, site, db, scratch)
            except (InputError, PermissionError, FileNotFoundError) as error:
                cause = error if isinstance(error, InputError) else InputError(f"{error.strerror}.")
                log.warning("Skipped %s", cause.within(name))
                continue
            days |= export.days
            if any(first <= day <= last for day in export.days):
                found.append(export.delivered)
                if export.problems:
                    problem = InputError(export.problems[0][1], name, export.problems[0][0])
                    log.warning("Rows skipped: %d of %d. The first: %s", export.bad_rows, export.rows, problem)
            else:
                for spool in export.delivered.spools:
                    spool.path.unlink()
            advance(done)
    if not found:
        asked = f"of {first}" if first == last else f"from {first} to {last}"
        remedy = f"Its first day is {min(days)} and its last {max(days)}." if days else "Put exports in it."
        raise InputError(f"there are no readings {asked}. {remedy}", site.inbox)
    return found


class _Recording:
    def __init__(self, site: Site, deliveries: list[Delivered], first: date, last: date) -> None:
        self._calendar, self._deliveries = site.calendar, deliveries
        self._sizes = {day: n for day, n in total(each.sizes() for each in deliveries).items() if first <= day <= last}
        numbers: dict[tuple[str, str], int] = {}
        self._numbers = [
            np.array([numbers.setdefault(tag, len(numbers)) for tag in each.series], np.int32) for each in deliveries
        ]
        self._openings = [
            json.dumps({"sensor": tag} | ({"unit": unit} if unit else {}), ensure_ascii=False)[:-1]
            for tag, unit in numbers
        ]
        # A correction may spell its sensor otherwise, or give it another unit.
        owners: dict[object, int] = {}
        sensors = (next((match.sensor.id for match in match_tag(site, *tag)), tag) for tag in numbers)
        self._owners = np.array([owners.setdefault(each, len(owners)) for each in sensors], np.int32)

    def play(self, pace: Pace) -> Iterator[bytes]:
        reached: Instant | None = None
        for day, span in slices(self._sizes, self._calendar):
            if (readings := self._in_force(day, span)) is None:
                continue
            times, start = readings["time"], 0
            instants = np.unique(times).tolist() if pace else [int(times[-1])]
            for due in Clock(instants, pace).release(instants[0] - 1 if reached is None else reached):
                end = int(np.searchsorted(times, due, "right"))
                for place in range(start, end, _CHUNK):
                    yield from self._messages(take(readings, slice(place, min(end, place + _CHUNK))))
                start, reached = end, due

    def _in_force(self, day: date, span: Span) -> Columns | None:
        pieces = [
            {**piece, "series": numbers[piece["series"]]}
            for delivered, numbers in zip(self._deliveries, self._numbers, strict=True)
            for piece in delivered.read(day, span)
            if len(piece["time"])
        ]
        if not pieces:
            return None
        readings = joined(pieces, ("series", "time", "value", "quality"))
        return take(readings, last_of_each(event_ids(readings["time"], self._owners[readings["series"]])))

    def _messages(self, readings: Columns) -> Iterator[bytes]:
        stamps = {at: moment(at).isoformat().replace("+00:00", "Z") for at in np.unique(readings["time"]).tolist()}
        for series, at, value, quality in zip(*(column.tolist() for column in readings.values()), strict=True):
            yield f'{self._openings[series]}, "time": "{stamps[at]}", "value": {value!r}{_ENDINGS[quality]}'.encode()
