"""The last part: follows each virtual channel from block to block, and gives the good frames and whole packets."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from waves.errors import WavesError
from waves.quickview.counters import Counters
from waves.quickview.link import blocks
from waves.quickview.link.headers import CHANNELS, IDLE_CHANNEL, header_of
from waves.quickview.link.machine import Bytes, Integers, kernel
from waves.quickview.link.packets import Extractor, Packets
from waves.quickview.link.stitching import correct_packets, find_packets, shares_of, stitch
from waves.quickview.profile import Profile

_NONE = Packets()
_BREAK, _REPEAT = -1, -2
# A gigabyte of frames. A counter that advances by more was restarted, or two recordings were joined.
_LONGEST_GAP = 2**20


@dataclass(frozen=True, eq=False)
class Yield:
    counters: Counters
    frames: Bytes
    _packets: Packets

    @property
    def packets(self) -> Bytes:
        """The whole packets, end to end, in order of arrival."""
        return self._packets.data

    def each_packet(self, with_cut: bool = False) -> Iterator[tuple[int, memoryview]]:
        """Each packet, after its virtual channel. `with_cut` adds the starts of those that a gap cut short."""
        data, ends, channels, cut = self._packets
        view, starts = data.data, [0, *ends.tolist()]
        each = [(channel, view[starts[at] : starts[at + 1]]) for at, channel in enumerate(channels.tolist())]
        for place, channel, head in reversed(cut if with_cut else ()):
            each.insert(place, (channel, memoryview(head)))
        return iter(each)


class Assembler:
    def __init__(self, profile: Profile) -> None:
        self._profile, self._counters = profile, Counters()
        self._sequence = self._rejected_markers = 0
        self._spacecraft: set[int] = set()
        self._latest = np.zeros((CHANNELS, profile.frame_length), np.uint8)
        self._latest_counters = np.full(CHANNELS, -1)
        self._extractor = Extractor(profile) if "packets" in profile.stages else None
        self._waiting: Bytes = np.empty((0, profile.frame_length), np.uint8)

    @property
    def counters(self) -> Counters:
        return replace(self._counters)

    def add(self, decoded: blocks.Decoded) -> Yield:
        """Blocks must come in order, and each once."""
        profile = self._profile
        if decoded.sequence != self._sequence:
            raise WavesError(f"Block {decoded.sequence} came in place of block {self._sequence}.")
        if decoded.frames.shape[1] != profile.frame_length:
            raise WavesError(f"Block {decoded.sequence} has frames of another length. Give all parts the same profile.")
        self._sequence += 1
        if profile.frame_code and "virtual-channels" in profile.stages:
            decoded = self._without_impostors(decoded)
        self._count(decoded)
        frames = decoded.frames[decoded.verdicts >= 0]
        if "virtual-channels" not in profile.stages:
            return self._yield(frames)
        channels, gaps = self._follow_channels(frames)
        if profile.iq:
            return self._stitch(frames, decoded.packet_verdicts)
        if not self._extractor:
            return self._yield(frames)
        channels[gaps == _REPEAT] = IDLE_CHANNEL
        return self._yield(frames, self._extractor.extract(frames, channels, gaps == 0))

    def finish(self) -> Yield:
        """A packet that is still unfinished is dropped."""
        self._counters.incomplete_frames += len(self._waiting)
        self._waiting = self._waiting[:0]
        return self._yield(self._waiting, self._extractor.finish() if self._extractor else _NONE)

    def _without_impostors(self, decoded: blocks.Decoded) -> blocks.Decoded:
        """Inverted or moved by whole bytes, a frame still satisfies its code, but names a spacecraft never seen."""
        verdicts, known = decoded.verdicts.copy(), self._spacecraft
        named = header_of(self._profile.channels).spacecraft.read(decoded.frames)
        for row in np.flatnonzero((verdicts >= 0) & ~np.isin(named, list(known))):
            if not decoded.marks[row] & blocks.SUSPECT:
                known.add(named[row])
            elif known and named[row] not in known:
                verdicts[row] = blocks.NOT_A_FRAME if decoded.marks[row] & blocks.DOUBTFUL else blocks.UNCORRECTABLE
        return replace(decoded, verdicts=verdicts)

    def _count(self, decoded: blocks.Decoded) -> None:
        counters, verdicts = self._counters, decoded.verdicts
        marks = decoded.marks[verdicts != blocks.NOT_A_FRAME]
        self._rejected_markers += _number((verdicts == blocks.NOT_A_FRAME) & (decoded.marks & blocks.FLYWHEEL == 0))
        counters.bytes_read, counters.cut_frames = decoded.bytes_read, int(decoded.is_cut)
        counters.stray_markers = decoded.stray_markers + self._rejected_markers
        counters.corrected_symbols += int(verdicts[verdicts > 0].sum())
        counters.uncorrectable_frames += _number(verdicts == blocks.UNCORRECTABLE)
        counters.foreign_frames += _number(verdicts == blocks.FOREIGN)
        counters.flywheel_frames += _number(marks & blocks.FLYWHEEL)
        counters.inverted_frames += _number(marks & blocks.INVERTED)
        counters.slips += _number(marks & (blocks.SLIPPED | blocks.LAST) == blocks.SLIPPED)
        counters.lock_losses += _number(marks & blocks.LAST)

    def _follow_channels(self, frames: Bytes) -> tuple[Integers, Integers]:
        header, gaps = header_of(self._profile.channels), np.empty(len(frames), np.int64)
        channels, counters = header.channel.read(frames), header.counter.read(frames)
        _find_gaps(frames, channels, counters, 2**header.counter.width, self._latest, self._latest_counters, gaps)
        self._counters.missing_frames += int(gaps[gaps > 0].sum())
        return channels, gaps

    def _stitch(self, new: Bytes, decoders_verdicts: NDArray[np.int16]) -> Yield:
        """Only a packet that straddles two blocks is still to be corrected."""
        profile, counters, frames = self._profile, self._counters, np.concatenate([self._waiting, new])
        channels, size = header_of(profile.channels).channel.read(frames), len(shares_of(profile))
        rows = find_packets(profile, frames, np.arange(len(frames)))
        straddles, verdicts = rows.min(axis=1) < len(self._waiting), np.empty(len(rows), np.int16)
        verdicts[~straddles] = decoders_verdicts
        verdicts[straddles] = correct_packets(profile, frames, rows[straddles], threads=1)

        is_loose = channels != IDLE_CHANNEL
        is_loose[rows] = False
        waits = np.zeros(len(frames), np.bool_)
        for channel in np.unique(channels[is_loose]):
            latest = np.flatnonzero(channels == channel)[1 - size :]
            waits[latest[latest > latest[~is_loose[latest]].max(initial=-1)]] = True
        self._waiting, good = frames[waits], rows[verdicts >= 0]

        counters.incomplete_frames += _number(is_loose & ~waits)
        counters.corrected_symbols += int(verdicts[verdicts > 0].sum())
        counters.uncorrectable_packets += len(rows) - len(good)
        counters.uncorrectable_frames += rows.size - good.size
        packets = stitch(profile, frames, good, profile.packet_length).ravel()
        ends = profile.packet_length * np.arange(1, len(good) + 1)
        return self._yield(frames[np.sort(good).ravel()], Packets(packets, ends, channels[good[:, 0]]))

    def _yield(self, frames: Bytes, packets: Packets = _NONE) -> Yield:
        counters = self._counters
        counters.frames += len(frames)
        counters.packets += len(packets.ends)
        counters.packet_bytes += len(packets.data)
        if "virtual-channels" in self._profile.stages:
            counts = np.bincount(header_of(self._profile.channels).channel.read(frames))
            totals = Counter(counters.frames_by_channel) + Counter(dict(enumerate(counts.tolist())))
            counters.frames_by_channel = dict(sorted(totals.items()))
        return Yield(self.counters, frames, packets)


def _number(flags: NDArray[np.bool_] | Bytes) -> int:
    return int(np.count_nonzero(flags))


@kernel
def _find_gaps(
    frames: Bytes, channels: Integers, counters: Integers, modulus: int, latest: Bytes, before: Integers, gaps: Integers
) -> None:
    """The frames missing before each one in its channel, or _BREAK if that is unknown, or _REPEAT."""
    for row in range(len(frames)):
        channel, frame = channels[row], frames[row]
        gap, previous = (counters[row] - before[channel] - 1) % modulus, latest[channel]
        changes = 0
        for each in range(len(frame)):
            changes |= previous[each] ^ frame[each]
            previous[each] = frame[each]
        if channel == IDLE_CHANNEL or before[channel] < 0:
            gap = _BREAK
        elif gap == modulus - 1 or gap >= _LONGEST_GAP:
            gap = _BREAK if changes else _REPEAT
        gaps[row], before[channel] = gap, counters[row]
