"""I/Q stitching: a packet of fixed length, from consecutive frames of one channel on two branches.

The frames come in pairs, one a branch, and the packet takes the I frame's data and then the Q frame's. The bitstream
pointer of the last pair gives the last bit in use; that of the others is all ones. Whether some frames make a packet
depends on those frames alone, so a decoder and the assembler agree on it.
"""

import numpy as np

from waves.quickview.link.headers import IDLE_CHANNEL, Bits, header_of
from waves.quickview.link.machine import Bytes, Integers, kernel
from waves.quickview.link.reed_solomon import Verdicts, correct
from waves.quickview.profile import Profile

BRANCH = Bits(40, 2)
IN_PHASE, QUADRATURE = 1, 2
FULL = 0x3FFF


def pointer_of(profile: Profile) -> Bits:
    return Bits(8 * profile.channels.pointer_at + 2, 14)


def shares_of(profile: Profile) -> Integers:
    """The bytes of a packet that each of its frames carries."""
    assert profile.iq
    full, rest = divmod(profile.iq.packet_length // 2 - 1, profile.zone_length)
    return np.repeat([profile.zone_length] * full + [rest + 1], 2)


def find_packets(profile: Profile, frames: Bytes, usable: Integers) -> Integers:
    """The rows of each whole packet among the usable ones, in the packet's order. Packets are in order of arrival."""
    header, shares = header_of(profile.channels), shares_of(profile)
    channels = header.channel.read(frames)
    usable = usable[channels[usable] != IDLE_CHANNEL]
    by_channel = usable[np.argsort(channels[usable], kind="stable")]
    # No code covers the pointer, so it is read as the nearer of its two values.
    pointers = pointer_of(profile).read(frames)
    is_end = np.bitwise_count(pointers ^ (8 * shares[-1] - 1)) < np.bitwise_count(pointers ^ FULL)
    lasts = np.flatnonzero(is_end[by_channel])
    rows = by_channel[lasts[lasts >= len(shares) - 1, None] + np.arange(1 - len(shares), 1)]

    steps = np.diff(header.counter.read(frames)[rows]) % 2**header.counter.width
    branches = BRANCH.read(frames)[rows].reshape(-1, len(shares) // 2, 2)
    is_whole = (steps == 1).all(axis=1) & (channels[rows[:, 0]] == channels[rows[:, -1]])
    is_whole &= is_end[rows[:, -2]] & ~is_end[rows[:, :-2]].any(axis=1)
    is_whole &= (np.sort(branches) == (IN_PHASE, QUADRATURE)).all(axis=(1, 2))
    if len(shares) == 2:
        # With no full frame between two packets, only the branches tell where one starts.
        is_whole &= branches[:, 0, 0] == IN_PHASE
    stitched = np.take_along_axis(rows.reshape(branches.shape), np.argsort(branches), axis=2).reshape(rows.shape)
    return np.take(stitched[is_whole], np.argsort(rows[is_whole, -1]), axis=0)


def stitch(profile: Profile, frames: Bytes, rows: Integers, length: int) -> Bytes:
    """The first bytes of each packet."""
    packets = np.empty((len(rows), length), np.uint8)
    _copy(frames, rows, profile.zone.start, shares_of(profile), packets, False)
    return packets


def unstitch(profile: Profile, frames: Bytes, rows: Integers, packets: Bytes) -> None:
    _copy(frames, rows, profile.zone.start, shares_of(profile), packets, True)


def correct_packets(profile: Profile, frames: Bytes, rows: Integers, threads: int | None) -> Verdicts:
    """Correct each packet where it lies, in its frames."""
    if not (code := profile.packet_code):
        return np.zeros(len(rows), np.int16)
    packets = stitch(profile, frames, rows, code.n * code.interleave)
    verdicts = correct(code, packets, threads)
    unstitch(profile, frames, rows[verdicts > 0], packets[verdicts > 0])
    return verdicts


@kernel
def _copy(frames: Bytes, rows: Integers, zone_at: int, shares: Integers, packets: Bytes, to_frames: bool) -> None:
    for packet in range(len(rows)):
        at = 0
        for part in range(len(shares)):
            zone, piece = frames[rows[packet, part], zone_at:], packets[packet, at : at + shares[part]]
            source, target = (piece, zone) if to_frames else (zone, piece)
            for each in range(len(piece)):
                target[each] = source[each]
            at += shares[part]
