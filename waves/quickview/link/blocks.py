"""What passes between the three parts, in memory or as a message."""

import struct
import zlib
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.typing import NDArray

from waves.errors import WavesError

# The marks that the synchroniser puts on a frame.
INVERTED = 1
FLYWHEEL = 2
"""Its marker was not recognised."""
SLIPPED = 4
"""The next marker came early, late or inverted; or, under the flywheel, its own is inverted."""
LAST = 8
"""The lock was lost after it."""
DOUBTFUL = 16
"""Its neighbours do not confirm it, so it is a frame only if a code says so."""
SUSPECT = FLYWHEEL | SLIPPED | LAST | DOUBTFUL

# A decoder's verdict on a frame is the number of symbols that it corrected, or one of these.
UNCORRECTABLE = -1
FOREIGN = -2
NOT_A_FRAME = -3

_VERSION = 1
_HEADER = struct.Struct("<4sHQQQ???III")
_CHECKSUM = struct.Struct("<I")


@dataclass(frozen=True, eq=False)
class _Frames:
    _MAGIC: ClassVar[bytes]

    sequence: int
    bytes_read: int
    """Since the start of the pass, as is the next."""
    stray_markers: int
    is_locked: bool
    is_last: bool
    is_cut: bool
    """The input ended within a frame."""
    frames: NDArray[np.uint8]
    marks: NDArray[np.uint8]

    def _pack(self, verdicts: NDArray[np.int16]) -> bytes:
        state = self.sequence, self.bytes_read, self.stray_markers, self.is_locked, self.is_last, self.is_cut
        header = _HEADER.pack(self._MAGIC, _VERSION, *state, *self.frames.shape, len(verdicts))
        content = b"".join([header, verdicts.astype("<i2").tobytes(), self.marks.tobytes(), self.frames.tobytes()])
        return content + _CHECKSUM.pack(zlib.crc32(content))

    @classmethod
    def _unpack(cls, message: bytes) -> tuple["_Frames", NDArray[np.int16]]:
        if len(message) < _HEADER.size + _CHECKSUM.size or message[:4] != cls._MAGIC:
            raise WavesError("A message is not a block of frames. Give quick-view topics of its own.")
        _, version, sequence, read, strays, locked, last, cut, count, length, judged = _HEADER.unpack_from(message)
        if version > _VERSION:
            raise WavesError(f"Block {sequence} was written by a newer WAVES. Run one version on all machines.")
        content = memoryview(message)[: -_CHECKSUM.size]
        if _CHECKSUM.pack(zlib.crc32(content)) != message[-_CHECKSUM.size :]:
            raise WavesError(f"Block {sequence} is damaged. Decode the stored raw stream again.")
        verdicts, marks, frames = np.split(
            np.frombuffer(content, np.uint8, offset=_HEADER.size), [2 * judged, 2 * judged + count]
        )
        common = _Frames(sequence, read, strays, locked, last, cut, frames.reshape(count, length), marks)
        return common, verdicts.view("<i2").astype(np.int16)


@dataclass(frozen=True, eq=False)
class Block(_Frames):
    """Frames as received, but aligned on bytes, of the right polarity and without their markers."""

    _MAGIC = b"WQVB"

    def to_bytes(self) -> bytes:
        return self._pack(np.empty(0, np.int16))

    @classmethod
    def from_bytes(cls, message: bytes) -> Self:
        return cls(**vars(cls._unpack(message)[0]))


@dataclass(frozen=True, eq=False)
class Decoded(_Frames):
    """A block's frames, descrambled and corrected."""

    _MAGIC = b"WQVD"

    verdicts: NDArray[np.int16]
    packet_verdicts: NDArray[np.int16]
    """On each stitched packet that lies wholly in the block, in the order in which they end."""

    def to_bytes(self) -> bytes:
        return self._pack(np.concatenate([self.verdicts, self.packet_verdicts]))

    @classmethod
    def from_bytes(cls, message: bytes) -> Self:
        common, verdicts = cls._unpack(message)
        count = len(common.frames)
        return cls(**vars(common), verdicts=verdicts[:count], packet_verdicts=verdicts[count:])
