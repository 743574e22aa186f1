"""The first part: cuts a stream of bits into blocks of frames."""

import numpy as np

from waves.quickview.link.blocks import Block
from waves.quickview.link.machine import Bytes
from waves.quickview.link.markers import BRIDGING, CUT, LOCK, LOCKED, PADDING, Pattern, find_frames
from waves.quickview.profile import Profile


class Synchroniser:
    """The frames that it finds do not depend on how the stream is cut.

    With `whole_blocks`, neither do its blocks: `feed` gives only full ones, so that a replay gives the same again.
    """

    def __init__(self, profile: Profile, block_bytes: int = 1_000_000, whole_blocks: bool = False) -> None:
        self._frame = frame = profile.frame
        marker = int.from_bytes(frame.marker_bytes.ljust(8, b"\0"), signed=True)
        bits = 8 * len(frame.marker_bytes)
        self._pattern = Pattern(marker, bits, frame.tolerance, 8 * frame.length, frame.flywheel, frame.slip_bits)
        self._capacity, self._whole_blocks = max(1, block_bytes // frame.length), whole_blocks
        self._locks = np.zeros(1, LOCK)
        self._stream: Bytes = np.zeros(PADDING, np.uint8)
        self._end = self._bits_dropped = self._bytes_read = self._sequence = 0
        self._begin_block()

    @property
    def is_locked(self) -> bool:
        return self._locks["mode"][0] in (LOCKED, BRIDGING, CUT)

    def feed(self, chunk: bytes | bytearray | memoryview) -> list[Block]:
        """A frame comes out once the marker after it is in. While there is only noise, the block is empty."""
        self._append(np.frombuffer(chunk, np.uint8))
        blocks = self._full_blocks(is_final=False)
        return blocks if self._whole_blocks else [*blocks, self._end_block(self._bytes_read)]

    def finish(self) -> list[Block]:
        return [*self._full_blocks(is_final=True), self._end_block(self._bytes_read, is_last=True)]

    def _append(self, chunk: Bytes) -> None:
        self._bytes_read += len(chunk)
        done = int(self._locks["position"][0]) // 8
        kept = self._stream[done : self._end // 8]
        added = len(chunk) * self._frame.bits_per_byte
        if self._frame.bits_per_byte == 1:
            loose = np.unpackbits(self._stream[self._end // 8 :][:1], count=self._end % 8)
            # The bit is the lowest, so that the text "0110" and the values 0 and 255 also work.
            chunk = np.packbits(np.concatenate([loose, chunk & 1]))
        self._stream = np.concatenate([kept, chunk, np.zeros(PADDING, np.uint8)])
        self._end += added - 8 * done
        self._locks["position"] -= 8 * done
        self._bits_dropped += 8 * done

    def _full_blocks(self, is_final: bool) -> list[Block]:
        blocks: list[Block] = []
        while True:
            room = self._frames[self._count :], self._marks[self._count :]
            self._count += find_frames(self._stream, self._end, is_final, self._pattern, self._locks, *room)
            if self._count < self._capacity:
                return blocks
            position = self._bits_dropped + int(self._locks["position"][0])
            blocks.append(self._end_block(position // self._frame.bits_per_byte))

    def _begin_block(self) -> None:
        self._frames = np.empty((self._capacity, self._frame.body_length), np.uint8)
        self._marks = np.empty(self._capacity, np.uint8)
        self._count = 0

    def _end_block(self, bytes_read: int, is_last: bool = False) -> Block:
        frames, marks, lock = self._frames[: self._count], self._marks[: self._count], self._locks[0]
        if 2 * self._count < self._capacity:
            # A small block must not keep a large buffer alive.
            frames, marks, self._count = frames.copy(), marks.copy(), 0
        else:
            self._begin_block()
        self._sequence += 1
        is_cut = bool(lock["mode"] == CUT)
        return Block(
            self._sequence - 1, bytes_read, int(lock["strays"]), self.is_locked, is_last, is_cut, frames, marks
        )
