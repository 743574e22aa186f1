"""Meteor-M's MSU-MR radiometer. A packet holds 112 × 8 pixels of one channel, coded as the scan of a baseline JPEG."""

import io
import struct
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, JpegImagePlugin

from waves.quickview.images.canvas import Canvas, Pixels
from waves.quickview.images.ordering import Ordering

COMPOSITE = "MSU-MR-colour"

FIRST_APID, _CHANNELS = 64, 6
TILE_LINES, TILE_WIDTH = 8, 112
ACROSS = 14
BLOCKS_A_TILE = TILE_WIDTH // 8
_HEADER = struct.Struct(">2xH4xI2xB2xHB")
QUALITY_MARK = 0xFFF0
_UNCOUNTED_BYTES = 7

_PACKETS_A_ROW = 3 * ACROSS + 1
"""Three channels in turn, then telemetry, under one counter."""
_COUNTS = 2**14
ROW_MS = 1231.14
DAY_MS = 86_400_000
_REACH = 8
_LONGEST_GAP = 1_000
"""Twenty minutes, which is longer than any pass."""


class _Stamp(NamedTuple):
    counter: int
    """That of the channel's first packet in this row."""
    time_ms: int


class MsuMrRadiometer:
    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._ordering = Ordering(self._draw, 2**32, _REACH, _LONGEST_GAP)
        self._last: _Stamp | None = None
        self._row = 0
        self._malformed = 0
        self.canvases: dict[str, Canvas] = {}

    @property
    def unplaced(self) -> int:
        return self._malformed + self._ordering.strays

    def add(self, channel: int, packet: memoryview) -> None:
        band = (int.from_bytes(packet[:2]) & 0x7FF) - FIRST_APID
        if not 0 <= band < _CHANNELS:
            return
        is_whole = len(packet) == int.from_bytes(packet[4:6]) + _UNCOUNTED_BYTES
        if len(packet) <= _HEADER.size:
            self._malformed += is_whole
            return
        count, time_ms, first_block, mark, quality = _HEADER.unpack_from(packet)
        column, rest = divmod(first_block, BLOCKS_A_TILE)
        is_sound = mark == QUALITY_MARK and column < ACROSS and not rest
        if not is_sound:
            self._malformed += 1
            return
        decompress = _decompress if is_whole else _decompress_head
        pixels = decompress(bytes(packet[_HEADER.size :]), quality)
        stamp = _Stamp(count - column, time_ms)
        self._row += _rows_between(self._last or stamp, stamp)
        self._last = stamp
        self._ordering.add(self._row, (f"MSU-MR-{band + 1}", column, pixels))

    def finish(self) -> None:
        self._ordering.finish()

    def composites(self) -> dict[str, tuple[Canvas, Canvas, Canvas]]:
        """The usual daytime pictures: 321, or 221 when the third channel is not sent."""
        blue, green, red = (self.canvases.get(f"MSU-MR-{number}") for number in (1, 2, 3))
        return {COMPOSITE: (red or green, green, blue)} if green and blue else {}

    def _draw(self, row: int, tile: tuple[str, int, Pixels]) -> None:
        name, column, pixels = tile
        if name not in self.canvases:
            self.canvases[name] = Canvas(self._folder, name, (TILE_LINES, TILE_WIDTH), ACROSS)
        self.canvases[name].draw(row, column, pixels)


def _rows_between(earlier: _Stamp, later: _Stamp) -> int:
    """The counter is exact, but wraps within a pass. So the clock measures the long steps."""
    rows, rest = divmod((later.counter - earlier.counter) % _COUNTS, _PACKETS_A_ROW)
    telemetry = rest % ACROSS
    if rows < _REACH and (telemetry == 0 or (telemetry == 1 and rest > ACROSS)):
        return rows + telemetry
    return round(((later.time_ms - earlier.time_ms + DAY_MS // 2) % DAY_MS - DAY_MS // 2) / ROW_MS)


def _decompress(scan: bytes, quality: int) -> Pixels:
    file = _jpeg_header(quality) + scan.replace(b"\xff", b"\xff\0") + b"\xff\xd9"
    return np.asarray(JpegImagePlugin.JpegImageFile(io.BytesIO(file)))


def _decompress_head(scan: bytes, quality: int) -> Pixels:
    """Of a packet that a gap cut short: the blocks that come out the same whatever follows."""
    one, other = (_decompress(scan + padding * 8, quality) for padding in (b"\0", b"\xf5"))
    differing = np.flatnonzero((one != other).any(axis=0))
    return one[:, : differing[0] // 8 * 8] if len(differing) else one


@cache
def _jpeg_header(quality: int) -> bytes:
    """All that comes before the scan. The Huffman and quantisation tables are the JPEG standard's examples."""
    percent = 5000 / quality if 20 < quality < 50 else 200 - 2 * quality
    standard = JpegImagePlugin.JpegImageFile(io.BytesIO(_blank_jpeg(quality=50))).quantization[0]
    blank = _blank_jpeg(qtables=[[max(1, int(step * percent / 100 + 0.5)) for step in standard]])
    return blank[: scan_start(blank)]


def scan_start(jpeg: bytes) -> int:
    length_at = jpeg.rindex(b"\xff\xda") + 2
    return length_at + int.from_bytes(jpeg[length_at : length_at + 2])


def _blank_jpeg(**options: object) -> bytes:
    file = io.BytesIO()
    Image.new("L", (TILE_WIDTH, TILE_LINES)).save(file, "JPEG", **options)
    return file.getvalue()
