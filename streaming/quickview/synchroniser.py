"""The first part: finds the frames in the stored stream, and sends them to Kafka in numbered blocks."""

import logging
import time
import zlib
from collections.abc import Iterable, Iterator
from threading import Event

from streaming.quickview.notices import Begun, Mark, Notices
from streaming.quickview.ordering import address
from streaming.quickview.passes import Pass
from streaming.quickview.sending import Sender
from streaming.quickview.waiting import Stopped, despite_outages
from waves.errors import InputError
from waves.files import unique_name
from waves.quickview.link import Block, Synchroniser
from waves.quickview.profile import Profile

log = logging.getLogger(__name__)

_MARK_S = 1.0


def synchronise(pass_: Pass, profile: Profile, chunks: Iterable[bytes], stop: Event) -> int:
    """Returns the number of blocks, once all are stored. `chunks` start at the stream's start, even on a restart."""
    with pass_.explaining():
        partitions = despite_outages(pass_.create, stop)
        with Notices(pass_, stop) as notices, Sender(pass_.clients, pass_.blocks, stop) as sender:
            begun = _begin(pass_, profile, partitions, notices)
            dispatch = _Dispatch(pass_.name, partitions, notices, sender)
            for blocks in _blocks(profile, begun.block_size, chunks):
                # A stop ends the chunks too, which must not pass for the end of the stream.
                if stop.is_set():
                    raise Stopped
                dispatch.send(blocks)
            return dispatch.finish()


def _blocks(profile: Profile, size: int, chunks: Iterable[bytes]) -> Iterator[list[Block]]:
    """Cut at fixed places of the stream: a replay gives the same blocks, and in noise empty ones tell of the lock."""
    synchroniser = Synchroniser(profile, block_bytes=size + size // 8)
    step, waiting = size * 8 // profile.frame.bits_per_byte, bytearray()
    for chunk in chunks:
        waiting += chunk
        blocks: list[Block] = []
        while len(waiting) >= step:
            blocks += synchroniser.feed(waiting[:step])
            del waiting[:step]
        yield blocks
    yield [*synchroniser.feed(waiting), *synchroniser.finish()]


def _begin(pass_: Pass, profile: Profile, partitions: int, notices: Notices) -> Begun:
    notices.catch_up()
    if notices.begun is None:
        text, size = profile.model_dump_json(), pass_.topology.block_size
        notices.post(Begun(id=unique_name(), profile=text, block_size=size, partitions=partitions))
    else:
        log.info("The pass %s goes on from block %d.", pass_.name, notices.stored)
    begun = notices.beginning()
    if begun.profile != profile.model_dump_json():
        raise InputError(f"the pass {pass_.name} began with another profile. Give that one, or another --pass.")
    return begun


class _Dispatch:
    """Leaves marks as it sends. A synchroniser that starts again skips what they cover, if its blocks are the same."""

    def __init__(self, name: str, partitions: int, notices: Notices, sender: Sender) -> None:
        self._name, self._partitions, self._notices, self._sender = name, partitions, notices, sender
        self._digests, self._stored = dict(notices.digests), notices.stored
        self._blocks = self._digest = 0
        self._due = 0.0

    def send(self, blocks: list[Block]) -> None:
        for block in blocks:
            message = block.to_bytes()
            self._blocks, self._digest = block.sequence + 1, zlib.crc32(message, self._digest)
            if self._differs(block):
                raise InputError(f"the pass {self._name} was made from another stream. Give another --pass.")
            if block.sequence < self._stored:
                continue
            if block.is_last or time.monotonic() >= self._due:
                # The first mark and the last tell streams apart, so they must be stored before their blocks are.
                self._mark(block.sequence, block.is_last, confirm=block.is_last or not block.sequence)
            self._sender.send(message, *address(block.sequence, self._partitions))
        self._sender.look()
        if time.monotonic() >= self._due and self._blocks - self._sender.unconfirmed > self._stored:
            self._mark(self._blocks, is_last=False, confirm=False)

    def finish(self) -> int:
        self._sender.flush()
        self._mark(self._blocks, is_last=True, confirm=True)
        return self._blocks

    def _differs(self, block: Block) -> bool:
        """From the block that an earlier synchroniser sent in its place, as far as the marks tell."""
        if self._blocks in self._digests:
            return self._digests[self._blocks] != self._digest
        return block.is_last and self._blocks < max(self._digests, default=0)

    def _mark(self, sent: int, is_last: bool, confirm: bool) -> None:
        self._stored = stored = sent - self._sender.unconfirmed
        self._notices.post(Mark(blocks=self._blocks, digest=self._digest, stored=stored, is_last=is_last), confirm)
        self._due = time.monotonic() + _MARK_S
