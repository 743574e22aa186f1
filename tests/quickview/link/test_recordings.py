"""Real downlinks, against what other decoders made of them."""

import hashlib
import tomllib

import numpy as np
import pytest

from tests.manual import examples
from tests.quickview.link.links import METEOR, SNPP, profile_of, receive
from waves.quickview.link.scrambler import sequence_of
from waves.quickview.profile import Profile

BLUEWALKER = profile_of("descramble", frame={"length": 359, "bits_per_byte": 1})
METEOR_FILE = "meteor/meteor_m2-x_lrpt.cadu"


@pytest.fixture
def recording(outside_data):
    return lambda name: np.fromfile(outside_data / "satellite" / name, np.uint8)


def summary(got):
    digest = hashlib.md5(b"".join(got.packets)).hexdigest()
    return got.n_frames, got.corrected_symbols, got.uncorrectable_frames, got.missing_frames, got.n_packets, digest


def test_suomi_npp(recording):
    got = receive(SNPP, recording("snpp/snpp_synchronized_cadus.dat"))
    assert summary(got) == (65, 0, 0, 1, 12, "5e11051d86c46ddc3500904c99bbe978")
    assert receive(SNPP, recording("snpp/snpp_7cadus_2vcids.dat")).frames_by_channel == {16: 3, 6: 4}
    assert receive(SNPP, recording("snpp/snpp_block.dat")).n_frames == 1


def test_the_manuals_profile_for_jpss_2(recording):
    profile = Profile.model_validate(tomllib.loads(examples("docs/reference/quickview-profiles.md", "toml")[0]))
    got = receive(profile, recording("snpp/jpss2_block.dat"))
    assert got.frames_by_channel == {16: 1}
    # The frame lies within a long packet, between a pointer that says so and an empty trailer.
    assert got.frames[0][profile.zone.start - 2 : profile.zone.start] == b"\x07\xff"
    assert got.frames[0][profile.zone.stop :] == bytes(4)


@pytest.mark.parametrize("as_on_air", [False, True])
def test_meteor(recording, as_on_air):
    stream = recording(METEOR_FILE).reshape(-1, 1024)
    if as_on_air:
        stream[:, 4:] ^= sequence_of(METEOR.scrambler, 1020)
        stream = ~np.packbits(np.pad(np.unpackbits(stream), (5, 0)))
    assert summary(receive(METEOR, stream)) == (1213, 244, 0, 402, 4819, "ac702db2752329efd69efb175b41e790")


def test_the_wrong_basis_passes_nothing(recording):
    got = receive(SNPP, recording(METEOR_FILE))
    assert (got.n_frames, got.uncorrectable_frames) == (0, 1213)


def test_bluewalker_3(recording):
    got = receive(BLUEWALKER, recording("bluewalker3/viterbi_out_1_20220925_051912.u8"))
    assert b"".join(got.frames[:149]) == recording("bluewalker3/bw3_frames_20220925_051912.u8").tobytes()
    assert (got.n_frames, got.cut_frames) == (151, 1)
    assert receive(BLUEWALKER, recording("bluewalker3/viterbi_out_0_20220925_051912.u8")).frames == []
