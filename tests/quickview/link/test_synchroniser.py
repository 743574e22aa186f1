import numpy as np
import pytest

from tests.quickview.link.links import METEOR, SNPP, bits_of, one_a_frame, profile_of, receive
from waves.quickview.link import Synchroniser, Transmitter, symbol_errors

PERIOD = 8192
BARE = profile_of(frame={"length": 100})


def bare(profile, count, random):
    frames = random.integers(0, 256, (count, profile.frame_length), np.uint8)
    return Transmitter(profile).send_frames(frames), [frame.tobytes() for frame in frames]


def noise(bits, random):
    return random.integers(0, 2, bits, np.uint8)


@pytest.mark.parametrize("inverted", [0, 1])
@pytest.mark.parametrize("marker", ["EB90", "FAF320", "1ACFFC1D", "034776C7272895B0", "FCB88938D8D76A4F"])
def test_any_offset_and_either_polarity(marker, inverted, random):
    profile = profile_of(frame={"length": 60, "marker": marker})
    frames, sent = bare(profile, 5, random)
    for offset in range(17):
        got = receive(profile, np.packbits(np.r_[noise(offset, random), bits_of(frames)] ^ inverted))
        assert (got.frames, got.inverted_frames, got.cut_frames) == (sent, 5 * inverted, 0)


@pytest.mark.parametrize("levels", [(0, 1), (0, 255), b"01"])
def test_one_bit_a_byte(levels, random):
    profile = profile_of(frame={"length": 100, "bits_per_byte": 1})
    frames, sent = bare(profile, 4, random)
    stream = np.array(list(levels), np.uint8)[np.r_[noise(13, random), bits_of(frames)]]
    assert receive(profile, stream, cuts=range(3, len(stream), 101)).frames == sent


def test_errors_in_every_marker_are_tolerated(random):
    frames, sent = bare(BARE, 6, random)
    frames[:, 1] ^= 0b10101
    got = receive(BARE, frames)
    assert (got.frames, got.flywheel_frames) == (sent, 0)


def test_the_flywheel_carries_frames_without_a_marker(random):
    frames, packets = one_a_frame(SNPP, 16, random)
    frames[[1, 5, 6, 7, 8, 14, 15], :4] = 0
    got = receive(SNPP, frames)
    assert (got.packets, got.flywheel_frames, got.uncorrectable_frames) == (packets, 7, 0)


@pytest.mark.parametrize("slip", [-4000, -16, -8, -3, -1, 1, 2, 8, 24, 5000])
@pytest.mark.parametrize("at", [64, 200, 4000])
def test_a_slip_costs_its_frame_only(slip, at, random):
    frames, packets = one_a_frame(SNPP, 8, random)
    bits, at = bits_of(frames), 3 * PERIOD + at
    got = receive(SNPP, np.packbits(np.r_[bits[:at], noise(max(slip, 0), random), bits[at - min(slip, 0) :]]))
    assert got.packets == packets[:3] + packets[4:]
    assert (got.uncorrectable_frames, got.missing_frames, got.foreign_frames) == (1, 1, 0)
    assert (got.slips, got.lock_losses) == ((1, 0) if abs(slip) <= 8 else (0, 1))


def test_a_slip_at_the_end_of_a_frame_is_corrected(random):
    frames, packets = one_a_frame(SNPP, 6, random)
    got = receive(SNPP, np.packbits(np.delete(bits_of(frames), 3 * PERIOD - 50)))
    assert (got.packets, got.slips) == (packets, 1)


def test_without_a_code_a_frame_that_slipped_is_not_passed(random):
    frames, sent = bare(BARE, 6, random)
    got = receive(BARE, np.packbits(np.delete(bits_of(frames), 2000)))
    assert (got.frames, got.uncorrectable_frames) == (sent[:2] + sent[3:], 1)


@pytest.mark.parametrize(("at", "lost"), [(0, 0), (100, 1), (4000, 1)])
def test_the_polarity_turns_in_mid_pass(at, lost, random):
    frames, packets = one_a_frame(METEOR, 8, random)
    bits = bits_of(frames)
    bits[3 * PERIOD + at :] ^= 1
    got = receive(METEOR, np.packbits(bits))
    assert (got.packets, got.uncorrectable_frames) == (packets[:3] + packets[3 + lost :], lost)


@pytest.mark.parametrize("filler", ["noise", 0, 1])
def test_what_lies_around_a_signal_is_no_frame(filler, random):
    frames, packets = one_a_frame(SNPP, 7, random)
    gap = noise(100_003, random) if filler == "noise" else np.full(100_003, filler, np.uint8)
    stream = np.r_[gap, bits_of(frames[:3]), gap, bits_of(frames[3]), gap, bits_of(frames[4:]), gap]
    got = receive(SNPP, np.packbits(stream))
    assert (got.packets, got.uncorrectable_frames, got.foreign_frames, got.lock_losses) == (packets, 0, 0, 2)


@pytest.mark.parametrize("stages", [["reed-solomon"], ["descramble", "reed-solomon"]], ids=" ".join)
@pytest.mark.parametrize("silence", [[0, 0], [0xAA, 0xAA], [0xFF, 0]], ids=str)
def test_silence_under_the_flywheel_is_not_taken_for_a_codeword(stages, silence, random):
    profile = profile_of(*stages, frame={"length": 1024}, reed_solomon={"interleave": 4})
    frames, sent = bare(profile, 9, random)
    frames[[2, 7, 8]] = silence * 512
    got = receive(profile, frames)
    assert (got.frames, got.uncorrectable_frames) == (sent[:2] + sent[3:7], 1)


@pytest.mark.parametrize("profile", [SNPP, METEOR], ids=["snpp", "meteor"])
@pytest.mark.parametrize("at", [30, 32, 40, 48])
def test_a_frame_inverted_or_moved_from_its_start_is_not_passed(profile, at, random):
    frames, _ = one_a_frame(profile, 8, random)
    sent, bits, at = receive(profile, frames).frames, bits_of(frames), 3 * PERIOD + at
    for rest in (bits[at:] ^ 1, *(bits[at + moved :] for moved in (-24, -16, -8, 8, 16, 24, 64))):
        assert receive(profile, np.packbits(np.r_[bits[:at], rest]), block_bytes=1).frames == sent[:3] + sent[4:]


@pytest.mark.parametrize("profile", [SNPP, METEOR, BARE], ids=["snpp", "meteor", "no code"])
def test_frames_inverted_under_the_flywheel_are_not_passed(profile, random):
    frames, _ = bare(BARE, 8, random) if profile is BARE else one_a_frame(profile, 8, random)
    sent = receive(profile, frames).frames
    frames[3:5] ^= 0xFF
    got = receive(profile, frames)
    assert (got.frames, got.uncorrectable_frames) == (sent[:3] + sent[5:], 2)


def test_a_slip_that_is_soon_undone_is_followed(random):
    frames, packets = one_a_frame(SNPP, 8, random)
    bits = np.insert(np.delete(bits_of(frames), 5 * PERIOD - 9), 3 * PERIOD - 9, 0)
    got = receive(SNPP, np.packbits(bits))
    assert (got.packets, got.slips) == (packets, 2)


def test_data_that_resembles_the_marker_does_not_take_the_lock(random):
    frames, _ = bare(BARE, 6, random)
    frames[:, 50:54] = frames[:, :4] ^ np.uint8([0, 0, 3, 0])
    assert receive(BARE, frames.ravel()[20:]).frames == [frame[4:].tobytes() for frame in frames[1:]]


@pytest.mark.parametrize("size", [0, 3, 2_000_000])
def test_noise_gives_nothing(size, random):
    got = receive(BARE, random.bytes(size))
    assert (got.frames, got.uncorrectable_frames, got.bytes_read) == ([], 0, size)


@pytest.mark.parametrize("length", [70, 130])
def test_frames_of_another_length_leave_stray_markers(length, random):
    got = receive(BARE, bare(profile_of(frame={"length": length}), 20, random)[0].tobytes() + bytes(200))
    assert (got.frames, got.stray_markers) == ([], 20)


def test_a_cut_frame_is_told(random):
    frames, sent = bare(BARE, 3, random)
    got = receive(BARE, frames.ravel()[:-1])
    assert (got.frames, got.cut_frames) == (sent[:2], 1)


def rough_pass(random):
    frames, packets = one_a_frame(SNPP, 80, random, damage=symbol_errors(SNPP, 4, random))
    frames[random.random(80) < 0.2, :4] ^= random.integers(0, 256, 4, np.uint8)
    pieces = np.split(bits_of(frames), np.sort(random.integers(0, 80 * PERIOD, 12)))
    sizes = [0, 0, 1, 8, 16, 700, PERIOD, 50_000]
    pieces = [
        np.r_[each[random.choice(sizes) :] ^ (random.random() < 0.3), noise(random.choice(sizes), random)]
        for each in pieces
    ]
    return np.packbits(np.concatenate(pieces)).tobytes(), packets


@pytest.mark.parametrize("seed", range(20))
def test_a_rough_pass_gives_the_same_true_packets_however_it_is_cut(seed):
    random = np.random.default_rng(seed)
    stream, packets = rough_pass(random)
    whole = receive(SNPP, stream)
    assert len(whole.packets) > 20
    assert whole.packets == [each for each in packets if each in whole.packets]
    assert receive(SNPP, stream, np.sort(random.integers(0, len(stream), 100)), random.integers(1, 9000)) == whole


def test_whole_blocks_are_the_same_on_a_replay(random):
    stream, _ = rough_pass(random)

    def messages(step):
        synchroniser = Synchroniser(SNPP, 5_000, whole_blocks=True)
        blocks = [block for at in range(0, len(stream), step) for block in synchroniser.feed(stream[at : at + step])]
        assert {len(block.frames) for block in blocks} == {4}
        return [block.to_bytes() for block in blocks + synchroniser.finish()]

    assert messages(7) == messages(3_001) == messages(len(stream))


def test_the_lock_is_shown_while_the_pass_goes_on(random):
    synchroniser = Synchroniser(BARE)
    chunks = random.bytes(999), bare(BARE, 9, random)[0].tobytes(), random.bytes(5_000)
    assert [synchroniser.feed(chunk)[-1].is_locked for chunk in chunks] == [False, True, False]
