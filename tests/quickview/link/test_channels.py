from binascii import crc_hqx

import numpy as np
import pytest

from tests.quickview.link.links import METEOR, SNPP, on_air, one_a_frame, packet, profile_of, receive
from waves.errors import WavesError
from waves.quickview.link import Assembler, Block, Decoded, Synchroniser, Transmitter, decode_block, symbol_errors
from waves.quickview.link.scrambler import sequence_of
from waves.quickview.tables import Scrambler

PACKETS = "virtual-channels", "packets"
OPEN = profile_of(*PACKETS, frame={"length": 112})
TM = profile_of(
    *PACKETS, frame={"length": 128}, channels={"header": "tm", "spacecraft": 700, "trailer": 4, "crc": True}
)
SCRAMBLED_FIRST = profile_of("reed-solomon", "descramble", *PACKETS, frame={"length": 259}, scrambler={"seed": 0x5A})


def test_the_sequences_of_ccsds():
    assert sequence_of(Scrambler(), 5).tobytes().hex() == "ff480ec09a"
    long = np.unpackbits(sequence_of(Scrambler(polynomial=0x24001, seed=0x038E3), 100))
    assert np.array_equal(long[17:], long[14:-3] ^ long[:-17])


@pytest.mark.parametrize("profile", [SNPP, METEOR, OPEN, TM, SCRAMBLED_FIRST], ids=range(5))
def test_packets_of_any_size_on_mixed_channels(profile, random):
    sizes = [7, 65_542, profile.zone_length, *random.integers(7, 30, 200), *random.integers(7, 3000, 30)]
    sent = [(int(random.integers(3)), packet(int(size), random)) for size in random.permutation(sizes)]
    transmitter = Transmitter(profile)
    frames = np.concatenate([*(transmitter.send(*each) for each in sent), transmitter.finish()])
    got = receive(profile, frames, block_bytes=5_000)
    assert sorted(zip(got.channels, got.packets, strict=True), key=lambda each: each[0]) == sorted(
        sent, key=lambda each: each[0]
    )
    assert (got.missing_frames, sum(got.frames_by_channel.values())) == (0, len(frames))


@pytest.mark.parametrize(("profile", "modulus"), [(OPEN, 2**24), (TM, 256)], ids=["aos", "tm"])
def test_the_counter_wraps_around(profile, modulus, random):
    frames, _ = one_a_frame(profile, 10, random, first_counter=modulus - 4)
    assert receive(profile, frames).missing_frames == 0
    assert receive(profile, np.delete(frames, [2, 3, 4], axis=0)).missing_frames == 3


@pytest.mark.parametrize("before", [0, 5_000, 9_800_000])
def test_a_counter_that_restarts_is_not_a_gap(before, random):
    (one, early), (other, late) = one_a_frame(OPEN, 4, random, first_counter=before), one_a_frame(OPEN, 4, random)
    got = receive(OPEN, np.r_[one, other])
    assert (got.packets, got.missing_frames) == (early + late, 0)


def test_a_gap_drops_the_packets_that_it_touches(random):
    packets = [packet(250, random) for _ in range(4)]
    got = receive(OPEN, np.delete(on_air(OPEN, packets), [3, 9], axis=0), block_bytes=300)
    assert got.packets == [packets[0], packets[2]]
    assert got.with_cut == [packets[0], packets[1][:50], packets[2], packets[3][:150]]


def test_repeated_and_idle_frames_disturb_no_packet(random):
    packets = [packet(250, random), packet(30, random, apid=0x7FF), packet(220, random)]
    frames, idle = on_air(OPEN, packets), one_a_frame(OPEN, 9, random, channel=63)[0]
    got = receive(OPEN, np.r_[frames[:2], idle[:1], frames[1:3], idle[8:], frames[3:]], block_bytes=1)
    assert (got.packets, got.missing_frames) == (packets[::2], 0)


@pytest.mark.parametrize("length", [0, 120, 242, 244, 65_535])
def test_a_packet_whose_length_contradicts_the_frames_is_dropped(length, random):
    packets = [packet(250, random) for _ in range(3)]
    frames = on_air(OPEN, packets)
    frames[0, 16:19] = *length.to_bytes(2), 0xFF
    frames[0, 19] = 0xFF
    assert receive(OPEN, frames).packets[length == 0 :] == packets[1:]


def test_frames_full_of_noise_give_only_well_formed_packets(random):
    frames = one_a_frame(OPEN, 3000, random)[0]
    frames[:, 10:] = random.choice(np.uint8([0, 0, 0, 1, 7, 60, 254, 255]), (3000, 102))
    got = receive(OPEN, frames)
    assert {len(each) - int.from_bytes(each[4:6]) for each in got.packets} == {7}
    assert receive(OPEN, frames, block_bytes=10_000) == got


def test_an_uncorrectable_frame_is_counted_and_not_passed(random):
    frames, packets = one_a_frame(SNPP, 5, random, damage=symbol_errors(SNPP, 16, random))
    frames[2, 100:400] = 0
    got = receive(SNPP, frames)
    assert got.packets == packets[:2] + packets[3:]
    assert (got.n_frames, got.uncorrectable_frames, got.missing_frames, got.corrected_symbols) == (4, 1, 1, 256)


def test_a_wrong_crc_or_spacecraft_stops_a_frame(random):
    frames, packets = one_a_frame(TM, 4, random)
    assert crc_hqx(frames[0, 4:-2].tobytes(), 0xFFFF).to_bytes(2) == frames[0, -2:].tobytes()
    frames[1, 60] ^= 1
    other = TM.model_copy(update={"channels": TM.channels.model_copy(update={"spacecraft": 701})})
    got = receive(TM, np.r_[frames, one_a_frame(other, 2, random)[0]])
    assert (got.packets, got.uncorrectable_frames, got.foreign_frames) == (packets[:1] + packets[2:], 1, 2)


@pytest.mark.parametrize("profile", [METEOR, SNPP], ids=["meteor", "snpp"])
def test_frames_come_scrambled_or_not_even_with_a_wrong_header(profile, random):
    frames, packets = one_a_frame(profile, 8, random)
    frames[4:, 4:] ^= sequence_of(profile.scrambler, 1020)
    frames[:, 4] ^= np.uint8([0x00, 0x40, 0x80, 0xC0] * 2)
    got = receive(profile, frames)
    assert (got.packets, got.corrected_symbols) == (packets, 6)


def test_frames_that_were_not_scrambled_are_not_passed_as_good(random):
    frames, _ = one_a_frame(SNPP, 4, random)
    frames[:, 4:] ^= sequence_of(SNPP.scrambler, 1020)
    assert receive(SNPP.model_copy(update={"scrambler": Scrambler()}), frames).frames == []


def test_a_wrong_message_is_refused(random):
    first, second, *_ = Synchroniser(OPEN, 224).feed(one_a_frame(OPEN, 9, random)[0].tobytes())
    message = first.to_bytes()
    for wrong, cause in [
        (message[:-9], "damaged"),
        (message[:90] + bytes([message[90] ^ 1]) + message[91:], "damaged"),
        (message[:4] + b"\2" + message[5:], "newer"),
        (b"", "not a block"),
    ]:
        with pytest.raises(WavesError, match=cause):
            Block.from_bytes(wrong)
    with pytest.raises(WavesError, match="not a block"):
        Decoded.from_bytes(message)
    with pytest.raises(WavesError, match="same profile"):
        decode_block(SNPP, first)
    with pytest.raises(WavesError, match="same profile"):
        Assembler(SNPP).add(decode_block(OPEN, first))
    with pytest.raises(WavesError, match="Block 1 came in place of block 0"):
        Assembler(OPEN).add(decode_block(OPEN, second))
