"""The packets that an instrument would make of a band of lines."""

import io
import struct
from collections.abc import Iterator

import numpy as np
from PIL import Image

from waves.quickview.images import msumr
from waves.quickview.images.canvas import Pixels
from waves.quickview.images.layout import CcdLines

_QUALITY = 90
_LINE_APID = 100
_TELEMETRY_APID, _TELEMETRY_BYTES = 70, 122
_HAS_TIME, _UNSEGMENTED = 0x0800, 0xC000


def ccd_packets(band: Pixels, first_line: int, layout: CcdLines, length: int) -> Pixels:
    """By line, then CCD. A pixel's bits repeat to fill its sample, so that white is full scale."""
    packets = np.zeros((len(band), len(layout.channels), length), np.uint8)
    for packet, line in zip(packets, range(first_line, first_line + len(band)), strict=True):
        header = layout.marker_bytes + (line % 256**layout.counter_bytes).to_bytes(layout.counter_bytes)
        packet[:, : len(header)] = np.frombuffer(header, np.uint8)
    bits = np.unpackbits(band.repeat(2)).reshape(-1, 16)[:, : layout.bits]
    packets[..., layout.pixels_at : layout.pixels_end] = np.packbits(bits.reshape(*packets.shape[:2], -1), axis=2)
    return packets


def msumr_packets(band: Pixels, first_line: int) -> Iterator[bytes]:
    """The same picture in three channels. The last row is filled out with black."""
    band = np.pad(band, ((0, -len(band) % msumr.TILE_LINES), (0, 0)))
    for row, strip in enumerate(np.split(band, len(band) // msumr.TILE_LINES), first_line // msumr.TILE_LINES):
        time = struct.pack(">2xI2x", round(row * msumr.ROW_MS) % msumr.DAY_MS)
        scans = [
            time + struct.pack(">B2xHB", column * msumr.BLOCKS_A_TILE, msumr.QUALITY_MARK, _QUALITY) + _compress(tile)
            for column, tile in enumerate(np.hsplit(strip, msumr.ACROSS))
        ]
        bodies = [(msumr.FIRST_APID + channel, scan) for channel in range(3) for scan in scans]
        bodies.append((_TELEMETRY_APID, time.ljust(_TELEMETRY_BYTES, b"\0")))
        for count, (apid, body) in enumerate(bodies, row * len(bodies)):
            yield _space_packet(_HAS_TIME | apid, count, body)


def line_packets(band: Pixels, first_line: int) -> Iterator[bytes]:
    """For a link with no instrument: a space packet a line."""
    return (_space_packet(_LINE_APID, count, line.tobytes()) for count, line in enumerate(band, first_line))


def _space_packet(identifier: int, count: int, body: bytes) -> bytes:
    return struct.pack(">HHH", identifier, _UNSEGMENTED | count % 2**14, len(body) - 1) + body


def _compress(tile: Pixels) -> bytes:
    file = io.BytesIO()
    Image.fromarray(tile).save(file, "JPEG", quality=_QUALITY)
    jpeg = file.getvalue()
    return jpeg[msumr.scan_start(jpeg) : -2].replace(b"\xff\0", b"\xff")
