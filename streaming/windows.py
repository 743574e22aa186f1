"""Sliding windows (WAVES §4.8). Each holds one stream's batches for one filter, and evicts them whole."""

import struct
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

from redis.client import Pipeline

from streaming.leases import Lease
from streaming.wire import Position
from waves.timeline import MINUTE, Instant, Span

LONGEST_RING = 15 * MINUTE

_HEAD = struct.Struct("!qqI")


@dataclass(frozen=True)
class Piece:
    """One message of a batch. Only the events within its span count."""

    span: Span
    payload: bytes


class Window(Protocol):
    def add(self, before: Position, span: Span, payloads: Sequence[bytes]) -> None:
        """`before` is where the topic stood before this batch."""

    def read(self, span: Span) -> list[Piece]:
        """Those that overlap a span, of the batches added before the last `save`."""

    def evict(self, until: Instant) -> None: ...

    def save(self, transaction: Pipeline, position: Position) -> Position:
        """Return where a worker that takes over must read from, given that this one has read up to `position`."""


class RingWindow:
    """In this process. Whoever takes over fills it again from the topic, which is quick since it is short."""

    def __init__(self) -> None:
        self._held: deque[tuple[Position, Piece]] = deque()

    def add(self, before: Position, span: Span, payloads: Sequence[bytes]) -> None:
        self._held.extend((before, Piece(span, each)) for each in payloads)

    def read(self, span: Span) -> list[Piece]:
        return [piece for _, piece in self._held if piece.span & span]

    def evict(self, until: Instant) -> None:
        while self._held and self._held[0][1].span.end <= until:
            self._held.popleft()

    def save(self, transaction: Pipeline, position: Position) -> Position:
        return self._held[0][0] if self._held else position


class RedisWindow:
    """A sorted set, scored by the end of each batch. It outlives its worker, and takes none of that one's memory."""

    def __init__(self, lease: Lease, epoch: int, key: str) -> None:
        self._lease, self._epoch, self._key = lease, epoch, key
        self._added: dict[bytes, int] = {}
        self._evicted: Instant | None = None

    def add(self, before: Position, span: Span, payloads: Sequence[bytes]) -> None:
        self._added |= {_HEAD.pack(span.start, span.end, part) + each: span.end for part, each in enumerate(payloads)}

    def read(self, span: Span) -> list[Piece]:
        members = self._lease.read(self._epoch, "ZRANGE", self._key, f"({span.start}", "+inf", "BYSCORE")
        pieces = (Piece(Span(*_HEAD.unpack_from(each)[:2]), each[_HEAD.size :]) for each in members)
        return [piece for piece in pieces if piece.span & span]

    def evict(self, until: Instant) -> None:
        self._evicted = until

    def save(self, transaction: Pipeline, position: Position) -> Position:
        if self._added:
            transaction.zadd(self._key, self._added)
        if self._evicted is not None:
            transaction.zremrangebyscore(self._key, "-inf", self._evicted)
        self._added, self._evicted = {}, None
        return position
