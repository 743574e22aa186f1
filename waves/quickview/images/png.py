"""Writes a PNG band by band. Pillow needs the whole picture in memory, and a pass can make gigabytes."""

import os
import struct
import zlib
from collections import deque
from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import numpy as np

from waves.files import replacing
from waves.quickview.images.canvas import Pixels

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _RGB = 0, 2
_SUB_FILTER = 1
_ZLIB_HEADER = b"\x78\x01"
_LAST_DEFLATE_BLOCK = b"\x03\x00"
_THREADS = min(8, os.cpu_count() or 1)


def write_png(path: Path, width: int, lines: int, bands: Iterable[Pixels], is_colour: bool = False) -> None:
    """Each band is deflated on its own and ends on a byte, so that threads share the work."""
    with replacing(path) as draft, draft.open("wb") as file, ThreadPoolExecutor(_THREADS) as pool:
        header = struct.pack(">IIBB3x", width, lines, 8, _RGB if is_colour else _GREY)
        file.write(_SIGNATURE + _chunk(b"IHDR", header) + _chunk(b"IDAT", _ZLIB_HEADER))
        checksum = zlib.adler32(b"")
        pending: deque[Future[bytes]] = deque()
        for band in bands:
            filtered = _filtered(band.reshape(len(band), -1), 3 if is_colour else 1)
            checksum = zlib.adler32(filtered.data, checksum)
            pending.append(pool.submit(_deflated, filtered))
            if len(pending) > _THREADS:
                file.write(pending.popleft().result())
        file.writelines(each.result() for each in pending)
        file.write(_chunk(b"IDAT", _LAST_DEFLATE_BLOCK + struct.pack(">I", checksum)) + _chunk(b"IEND", b""))


def _filtered(band: Pixels, pixel_bytes: int) -> Pixels:
    filtered = np.empty((len(band), 1 + band.shape[1]), np.uint8)
    filtered[:, 0] = _SUB_FILTER
    filtered[:, 1 : 1 + pixel_bytes] = band[:, :pixel_bytes]
    np.subtract(band[:, pixel_bytes:], band[:, :-pixel_bytes], out=filtered[:, 1 + pixel_bytes :])
    return filtered


def _deflated(filtered: Pixels) -> bytes:
    # A sensor's noise leaves no repeats worth the search, but gaps are long runs.
    deflate = zlib.compressobj(wbits=-zlib.MAX_WBITS, memLevel=9, strategy=zlib.Z_RLE)
    return _chunk(b"IDAT", deflate.compress(filtered.data) + deflate.flush(zlib.Z_SYNC_FLUSH))


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(data, zlib.crc32(kind)))
