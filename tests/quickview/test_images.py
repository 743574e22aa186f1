"""From packets to pictures."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from waves.quickview.images.layout import CcdLines, MsuMr
from waves.quickview.images.ordering import Ordering
from waves.quickview.images.pictures import Pictures
from waves.quickview.images.png import write_png
from waves.quickview.simulation.instruments import ccd_packets, msumr_packets


def ordered(counters, modulus=2**16):
    """The row of each counter, or None."""
    rows = [None] * len(counters)
    ordering = Ordering(lambda row, place: rows.__setitem__(place, row), modulus, reach=8, longest_gap=1000)
    for place, counter in enumerate(counters):
        ordering.add(counter % modulus, place)
    ordering.finish()
    assert ordering.strays == rows.count(None)
    return rows


@pytest.mark.parametrize(
    ("counters", "rows"),
    [
        ([], []),
        ([7, 5, 6, 9], [2, 0, 1, 4]),
        ([65534, 65535, 0, 1], [0, 1, 2, 3]),
        ([1, 2, 500, 501], [0, 1, 499, 500]),
        ([1, 100, 300, 700], [0, 99, 299, 699]),
        ([1, 2, 500, 3, 4], [0, 1, None, 2, 3]),
        ([30000, 1, 2, 3], [None, 0, 1, 2]),
        ([500, 1, 2, 3], [None, 0, 1, 2]),
        ([1, 2, 3, 30000], [0, 1, 2, None]),
        ([*range(100, 120), 0, 1], [*range(20), 21, 22]),
        ([*range(20), 30000, 30001], [*range(20), 21, 22]),
    ],
    ids=str,
)
def test_lines_find_their_rows(counters, rows):
    assert ordered(counters) == rows


@settings(derandomize=True, max_examples=60, deadline=None)
@given(st.integers(0, 2**16), st.lists(st.integers(1, 1000), min_size=1, max_size=60))
def test_losses_never_shift_a_line(first, steps):
    rows = np.cumsum([0, *steps]).tolist()
    assert ordered([first + row for row in rows]) == rows


def draw(layout, packets, folder):
    pictures = Pictures(layout, folder)
    pictures.add((channel, memoryview(bytes(packet))) for channel, packet in packets)
    files = {name: np.asarray(Image.open(folder / name)) for name in pictures.finish()}
    pictures.close()
    return pictures, files


def camera(bits=12):
    return CcdLines(kind="ccd-lines", channels=(5, 2), marker="abcd", pixels_at=6, pixels=11, bits=bits)


@pytest.mark.parametrize("bits", range(8, 17))
def test_samples_of_any_depth_show_their_highest_bits(bits, tmp_path):
    samples = np.random.default_rng(bits).integers(2**bits, size=11)
    packed = int("".join(f"{sample:0{bits}b}" for sample in samples).ljust(176, "0"), 2).to_bytes(22)
    _, files = draw(camera(bits), [(2, b"\xab\xcd\0\0\7-" + packed)], tmp_path)
    assert files["image.png"].tolist() == [[0] * 11 + (samples >> (bits - 8)).tolist()]


def test_ccds_are_stitched_whatever_their_order_and_losses(tmp_path):
    random = np.random.default_rng(1)
    picture = random.integers(1, 256, (60, 22), np.uint8)
    lines = ccd_packets(picture, 2**24 - 20, camera(), 30)
    lines[40, 0, 0] ^= 1
    sent = [(line, ccd) for line in range(60) for ccd in (0, 1) if line != 10 and (line, ccd) != (30, 1)]
    sent.sort(key=lambda each: each[0] + random.uniform(0, 4))
    packets = [((5, 2)[ccd], lines[line, ccd]) for line, ccd in [*sent, sent[-1]]]
    pictures, files = draw(camera(), [*packets, (9, lines[10, 0]), (5, b"\xab\xcd")], tmp_path)
    picture[10] = picture[30, 11:] = picture[40, :11] = 0
    assert np.array_equal(files["image.png"], picture)
    assert (pictures.channels()[0].lost_lines, pictures.unplaced) == (3, 2)


@pytest.mark.parametrize("shape", [(1, 1), (70, 33), (70, 33, 3)])
def test_a_png_written_in_bands_is_read_by_pillow(shape, tmp_path):
    picture = np.random.default_rng(2).integers(256, size=shape, dtype=np.uint8)
    bands = (picture[first : first + 3] for first in range(0, shape[0], 3))
    write_png(tmp_path / "a.png", shape[1], shape[0], bands, is_colour=len(shape) == 3)
    Image.open(tmp_path / "a.png").verify()
    assert np.array_equal(Image.open(tmp_path / "a.png"), picture)


STRIP = np.tile(128 + 100 * np.sin(np.arange(1568) / 9), (8, 1)).astype(np.uint8)


def meteor_row(row):
    return [(5, packet) for packet in msumr_packets(STRIP, 8 * row)]


@pytest.mark.parametrize(
    "rows",
    [(0, 1, 3), (380, 381, 382), (5, 6, 400, 401), (70178, 70179, 70200, 70201)],
    ids=["a lost row", "the counter wraps", "a gap longer than the counter", "midnight"],
)
def test_meteors_rows_keep_their_places(rows, tmp_path):
    _, files = draw(MsuMr(kind="msu-mr"), [packet for row in rows for packet in meteor_row(row)], tmp_path)
    strips = files["MSU-MR-3.png"].reshape(-1, 8, 1568).astype(int)
    drawn = np.flatnonzero(strips.any(axis=(1, 2)))
    assert (drawn + rows[0]).tolist() == list(rows)
    assert np.abs(strips[drawn] - STRIP).max() <= 3


def test_meteors_channels_stay_in_step_when_a_pass_begins_within_a_row(tmp_path):
    pictures, files = draw(MsuMr(kind="msu-mr"), meteor_row(0)[30:] + meteor_row(1), tmp_path)
    assert [channel.first_line for channel in pictures.channels()] == [8, 8, 0]
    assert np.array_equal(files["MSU-MR-colour.png"][8:, :, 2], files["MSU-MR-1.png"])
    assert np.array_equal(files["MSU-MR-colour.png"][..., 0], files["MSU-MR-3.png"])


def test_a_cut_packet_gives_only_the_blocks_that_came(tmp_path):
    _, packet = meteor_row(0)[0]
    whole = draw(MsuMr(kind="msu-mr"), [(5, packet)], tmp_path)[1]["MSU-MR-1.png"]
    widths = []
    for end in range(21, len(packet), 3):
        cut = draw(MsuMr(kind="msu-mr"), [(5, packet[:end])], tmp_path)[1]["MSU-MR-1.png"]
        widths.append(cut.any(axis=0).sum())
        assert np.array_equal(cut[:, : widths[-1]], whole[:, : widths[-1]])
    assert widths == sorted(widths)
    assert (widths[0], widths[-1]) == (0, 104)


def test_meteors_damaged_packets_break_nothing(tmp_path):
    random = np.random.default_rng(3)
    _, sound = meteor_row(0)[0]
    packets = [sound[:19] + bytes([quality]) + random.bytes(len(sound) - 20) for quality in range(256)]
    cut_by_a_gap, too_short = sound[:10], sound[:4] + b"\0\3" + sound[6:10]
    packets += [cut_by_a_gap, too_short, sound[:14] + b"\xfe" + sound[15:]]
    pictures, files = draw(MsuMr(kind="msu-mr"), [(5, packet) for packet in packets], tmp_path)
    assert (files["MSU-MR-1.png"].shape, pictures.unplaced) == ((8, 1568), 2)
