"""A profile's stages in reverse, as on the satellite: from packets to frames on the air."""

from collections import defaultdict
from collections.abc import Callable

import numpy as np

from waves.quickview.link import packets as space
from waves.quickview.link import stitching
from waves.quickview.link.headers import VERSION, crc_of, header_of
from waves.quickview.link.machine import Bytes, Integers
from waves.quickview.link.reed_solomon import encode
from waves.quickview.link.scrambler import sequence_of
from waves.quickview.profile import Profile

Damage = Callable[[Bytes], None]
"""Alters rows of interleaved codewords in place."""


def symbol_errors(profile: Profile, count: int, random: np.random.Generator) -> Damage:
    """Exactly this many wrong symbols in each codeword."""
    code = profile.reed_solomon

    def damage(rows: Bytes) -> None:
        codewords = rows.reshape(len(rows), code.n, code.interleave).transpose(0, 2, 1)
        if count:
            places = random.random(codewords.shape, np.float32).argpartition(count - 1)[..., :count]
            wrong = np.take_along_axis(codewords, places, 2) ^ random.integers(1, 256, places.shape, np.uint8)
            np.put_along_axis(codewords, places, wrong, 2)

    return damage


class Transmitter:
    """Each method gives frames in rows, markers included."""

    def __init__(self, profile: Profile, damage: Damage | None = None, first_counter: int = 0) -> None:
        self._profile, self._damage = profile, damage
        self._counters: dict[int, int] = defaultdict(lambda: first_counter)
        self._unsent: dict[int, tuple[bytes, list[int]]] = {}

    def send(self, channel: int, packets: bytes | Bytes) -> Bytes:
        """Whole packets, end to end. What does not fill a frame waits for the channel's next packets."""
        data = packets.tobytes() if isinstance(packets, np.ndarray) else bytes(packets)
        frames = self._split(data) if self._profile.iq else self._multiplex(channel, data)
        channels, header = self._profile.channels, header_of(self._profile.channels)
        VERSION.write(frames, header.version)
        header.spacecraft.write(frames, channels.spacecraft or 0)
        header.channel.write(frames, channel)
        header.counter.write(frames, self._counters[channel] + np.arange(len(frames)))
        self._counters[channel] += len(frames)
        if code := channels.header_code:
            frames[:, : code.n] = encode(code, frames[:, : code.k])
        if channels.crc:
            frames[:, -2:] = crc_of(frames[:, :-2].copy()).astype(">u2")[:, None].view(np.uint8)
        return self.send_frames(frames)

    def send_frames(self, frames: Bytes) -> Bytes:
        """Frames as a decoder gives them."""
        profile = self._profile
        if profile.descrambles_last:
            frames = frames ^ sequence_of(profile.scrambler, profile.frame_length)
        if profile.frame_code:
            frames = self._encode(frames)
        if "descramble" in profile.stages and not profile.descrambles_last:
            frames = frames ^ sequence_of(profile.scrambler, profile.frame.body_length)
        return np.hstack([np.tile(np.frombuffer(profile.frame.marker_bytes, np.uint8), (len(frames), 1)), frames])

    def finish(self) -> Bytes:
        """Fill each channel's last frame with an idle packet."""
        frames, zone = [np.empty((0, self._profile.frame.length), np.uint8)], self._profile.zone_length
        for channel, (unsent, _) in list(self._unsent.items()):
            if unsent:
                size = (-len(unsent) - space.HEADER - 1) % zone + 1
                header = space.IDLE_APID.to_bytes(2) + b"\xc0\0" + (size - 1).to_bytes(2)
                frames.append(self.send(channel, header + bytes(size)))
        return np.concatenate(frames)

    def _encode(self, rows: Bytes) -> Bytes:
        coded = encode(self._profile.reed_solomon, rows)
        if self._damage:
            self._damage(coded)
        return coded

    def _split(self, data: bytes) -> Bytes:
        profile, shares = self._profile, stitching.shares_of(self._profile)
        packets = np.frombuffer(data, np.uint8).reshape(-1, profile.packet_length)
        packets = self._encode(packets) if profile.packet_code else packets.copy()
        frames = np.zeros((len(packets) * len(shares), profile.frame_length), np.uint8)
        stitching.unstitch(profile, frames, np.arange(len(frames)).reshape(-1, len(shares)), packets)
        pointers = [stitching.FULL] * (len(shares) - 2) + [8 * shares[-1] - 1] * 2
        stitching.pointer_of(profile).write(frames, np.resize(pointers, len(frames)))
        stitching.BRANCH.write(frames, np.resize([stitching.IN_PHASE, stitching.QUADRATURE], len(frames)))
        return frames

    def _multiplex(self, channel: int, data: bytes) -> Bytes:
        profile, zone = self._profile, self._profile.zone_length
        unsent, starts = self._unsent.get(channel, (b"", []))
        start, data = len(unsent), unsent + data
        while start < len(data):
            starts.append(start)
            start += space.HEADER + 1 + int.from_bytes(data[start + 4 : start + 6])
        count = len(data) // zone
        self._unsent[channel] = data[count * zone :], [each - count * zone for each in starts if each >= count * zone]
        frames = np.zeros((count, profile.frame_length), np.uint8)
        frames[:, profile.zone] = np.frombuffer(data, np.uint8, count * zone).reshape(count, zone)
        pointers: Integers = np.full(count + 1, space.NO_HEADER)
        np.minimum.at(pointers, *np.divmod(np.array(starts, np.int64), zone))
        space.first_header_of(profile).write(frames, pointers[:count])
        return frames
