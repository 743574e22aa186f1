"""Stitches the lines of several CCDs into one picture."""

from pathlib import Path

import numpy as np

from waves.quickview.images.canvas import Canvas, Pixels
from waves.quickview.images.layout import CcdLines
from waves.quickview.images.ordering import Ordering
from waves.quickview.link.machine import kernel

_REACH = 256
_LONGEST_GAP = 2**17


class CcdCamera:
    def __init__(self, layout: CcdLines, folder: Path) -> None:
        self._layout = layout
        self._folder = folder
        self._marker = layout.marker_bytes
        self._columns = {channel: column for column, channel in enumerate(layout.channels)}
        self._ordering = Ordering(self._draw, 256**layout.counter_bytes, _REACH, _LONGEST_GAP, self._is_taken)
        self._malformed = 0
        self.canvases: dict[str, Canvas] = {}

    @property
    def unplaced(self) -> int:
        return self._malformed + self._ordering.strays

    def add(self, channel: int, packet: memoryview) -> None:
        layout, counter_at = self._layout, len(self._marker)
        if channel not in self._columns:
            return
        if len(packet) < layout.pixels_end or packet[:counter_at] != self._marker:
            self._malformed += 1
            return
        counter = int.from_bytes(packet[counter_at : counter_at + layout.counter_bytes])
        line = np.empty(layout.pixels, np.uint8)
        _take_top_bytes(np.frombuffer(packet[layout.pixels_at : layout.pixels_end], np.uint8), layout.bits, line)
        self._ordering.add(counter, (self._columns[channel], line))

    def finish(self) -> None:
        self._ordering.finish()

    def composites(self) -> dict[str, tuple[Canvas, Canvas, Canvas]]:
        return {}

    def _is_taken(self, row: int, tile: tuple[int, Pixels]) -> bool:
        column, line = tile
        return any(canvas.holds_another(row, column, line[np.newaxis]) for canvas in self.canvases.values())

    def _draw(self, row: int, tile: tuple[int, Pixels]) -> None:
        if not self.canvases:
            self.canvases["image"] = Canvas(self._folder, "image", (1, self._layout.pixels), len(self._columns))
        column, line = tile
        self.canvases["image"].draw(row, column, line[np.newaxis])


@kernel
def _take_top_bytes(packed: Pixels, bits: int, line: Pixels) -> None:
    """The 8 highest bits of each sample."""
    last = len(packed) - 1
    for pixel in range(len(line)):
        # An unsigned index spares the check for one that counts from the end.
        at, shift = np.uint64(pixel * bits >> 3), pixel * bits & 7
        following = packed[min(at + np.uint64(1), np.uint64(last))]
        line[pixel] = packed[at] << shift | following >> (8 - shift)
