"""Whole passes, simulated and recorded."""

import hashlib
import io
import re
import shlex
from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from tests.quickview.passes import ZY_LINE_BYTES, picture_in, products_in, scene, simulated, summary_in
from waves.errors import InputError
from waves.quickview import status
from waves.quickview.counters import Counters
from waves.quickview.decode import decode
from waves.quickview.images.window import window
from waves.quickview.products import Products
from waves.quickview.profile import load_profile
from waves.quickview.simulation.air import Faults
from waves.quickview.simulation.downlink import downlink
from waves.quickview.status import StatusWriter, read_status
from waves.quickview.tables import Channels

ZY = load_profile("zy1-02c")


def cut(stream, seed, pieces=40):
    places = [0, 1, 2, *sorted(np.random.default_rng(seed).integers(2, len(stream), size=pieces)), len(stream)]
    return [stream[start:end] for start, end in pairwise(places)]


@pytest.mark.parametrize("seed", range(3))
def test_a_pass_returns_its_picture_with_all_the_errors_that_its_code_corrects(seed, tmp_path):
    picture = scene(20, seed=seed)
    stream = simulated(picture, seed=seed, symbol_errors=6, lead_bits=1001 * seed, is_inverted=seed == 1)
    counters = decode(cut(stream, seed), ZY, tmp_path).counters
    assert np.array_equal(picture_in(tmp_path), picture)
    assert (counters.frames, counters.corrected_symbols, counters.uncorrectable_frames) == (600, 60 * 38 * 6, 0)


@pytest.mark.parametrize("seed", range(3))
def test_what_is_lost_is_a_gap_and_all_else_is_in_its_place(seed, tmp_path):
    picture = scene(48, seed=seed)
    middle = simulated(picture, seed=seed, noise=1e-4, slips=4, dropouts=2, dropout_frames=70)[ZY_LINE_BYTES:]
    summary = decode([simulated(picture[:1]), middle], ZY, tmp_path)
    got = picture_in(tmp_path).reshape(-1, 3, 6000)
    is_gap = ~got.any(axis=2)
    assert np.array_equal(got[~is_gap], picture.reshape(-1, 3, 6000)[: len(got)][~is_gap])
    assert 7 <= is_gap.sum() <= 30
    assert summary.channels[0].lost_lines == is_gap.any(axis=1).sum()


@pytest.mark.parametrize("profile", ["zy1-02c", "meteor-lrpt", "snpp"])
def test_the_products_do_not_depend_on_how_the_stream_is_cut(profile, tmp_path):
    stream = simulated(scene(40, 1568), profile, noise=3e-4, slips=3, dropouts=1, dropout_frames=5, lead_bits=77)
    assert decode([stream], load_profile(profile), tmp_path / "whole").counters.packets > 20
    decode(cut(stream, 0, 100), load_profile(profile), tmp_path / "cut")
    assert products_in(tmp_path / "cut") == products_in(tmp_path / "whole")


def test_a_link_with_no_instrument_carries_a_packet_a_line(tmp_path):
    decode([simulated(picture := scene(30, 200), "snpp", symbol_errors=16)], load_profile("snpp"), tmp_path)
    assert np.array_equal(np.fromfile(tmp_path / "packets.bin", np.uint8).reshape(30, -1)[:, 6:], picture)


def test_meteors_channels_match_the_reference_pictures(cli, outside_data, tmp_path):
    folder = outside_data / "satellite/meteor"
    cli("quickview", "decode", folder / "meteor_m2-x_lrpt.cadu", "--profile", "meteor-lrpt", "--out", tmp_path)
    assert hashlib.md5((tmp_path / "packets.bin").read_bytes()).hexdigest() == "ac702db2752329efd69efb175b41e790"
    for name in ("MSU-MR-1", "MSU-MR-2", "MSU-MR-4"):
        reference = picture_in(folder, name)
        assert np.corrcoef(picture_in(tmp_path, name)[: len(reference)].ravel(), reference.ravel())[0, 1] >= 0.98


@pytest.mark.parametrize(
    ("mode", "file"), [("L", "a.png"), ("RGB", "a.bmp"), ("RGBA", "a.png"), ("P", "a.gif"), ("I;16", "a.tif")]
)
def test_any_picture_can_be_sent(cli, mode, file, tmp_path):
    picture = scene(3, 700)
    deep = Image.fromarray(picture.astype(np.uint16) * 257)
    (deep if mode == "I;16" else Image.fromarray(picture).convert(mode)).save(tmp_path / file)
    cli("quickview", "simulate", tmp_path / file, "--out", tmp_path / "pass.bin", "--lines", 5)
    cli("quickview", "decode", tmp_path / "pass.bin", "--profile", "zy1-02c", "--out", tmp_path / "out")
    assert np.array_equal(picture_in(tmp_path / "out"), np.tile(picture, (2, 26))[:5, :18_000])


def test_a_picture_is_scaled_on_request(cli, tmp_path):
    Image.fromarray(picture := scene(2, 6000)).save(tmp_path / "a.png")
    cli("quickview", "simulate", tmp_path / "a.png", "--out", tmp_path / "pass.bin", "--fit", "scale")
    decode([(tmp_path / "pass.bin").read_bytes()], ZY, tmp_path)
    assert np.array_equal(picture_in(tmp_path), picture.repeat(3, 0).repeat(3, 1))


@pytest.mark.parametrize(
    ("file", "options", "cause"),
    [
        ("none.png", [], "No such file"),
        ("text.png", [], "is not a picture"),
        ("cut.png", [], "truncated"),
        ("a.png", ["--symbol-errors", 256], "255 symbols"),
    ],
)
def test_a_failed_simulation_leaves_no_file(cli, file, options, cause, tmp_path):
    Image.fromarray(scene(20, 20)).save(tmp_path / "a.png")
    (tmp_path / "cut.png").write_bytes((tmp_path / "a.png").read_bytes()[:200])
    (tmp_path / "text.png").write_text("text")
    assert cause in cli("quickview", "simulate", tmp_path / file, "--out", tmp_path / "out", *options, code=2).err
    assert not (tmp_path / "out").exists()


def test_the_window_shows_any_part_at_any_scale(tmp_path):
    decode([simulated(picture := scene(20, 900).repeat(20, 1))], ZY, tmp_path)

    def seen(*arguments):
        return np.asarray(Image.open(io.BytesIO(window(tmp_path, "image", *arguments))))

    assert np.array_equal(seen(20, 900), picture[:1, ::20])
    assert np.array_equal(seen(60, 900), [[0] * 900, [0] * 900, picture[0, ::20]])
    assert not seen(60, 900, 0).any()
    assert seen(10**9, 10**9).shape == (4096, 1)
    with pytest.raises(InputError, match="has no channel"):
        window(tmp_path, "../frames", 1, 1)


def test_a_folder_has_one_writer_and_tells_when_it_failed(tmp_path):
    with Products(ZY, tmp_path):
        assert read_status(tmp_path).state == "receiving"
        with pytest.raises(InputError, match="another pass is being written"):
            Products(ZY, tmp_path)
    assert read_status(tmp_path).state == "failed"


@pytest.mark.parametrize(("text", "cause"), [(None, "holds no pass"), ("[", "damaged"), ('{"format": 2}', "newer")])
def test_a_status_that_cannot_be_read_is_explained(text, cause, tmp_path):
    if text:
        (tmp_path / "status.json").write_text(text)
    with pytest.raises(InputError, match=cause):
        read_status(tmp_path)


def test_the_history_is_bounded_and_covers_the_pass(monkeypatch, tmp_path):
    writer = StatusWriter(tmp_path, "any")
    start = status.time.monotonic()
    for second in range(600):
        monkeypatch.setattr(status.time, "monotonic", lambda second=second: start + second)
        writer.write("receiving", True, Counters(frames=second), [])
    frames = [moment.frames for moment in read_status(tmp_path).history]
    assert (frames[0], frames[-1]) == (0, 599)
    assert 100 < len(frames) <= 240


def test_decoding_again_replaces_the_products_and_nothing_else(tmp_path):
    decode([simulated(scene(8, 1568), "meteor-lrpt")], load_profile("meteor-lrpt"), tmp_path)
    (tmp_path / "mine.png").write_text("mine")
    decode([simulated(scene(1))], ZY, tmp_path)
    assert sorted(file.name for file in tmp_path.glob("*.png")) == ["image.png", "mine.png"]
    assert summary_in(tmp_path)["images"] == ["image.png"]


def test_the_manuals_first_commands(cli, monkeypatch, tmp_path):
    page = (Path(__file__).parents[2] / "docs/reference/quickview.md").read_text(encoding="utf-8")
    monkeypatch.chdir(tmp_path)
    Image.fromarray(scene(40, 50)).save("photo.jpg")
    for line in re.findall(r"```sh\n(.*?)```", page, re.S)[0].splitlines()[1:]:
        printed = cli(*shlex.split(line)[1:]).out
    assert "image.png: 18,000 × " in printed


def test_passes_joined_end_to_end_are_drawn_one_below_the_other(tmp_path):
    first, second = scene(8), scene(12, seed=1)
    assert decode([simulated(first), simulated(second)], ZY, tmp_path).unplaced_packets == 0
    assert np.array_equal(picture_in(tmp_path), np.r_[first, np.zeros((1, 18_000)), second])


@pytest.mark.parametrize(("insert_zone", "trailer"), [(9, 4), (2, 0), (0, 4), (0, 0)])
def test_a_wrong_insert_zone_or_trailer_is_told(cli, insert_zone, trailer, tmp_path):
    link = load_profile("snpp").model_copy(update={"channels": Channels(insert_zone=insert_zone, trailer=trailer)})
    (tmp_path / "pass.bin").write_bytes(b"".join(downlink(scene(99, 400), link, Faults())))
    told = cli("quickview", "decode", tmp_path / "pass.bin", "--profile", "snpp", "--out", tmp_path / "out").err
    assert (f"insert_zone = {insert_zone} and trailer = {trailer}" in told) == bool(insert_zone or trailer)
