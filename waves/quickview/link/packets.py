"""Extracts space packets (CCSDS 133.0-B) from the frames of all virtual channels."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from waves.quickview.link.headers import CHANNELS, IDLE_CHANNEL, Bits
from waves.quickview.link.machine import Bytes, Integers, kernel
from waves.quickview.profile import Profile

NO_HEADER, ONLY_IDLE = 0x7FF, 0x7FE
IDLE_APID = 0x7FF
HEADER = 6

_LONGEST = HEADER + 65_536


class Packets(NamedTuple):
    data: Bytes = np.empty(0, np.uint8)
    ends: Integers = np.empty(0, np.int64)
    channels: Integers = np.empty(0, np.int64)
    cut: tuple[tuple[int, int, bytes], ...] = ()
    """Of each packet that a gap cut short: the number of whole ones before it, its channel, and what arrived."""


def first_header_of(profile: Profile) -> Bits:
    return Bits(8 * profile.channels.pointer_at + 5, 11)


class Extractor:
    """Holds each channel's unfinished packet, and drops it at a gap or where the frames contradict its length."""

    def __init__(self, profile: Profile) -> None:
        self._profile = profile
        self._unfinished = np.zeros((CHANNELS, _LONGEST + profile.zone_length), np.uint8)
        self._held = np.zeros(CHANNELS, np.int64)

    def extract(self, frames: Bytes, channels: Integers, follows: NDArray[np.bool_]) -> Packets:
        """The packets that end in these frames."""
        profile = self._profile
        packets = np.empty(len(frames) * profile.zone_length + self._held.sum(), np.uint8)
        found = np.empty((len(packets) // (HEADER + 1) + 1, 2), np.int64)
        zone, pointers = (profile.zone.start, profile.zone.stop), first_header_of(profile).read(frames)
        count = start = 0
        cut: list[tuple[int, int, bytes]] = []
        for stop in [*np.flatnonzero(~follows & (channels != IDLE_CHANNEL)).tolist(), len(frames)]:
            run = frames[start:stop], zone, pointers[start:stop], channels[start:stop]
            count, start = _extract(*run, self._unfinished, self._held, packets, found, count), stop
            cut += self._drop(channels[stop : stop + 1].tolist(), count)
        ends, owners = found[:count].T.copy()
        return Packets(packets[: ends[-1] if count else 0], ends, owners, tuple(cut))

    def finish(self) -> Packets:
        return Packets(cut=tuple(self._drop(range(CHANNELS), 0)))

    def _drop(self, channels: Iterable[int], place: int) -> Iterator[tuple[int, int, bytes]]:
        for channel in channels:
            head, self._held[channel] = self._unfinished[channel, : self._held[channel]].tobytes(), 0
            if len(head) > HEADER and int.from_bytes(head[:2]) & IDLE_APID != IDLE_APID:
                yield place, channel, head


@kernel
def _length(packet: Bytes) -> int:
    """What its header announces, or more than there can be if the header is not whole."""
    if len(packet) < HEADER:
        return 2 * _LONGEST
    return int(HEADER + 1 + (np.int64(packet[4]) << 8 | packet[5]))


@kernel
def _copy(source: Bytes, target: Bytes) -> None:
    for each in range(len(source)):
        target[each] = source[each]


@kernel
def _emit(packet: Bytes, channel: int, packets: Bytes, found: Integers, count: int) -> int:
    if packet[0] >> 5 or (packet[0] & 7) << 8 | packet[1] == IDLE_APID:
        return count
    start = found[count - 1, 0] if count else 0
    _copy(packet, packets[start:])
    found[count, 0], found[count, 1] = start + len(packet), channel
    return count + 1


@kernel
def _extract(
    frames: Bytes,
    bounds: tuple[int, int],
    pointers: Integers,
    channels: Integers,
    unfinished: Bytes,
    held: Integers,
    packets: Bytes,
    found: Integers,
    count: int,
) -> int:
    for row in range(len(frames)):
        channel, pointer, zone = channels[row], pointers[row], frames[row, bounds[0] : bounds[1]]
        if channel == IDLE_CHANNEL or pointer == ONLY_IDLE:
            continue
        if held[channel]:
            _copy(zone[:pointer], unfinished[channel, held[channel] :])
            packet = unfinished[channel, : held[channel] + len(zone[:pointer])]
            if len(packet) == _length(packet) and (pointer < len(zone) or pointer == NO_HEADER):
                count = _emit(packet, channel, packets, found, count)
            held[channel] = len(packet) if pointer == NO_HEADER and len(packet) < _length(packet) else 0
        rest = zone[pointer:]
        # After a header of another version, nothing says where the next packet starts.
        while len(rest) and rest[0] >> 5 == 0:
            length = _length(rest)
            if length > len(rest):
                _copy(rest, unfinished[channel])
                held[channel] = len(rest)
                break
            count = _emit(rest[:length], channel, packets, found, count)
            rest = rest[length:]
    return count
