"""The parallel part: descrambles and corrects one block, knowing nothing of the others."""

from dataclasses import replace

import numpy as np

from waves.errors import WavesError
from waves.quickview.link.blocks import (
    DOUBTFUL,
    FLYWHEEL,
    FOREIGN,
    LAST,
    NOT_A_FRAME,
    SLIPPED,
    UNCORRECTABLE,
    Block,
    Decoded,
)
from waves.quickview.link.headers import are_foreign, crc_of
from waves.quickview.link.machine import Bytes, Integers
from waves.quickview.link.reed_solomon import Verdicts, correct
from waves.quickview.link.scrambler import sequence_of
from waves.quickview.link.stitching import correct_packets, find_packets
from waves.quickview.profile import Profile


def decode_block(profile: Profile, block: Block, threads: int | None = None) -> Decoded:
    """By default on one thread a core. The block is not changed."""
    if (length := block.frames.shape[1]) != profile.frame.body_length:
        raise WavesError(f"Block {block.sequence} has frames of {length} bytes. Give all parts the same profile.")
    frames, verdicts = _decode_frames(profile, block, threads)
    verdicts[_silent(profile, block)] = UNCORRECTABLE
    verdicts[(block.marks & DOUBTFUL > 0) & (verdicts < 0)] = NOT_A_FRAME
    packet_verdicts = np.empty(0, np.int16)
    if profile.iq:
        packets = find_packets(profile, frames, np.flatnonzero(verdicts >= 0))
        packet_verdicts = correct_packets(profile, frames, packets, threads)
    return Decoded(**vars(replace(block, frames=frames)), verdicts=verdicts, packet_verdicts=packet_verdicts)


def _silent(profile: Profile, block: Block) -> Integers:
    """A demodulator that has no signal repeats a pattern, and one that makes each codeword constant is no error."""
    period = profile.frame_code.interleave if profile.frame_code else 1
    unmarked = np.flatnonzero(block.marks & (FLYWHEEL | DOUBTFUL))
    return np.compress((block.frames[unmarked, period:] == block.frames[unmarked, :-period]).all(axis=1), unmarked)


def _decode_frames(profile: Profile, block: Block, threads: int | None) -> tuple[Bytes, Verdicts]:
    if "descramble" not in profile.stages or profile.descrambles_last:
        return _judge(profile, block.frames.copy(), block.marks, threads)
    sequence = sequence_of(profile.scrambler, profile.frame.body_length)
    frames = block.frames ^ sequence
    if not profile.scrambler.optional:
        return _judge(profile, frames, block.marks, threads)
    # The CCSDS sequence is itself a codeword, so only the header tells whether a frame is scrambled.
    plain = are_foreign(profile.channels, frames)
    frames[plain] = block.frames[plain]
    frames, verdicts = _judge(profile, frames, block.marks, threads)
    if len(failed := np.flatnonzero(verdicts < 0)):
        other_way = block.frames[failed]
        other_way[plain[failed]] ^= sequence
        other_way, second = _judge(profile, other_way, block.marks[failed], threads)
        frames[failed[second >= 0]], verdicts[failed[second >= 0]] = other_way[second >= 0], second[second >= 0]
    return frames, verdicts


def _judge(profile: Profile, frames: Bytes, marks: Bytes, threads: int | None) -> tuple[Bytes, Verdicts]:
    """Correct in place, and give the frames without their check symbols."""
    channels = profile.channels
    verdicts = _correct_frames(profile, frames, marks, threads)
    frames = np.ascontiguousarray(frames[:, : profile.frame_length])
    if profile.descrambles_last:
        frames ^= sequence_of(profile.scrambler, profile.frame_length)
    if code := channels.header_code:
        headers = frames[:, : code.n].copy()
        corrected = correct(code, headers)
        frames[:, : code.n] = headers
        verdicts = np.where(np.minimum(verdicts, corrected) < 0, np.int16(UNCORRECTABLE), verdicts + corrected)
    if channels.crc:
        verdicts[crc_of(frames) != 0] = UNCORRECTABLE
    if "reed-solomon" not in profile.stages and not channels.crc:
        verdicts[marks & (DOUBTFUL | SLIPPED) > 0] = UNCORRECTABLE
    if "virtual-channels" in profile.stages:
        verdicts[(verdicts >= 0) & are_foreign(channels, frames)] = FOREIGN
    return frames, verdicts


def _correct_frames(profile: Profile, frames: Bytes, marks: Bytes, threads: int | None) -> Verdicts:
    if not profile.frame_code:
        return np.zeros(len(frames), np.int16)
    suspects = np.flatnonzero(marks & (SLIPPED | LAST | DOUBTFUL))
    starts = frames[suspects, :3]
    verdicts = correct(profile.frame_code, frames, threads)
    # A codeword that is inverted, or moved by whole bytes, is another codeword. If that befalls a frame near its
    # start, the code takes the rest for the truth and rewrites the start.
    verdicts[suspects[(frames[suspects, :3] != starts).all(axis=1)]] = UNCORRECTABLE
    return verdicts
