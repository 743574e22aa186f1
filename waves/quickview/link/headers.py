"""The primary header of a transfer frame: AOS (CCSDS 732.0-B) or TM (CCSDS 132.0-B)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from waves.quickview.link.machine import Bytes, Integers, kernel
from waves.quickview.tables import Channels

IDLE_CHANNEL = 63
CHANNELS = 64


class Bits(NamedTuple):
    """A field of the header."""

    at: int
    width: int

    def read(self, frames: Bytes) -> Integers:
        values = np.empty(len(frames), np.int64)
        _read(frames, self.at, self.width, values)
        return values

    def write(self, frames: Bytes, values: int | Integers) -> None:
        """Into bits that are still zero."""
        end = self.at + self.width
        shifted = values % 2**self.width << -end % 8
        for byte in range((end - 1) // 8, self.at // 8 - 1, -1):
            frames[:, byte] |= np.asarray(shifted & 0xFF, np.uint8)
            shifted = shifted >> 8


class Header(NamedTuple):
    version: int
    spacecraft: Bits
    channel: Bits
    counter: Bits


VERSION = Bits(0, 2)
_HEADERS = {
    "aos": Header(1, Bits(2, 8), Bits(10, 6), Bits(16, 24)),
    "tm": Header(0, Bits(2, 10), Bits(12, 3), Bits(24, 8)),
}


def header_of(channels: Channels) -> Header:
    return _HEADERS[channels.header]


def are_foreign(channels: Channels, frames: Bytes) -> NDArray[np.bool_]:
    header = header_of(channels)
    foreign: NDArray[np.bool_] = VERSION.read(frames) != header.version
    if channels.spacecraft is not None:
        foreign |= header.spacecraft.read(frames) != channels.spacecraft
    return foreign


def crc_of(frames: Bytes) -> Integers:
    """The CRC-16 of CCSDS. It is 0 for a frame that ends with its own."""
    values = np.empty(len(frames), np.int64)
    _crc(frames, values)
    return values


@kernel
def _read(frames: Bytes, at: int, width: int, values: Integers) -> None:
    for row in range(len(frames)):
        value = 0
        for byte in range(at // 8, (at + width + 7) // 8):
            value = value << 8 | frames[row, byte]
        values[row] = value >> (-(at + width) % 8) & ((1 << width) - 1)


@kernel
def _crc(frames: Bytes, values: Integers) -> None:
    for row in range(len(frames)):
        crc = 0xFFFF
        for byte in frames[row]:
            # Eight steps at once of the division by x^16 + x^12 + x^5 + 1.
            top = crc >> 8 ^ byte
            top ^= top >> 4
            crc = (crc << 8 ^ top << 12 ^ top << 5 ^ top) & 0xFFFF
        values[row] = crc
