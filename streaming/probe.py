"""Tells the console, the metrics and `waves status` how the speed layer is doing."""

import time
from concurrent.futures import Future
from contextlib import closing
from dataclasses import replace
from typing import TypeVar

from streaming.connections import Connections, NotRunning
from streaming.lag import checkpointed, unread
from streaming.traffic import traffic
from waves.background import in_background
from waves.errors import WavesError
from waves.live.state import FilterState, SpeedLayer
from waves.rdf.vocabulary import QUDT_UNITS
from waves.site import Site

T = TypeVar("T")

_PATIENCE_SECONDS = 4


def speed_layer(site: Site) -> SpeedLayer:
    """While Kafka is away, what Redis knows of the filters comes with the trouble."""
    try:
        connections = Connections.of(site)
    except (WavesError, OSError) as error:
        return SpeedLayer(trouble=str(error), is_off=isinstance(error, NotRunning))

    deadline = time.monotonic() + _PATIENCE_SECONDS
    from_redis = in_background(lambda: _ask_redis(connections))
    from_kafka = in_background(lambda: _ask_kafka(connections))
    state = SpeedLayer()
    try:
        state = _answer("Redis", from_redis, deadline)
        native, *others = state.filters
        state = replace(state, filters=(replace(native, unread=_answer("Kafka", from_kafka, deadline)), *others))
    except WavesError as error:
        return replace(state, trouble=str(error))
    if not any(each.worker for each in state.filters):
        return replace(state, trouble="no worker is running. Start waves up, or waves live.")
    return state


def _ask_redis(connections: Connections) -> SpeedLayer:
    with connections.explaining(), closing(connections.redis()) as redis:
        counted = traffic(redis, connections.names)
        filters = (
            FilterState(row.filter, row.worker, row.watermark, row.problem, None, row.late, counted[row.filter])
            for row in checkpointed(connections)
        )
        return SpeedLayer(tuple(filters), measures={name: counted[name] for name in QUDT_UNITS if name in counted})


def _ask_kafka(connections: Connections) -> int:
    # A consumer would retry a refused connection for longer than anyone waits.
    connections.check()
    with connections.explaining():
        return unread(connections)


def _answer(server: str, asked: Future[T], deadline: float) -> T:
    try:
        return asked.result(max(0, deadline - time.monotonic()))
    except WavesError:
        raise
    except TimeoutError:
        raise WavesError(f"{server} does not answer within {_PATIENCE_SECONDS} s. waves lag tells why.") from None
    except Exception as error:
        raise WavesError(f"{server} cannot be asked ({error!r}). waves lag tells why.") from None
