import numpy as np
import pytest

from tests.quickview.link.links import ZY, on_air, profile_of, receive
from waves.quickview.link import Synchroniser, Transmitter, decode_block, symbol_errors
from waves.quickview.link.reed_solomon import encode
from waves.quickview.link.scrambler import sequence_of


def lines(count, random):
    return [random.bytes(9234) for _ in range(count)]


def test_the_frames_have_the_published_layout(random):
    (line,) = lines(1, random)
    frames = on_air(ZY, [line], channel=2, first_counter=7)
    assert frames.shape == (10, 1058)
    frames[:, 4:] ^= sequence_of(ZY.scrambler, 1054)
    assert [frame[4:10].tobytes().hex() for frame in frames[:2]] == ["4b0200000740", "4b0200000880"]
    assert [int.from_bytes(frame[32:34].tobytes()) for frame in frames] == [0x3FFF] * 8 + [749 * 8 - 1] * 2
    coded = encode(ZY.reed_solomon, np.frombuffer(line, np.uint8)[None])
    assert frames[:8, 34:].tobytes() + frames[8:, 34:783].tobytes() == coded.tobytes()


@pytest.mark.parametrize("block_bytes", [1, 7_000, 30_000, 100_000, 1_000_000])
def test_channels_mixed_frame_by_frame_at_the_limit_of_the_code(block_bytes, random):
    sent = lines(12, random)
    transmitter = Transmitter(ZY, symbol_errors(ZY, 6, random), first_counter=2**24 - 15)
    by_channel = [transmitter.send(1 + ccd, b"".join(sent[ccd::3])) for ccd in range(3)]
    got = receive(ZY, np.stack(by_channel, axis=1), block_bytes=block_bytes)
    assert (got.packets, got.channels) == (sent, [1, 2, 3] * 4)
    assert (got.n_frames, got.corrected_symbols, got.missing_frames, got.incomplete_frames) == (120, 12 * 38 * 6, 0, 0)


@pytest.mark.parametrize("seed", range(8))
def test_losses_are_counted_alike_however_blocks_are_cut(seed):
    random = np.random.default_rng(seed)
    sent = lines(20, random)
    frames = on_air(ZY, sent, damage=symbol_errors(ZY, 2, random))
    spoilt, lost = random.choice(200, 3, replace=False), random.choice(200, 6, replace=False)
    frames[spoilt, 100:700] = 0
    stream = np.delete(frames, lost, axis=0)
    got = receive(ZY, stream)
    assert got.packets == [line for at, line in enumerate(sent) if at not in np.r_[spoilt, lost] // 10]
    assert got.uncorrectable_packets == len(set(spoilt // 10) - set(lost // 10))
    assert got.n_frames + got.uncorrectable_frames + got.incomplete_frames == 194
    assert receive(ZY, stream, block_bytes=random.integers(1, 30_000)) == got


def test_errors_in_headers_and_pointers_cost_nothing(random):
    sent = lines(2, random)
    frames = on_air(ZY, sent)
    frames[:, [5, 8]] ^= 0xA7
    frames[:, 33] ^= 0x18
    got = receive(ZY, frames)
    assert (got.packets, got.corrected_symbols) == (sent, 40)


def test_the_flags_and_not_the_order_tell_the_branches(random):
    profile = profile_of("virtual-channels", "iq-stitch", frame={"length": 22}, iq={"packet_length": 40})
    frames = on_air(profile, [bytes(range(40))])
    frames[:, 9:] = frames[[1, 0, 3, 2], 9:]
    assert receive(profile, frames).packets == [bytes(range(40))]


@pytest.mark.parametrize("length", [2, 20, 22, 40])
def test_packets_of_other_lengths(length, random):
    profile = profile_of("virtual-channels", "iq-stitch", frame={"length": 22}, iq={"packet_length": length})
    sent = [random.bytes(length) for _ in range(9)]
    assert receive(profile, on_air(profile, sent)[1:], block_bytes=70).packets == sent[1:]


def test_the_decoders_correct_all_but_the_packets_that_straddle_blocks(random):
    stream = on_air(ZY, lines(28, random), damage=symbol_errors(ZY, 1, random)).tobytes()
    blocks = Synchroniser(ZY, 100_000).feed(stream)
    assert [decode_block(ZY, block).packet_verdicts.tolist() for block in blocks[:2]] == [[38] * 9, [38] * 8]
