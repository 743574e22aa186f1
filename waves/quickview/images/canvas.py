"""A picture kept on disk while it grows: one byte a pixel, line after line, with no header."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

Pixels = NDArray[np.uint8]

LINES = "lines"
_BAND_BYTES = 2**20


def raster_path(folder: Path, name: str) -> Path:
    return folder / LINES / f"{name}.u8"


def read_lines(descriptor: int, width: int, first: int, count: int) -> Pixels:
    """What was never drawn is black."""
    found = os.pread(descriptor, count * width, first * width)
    return np.frombuffer(found.ljust(count * width, b"\0"), np.uint8).reshape(count, width)


class Canvas:
    """A grid of equal tiles, `across` to a row, which may be drawn in any order. A tile may be cut short."""

    def __init__(self, folder: Path, name: str, tile: tuple[int, int], across: int) -> None:
        self._tile_lines, self._tile_width = tile
        self._across = across
        self.width = self._tile_width * across
        self._drawn: list[int] = []
        """A bit for each tile of each row."""
        self._whole_rows = 0
        self.first_line = 0
        path = raster_path(folder, name)
        path.parent.mkdir(exist_ok=True)
        self._file = path.open("w+b", buffering=0)

    @property
    def lines(self) -> int:
        return len(self._drawn) * self._tile_lines

    @property
    def lost(self) -> int:
        """The lines from the first on that lack a tile or more."""
        return self.lines - self.first_line - self._whole_rows * self._tile_lines

    def draw(self, row: int, column: int, tile: Pixels) -> None:
        top = row * self._tile_lines
        self.first_line = min(self.first_line, top) if self._drawn else top
        self._drawn += [0] * (row + 1 - len(self._drawn))
        if self._drawn[row] >> column & 1:
            return
        corner = top * self.width + column * self._tile_width
        for number, line in enumerate(tile):
            os.pwrite(self._file.fileno(), line.data, corner + number * self.width)
        if tile.shape[1] == self._tile_width:
            self._drawn[row] |= 1 << column
            self._whole_rows += self._drawn[row].bit_count() == self._across

    def holds_another(self, row: int, column: int, tile: Pixels) -> bool:
        if not (0 <= row < len(self._drawn) and self._drawn[row] >> column & 1):
            return False
        lines = read_lines(self._file.fileno(), self.width, row * self._tile_lines, self._tile_lines)
        return not np.array_equal(np.hsplit(lines, self._across)[column], tile)

    def bands(self, start: int, end: int) -> Iterator[Pixels]:
        """These lines, a megabyte at a time."""
        step = max(1, _BAND_BYTES // self.width)
        for first in range(start, end, step):
            yield read_lines(self._file.fileno(), self.width, first, min(step, end - first))

    def close(self) -> None:
        self._file.close()
